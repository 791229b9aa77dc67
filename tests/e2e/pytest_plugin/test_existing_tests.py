"""What real tests do: local mode, other images, VPCs, missing data. And a session as a gate."""

import json
import os
from pathlib import Path

import pytest

from seatrial.cli.gate import connect
from seatrial.cli.images import parse_image
from seatrial.model.digest import RecordedSession
from seatrial.planning.project import load_suite
from seatrial.pytest_plugin.offline.parent import GATE_VARIABLE
from seatrial.workflow.protocol import Find
from tests.e2e.pytest_plugin.builders import IMAGE, PLAIN, copy_examples, run_pytest

pytestmark = pytest.mark.heavy

SDKS = ["v1", "v2"]  # that `shared_gate` builds
OURS = (*PLAIN, "--seatrial-replace", "ours")
ANSWERS = [
    {
        "call": "ssm.GetParameter",
        "when": {"Name": "/ours/*"},
        "answer": {"Parameter": {"Value": "42"}},
    }
]
SUITE = """
from test_boto3 import answer, sagemaker, start, wait

def test_trains(answer):
    assert answer == "42"

def test_adds():
    assert 1 + 1 == 2
"""


def without_docker(folder):
    """Variables with which Docker would leave a file, if it were started."""
    (folder / "bin").mkdir()
    for name in ("docker", "docker-compose"):
        (folder / "bin" / name).write_text(f"#!/bin/sh\ntouch {folder}/docker-ran\n")
        (folder / "bin" / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize("sdk", ["v1", "v2", "v3"])
def test_local_mode_goes_through_the_gate(shared_gate, examples, sdk):
    variables = without_docker(examples)
    session = run_pytest(examples, "test_local.py", *PLAIN, sdk=sdk, variables=variables)
    assert session.tests["test_trains"] == session.tests["test_fails"] == ("passed", ""), (
        session.output
    )
    assert "test_local.py::test_trains  completed  us-west-2 completed" in session.output
    if sdk != "v3":
        assert session.tests["test_deploys"][0] == "error"
        assert "no local endpoint" in session.tests["test_deploys"][1]

    export = ("test_local.py", "-k", "not deploys", "--seatrial-export", "out")
    session = run_pytest(examples, *export, sdk=sdk, variables=variables)
    cases = [each.case for each in load_suite(examples / "out/suite.yaml").suite.candidates]
    assert [(case.expect.status, case.instance_count) for case in cases] == [
        ("completed", 2),
        ("failed", 1),
    ], session.output
    assert not (examples / "docker-ran").exists()


def test_sdk_v1_trains_in_the_cloud(shared_gate, examples):
    session = run_pytest(examples, "test_v1.py", *PLAIN, sdk="v1")
    assert session.code == 0, session.output


def test_the_default_bucket_exists_and_a_session_with_no_job_is_not_green(shared_gate, examples):
    session = run_pytest(examples, "test_default_bucket.py", *PLAIN, sdk="v2")
    assert [outcome for outcome, _ in session.tests.values()] == ["passed", "passed", "error"]
    assert session.tests["session"][1] == "inconclusive: no test started a training job"


@pytest.fixture(scope="module")
def requests(shared_gate, tmp_path_factory):
    examples = copy_examples(tmp_path_factory.mktemp("requests"))
    (examples / "answers.yaml").write_text(json.dumps({"answers": ANSWERS}))
    data = "--seatrial-data=s3://our-data/year=2026/=data/numbers"
    return run_pytest(examples, "test_requests.py", *OURS, data, "--seatrial-answers=answers.yaml")


@pytest.mark.parametrize(
    ("test", "outcome", "message"),
    [
        ("test_another_image_that_would_pass", "error", "replace pytorch-training:2.8.0-cpu"),
        ("test_two_images", "error", "cannot stand for two images"),
        ("test_describes_what_ran", "passed", ""),
        ("test_asserts_on_what_was_left_out", "error", "the job runs without retries"),
        ("test_debugs", "error", "closed code. The test failed with AssertionError: assert 'Stop"),
        ("test_protected[vpc]", "error", "the VPC of subnet-1, sg-1"),
        ("test_protected[key]", "error", "the KMS key arn:"),
        ("test_protected[spot]", "error", "spot training"),
        ("test_lacks_its_own_module", "failed", "WaiterError"),
        ("test_lacks_a_library", "error", "the stand-in environment has no module humanize"),
        ("test_calls_what_torch_lacks", "error", "has no attribute 'zeroes'"),
        ("test_has_data_in_s3", "passed", ""),
        ("test_lacks_data_in_s3", "error", "--seatrial-data s3://our-data/year=2025/=FOLDER"),
        ("test_reads_a_parameter[/ours/known]", "passed", ""),
        ("test_reads_a_parameter[/theirs]", "error", "had nothing for ssm.GetParameter"),
    ],
)
def test_each_request_ends_as_what_it_is(requests, test, outcome, message):
    found, said = requests.tests[test]
    assert (found, message in said) == (outcome, True), requests.output


def test_the_summary_lists_replacements_and_a_refused_job_has_no_run(requests):
    assert "ours:1 was replaced by the image under test" in requests.output
    assert "the script imports its own module sums, which is missing" in requests.output
    for test in ("test_protected[vpc]", "test_another_image_that_would_pass"):
        assert f"test_requests.py::{test}  inconclusive\n" in requests.output


@pytest.mark.parametrize("file", ["conftest.py", "test_it.py"])
def test_an_import_that_gets_no_answer_says_so(shared_gate, tmp_path, file):
    read = 'boto3.client("ec2").describe_images(Owners=["111122223333"])["Images"][0]'
    (tmp_path / file).write_text(f"import boto3\n{read}\n")
    output = run_pytest(tmp_path, *PLAIN).output
    assert "the emulator had nothing for ec2.DescribeImages" in output
    assert "--seatrial-answers FILE" in output


def test_a_session_gates_the_release(shared_gate, examples):
    (examples / "suite").mkdir()
    (examples / "suite/test_one.py").write_text(SUITE)
    (examples / "suite/test_two.py").write_text("def test_more(): assert True")
    (examples / "test_stop.py").write_text("def test_stop(): raise KeyboardInterrupt")

    def record(*arguments, name="integration"):
        return run_pytest(examples, *arguments, *OURS, "--seatrial-record", name, sdk="v2")

    def blockers():
        found = gate.send(Find(image=parse_image(IMAGE).ref, decide=True))
        return [each.kind for each in found.blockers if each.case], found.digest

    with connect(Path(), os.environ[GATE_VARIABLE]) as gate:
        assert 'requires "integraton"' in record("suite", name="integraton").output
        for arguments, why in [
            (("suite", "-k", "trains", "-n", "2"), "narrowed: it left out 2 tests"),
            (("suite/test_one.py",), "narrowed by leaving out test_two.py"),
            (("suite", "--ignore", "suite/test_one.py"), "no test started a training job"),
            (("suite", "test_boto3.py::test_deploys"), "a test reached no verdict"),
        ]:
            session = record(*arguments)
            assert (session.code, why in session.output) == (3, True), session.output
            assert "error" in [outcome for outcome, _ in session.tests.values()]
        stopped = record("suite", "test_stop.py")
        assert "Nothing was recorded for integration: the session was interrupted" in stopped.output
        kinds, digest = blockers()
        assert kinds == ["not-recorded"]

        session = record("suite", "-n", "2")
        assert (session.code, blockers()[0]) == (0, []), session.output
        [row] = gate.store.rows(RecordedSession, digest)
        assert "SageMakerRole" in row.caller
        assert (len(row.passed), "suite/test_one.py::test_trains" in row.passed) == (3, True)

        assert record("test_boto3.py::test_wrong").code == 1
        assert "Recorded integration as passed" in record("suite").output
        assert blockers()[0] == ["failed"]
