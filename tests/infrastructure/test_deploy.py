"""The very templates and bundle that go to AWS, deployed to the emulator and destroyed."""

import os
import platform
import shutil
import sys
from unittest import mock

import pytest

from seatrial.offline import tools
from seatrial.offline.cdk import Cdk
from seatrial.offline.emulator.process import Emulator
from seatrial.offline.environments import Recipe, ensure
from seatrial.offline.images import StandInImage
from seatrial.offline.variables import ACCOUNT, offline_variables
from seatrial.stacks.bundle import PYTHON_VERSION

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.emulator,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"),
        reason="the bundle is for x86 Linux",
    ),
]

RESULT = {"pk": {"S": "run#1"}, "sk": {"S": "1"}}


@pytest.fixture(scope="module")
def account(assembly, tmp_path_factory):
    """Two gates were deployed, one was given a result and an image, and was then destroyed."""
    scratch, nowhere = tmp_path_factory.mktemp("account"), os.environ["AWS_ENDPOINT_URL"]
    careless = shutil.ignore_patterns("validation-report.json")
    shutil.copytree(assembly.folder, scratch / "cdk.out", ignore=careless)
    emulator = Emulator("us-west-2")
    cdk = Cdk(scratch, offline_variables("us-west-2", emulator.url, nowhere))
    # The deploy runs the replication function, whose compiled libraries are for Lambda's Python.
    python = ensure(Recipe("lambda-python", conda=(f"python {PYTHON_VERSION}.*",)))
    with (
        mock.patch.object(tools, "lambda_runtime", return_value=python),
        emulator.running(scratch, nowhere),
    ):
        cdk.bootstrap(["us-west-2", "us-east-1"])
        cdk.run("deploy", "seatrial-*", "lone-*", "--app", "cdk.out", "--require-approval", "never")
        emulator.client("dynamodb").put_item(TableName="seatrial-results", Item=RESULT)
        emulator.client("s3").put_object(Bucket=f"seatrial-{ACCOUNT}-us-west-2", Key="evidence")
        emulator.push("team/trainer", "v1", StandInImage("kept"), age=1)
        cdk.run("destroy", "seatrial-*", "--app", "cdk.out", "--force")
        yield emulator


def test_destroy_keeps_results_evidence_and_images_and_takes_its_rule(account):
    assert account.client("dynamodb").get_item(TableName="seatrial-results", Key=RESULT)["Item"]
    objects = account.client("s3").list_objects_v2(Bucket=f"seatrial-{ACCOUNT}-us-west-2")
    assert [each["Key"] for each in objects["Contents"]] == ["evidence"]
    assert account.client("ecr").list_images(repositoryName="team/trainer")["imageIds"]
    assert account.client("ecr", "us-east-1").list_images(repositoryName="team/trainer")["imageIds"]
    assert not account.client("ecr").describe_registry()["replicationConfiguration"]["rules"]


def test_destroy_removes_what_runs_and_leaves_the_other_gate_whole(account):
    functions = account.client("lambda").list_functions()["Functions"]
    assert {each["FunctionName"].partition("-")[0] for each in functions} == {"lone"}
    machines = account.client("stepfunctions").list_state_machines()["stateMachines"]
    assert {each["name"] for each in machines} == {"lone-run", "lone-case"}
    rules = account.client("events").list_rules()["Rules"]
    assert {each["Name"].partition("-")[0] for each in rules} == {"lone"}
