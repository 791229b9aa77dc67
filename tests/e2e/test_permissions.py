"""The deployed policies, as IAM evaluates them."""

import json
from contextlib import contextmanager

import pytest
from botocore.exceptions import ClientError

from seatrial.aws.names import JOB_LOG_GROUP
from seatrial.offline.sagemaker.scenario import Scenario
from seatrial.offline.variables import ACCOUNT
from tests.e2e.deployment import AWAY, HOME, result_of

pytestmark = pytest.mark.emulator

ROLES = ["isolated-job", "network-job"]


@pytest.fixture
def provoked(gate, explained_denials):
    """Gives the refusals since the test began, which it means to provoke."""
    before = len(gate.emulator.denials())
    yield lambda: gate.emulator.denials()[before:]
    explained_denials.extend(gate.emulator.denials()[before:])


def client_as(gate, role, service, region=HOME):
    return gate.emulator.client(service, region, gate.names.role_arn(role, "aws", ACCOUNT, HOME))


def may(gate, role_arn, action, resource, region=HOME):
    return gate.emulator.allows(gate.emulator.access_key(role_arn), region, action, resource, {})


def role_of(gate, step):
    function = gate.client("lambda").get_function(FunctionName=gate.names.function(step))
    return function["Configuration"]["Role"]


def refused():
    return pytest.raises(ClientError, match="AccessDenied")


@pytest.mark.parametrize("role", ROLES)
def test_no_job_can_reach_the_table(gate, role, provoked):
    table, key = client_as(gate, role, "dynamodb"), {"pk": {"S": "a"}, "sk": {"S": "b"}}
    with refused():
        table.put_item(TableName=gate.names.table, Item=key)
    with refused():
        table.get_item(TableName=gate.names.table, Key=key)


@pytest.mark.parametrize("role", ROLES)
def test_no_job_can_push_an_image(gate, role, provoked):
    ecr = client_as(gate, role, "ecr")
    with refused():
        ecr.initiate_layer_upload(repositoryName="quick")
    with refused():
        ecr.put_image(repositoryName="quick", imageManifest="{}", imageTag="stable")


@pytest.mark.parametrize("role", ROLES)
def test_no_job_can_alter_scripts_or_write_in_another_region(gate, role, provoked):
    s3, bucket = client_as(gate, role, "s3"), gate.names.bucket(ACCOUNT, HOME)
    with refused():
        s3.put_object(Bucket=bucket, Key="packages/any/archive/sourcedir.tar.gz", Body=b"")
    with refused():
        s3.delete_object(Bucket=bucket, Key="packages/any/archive/sourcedir.tar.gz")
    own = "networked/job" if role == "network-job" else "isolated/job"
    s3.put_object(Bucket=bucket, Key=own, Body=b"")
    with refused():
        client_as(gate, role, "s3", AWAY).put_object(
            Bucket=gate.names.bucket(ACCOUNT, AWAY), Key=own, Body=b""
        )


def test_a_job_with_credentials_cannot_alter_an_isolated_jobs_files_or_logs(gate, provoked):
    s3, bucket = client_as(gate, "network-job", "s3"), gate.names.bucket(ACCOUNT, HOME)
    with refused():
        s3.put_object(Bucket=bucket, Key="isolated/job/output/model.tar.gz", Body=b"")
    with refused():
        s3.delete_object(Bucket=bucket, Key="isolated/job/output/model.tar.gz")

    role = gate.names.role_arn("network-job", "aws", ACCOUNT, HOME)
    streams = f"arn:aws:logs:{HOME}:{ACCOUNT}:log-group:{JOB_LOG_GROUP}:log-stream:"
    isolated, own = (f"{streams}{gate.names.prefix_for(net)}4f1c/algo-1" for net in (False, True))
    assert may(gate, role, "logs:PutLogEvents", own)
    assert not may(gate, role, "logs:PutLogEvents", isolated)
    assert not may(gate, role, "logs:CreateLogStream", isolated)


def test_the_gate_cannot_touch_another_gates_jobs_or_another_region(gate, provoked):
    def job(region, name):
        return f"arn:aws:sagemaker:{region}:{ACCOUNT}:training-job/{name}"

    reap, launch = role_of(gate, "reap"), role_of(gate, "launch")
    assert may(gate, reap, "sagemaker:StopTrainingJob", job(HOME, "e2e--4f1c"))
    assert not may(gate, reap, "sagemaker:StopTrainingJob", job(HOME, "e2e-other--4f1c"))
    elsewhere = job("eu-west-1", "e2e--4f1c")
    assert not may(gate, launch, "sagemaker:CreateTrainingJob", elsewhere, "eu-west-1")


@contextmanager
def without(gate, role_arn, action):
    iam, role = gate.client("iam"), {"RoleName": role_arn.rpartition("/")[2]}
    [name] = iam.list_role_policies(**role)["PolicyNames"]
    policy = json.dumps(iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"])
    assert action in policy
    iam.put_role_policy(**role, PolicyName=name, PolicyDocument=policy.replace(action, "none:None"))
    try:
        yield
    finally:
        iam.put_role_policy(**role, PolicyName=name, PolicyDocument=policy)


@pytest.mark.parametrize(
    ("step", "action"), [("launch", "iam:PassRole"), ("judge", "s3:GetObject")]
)
def test_without_a_needed_permission_a_good_image_is_inconclusive(gate, step, action, provoked):
    with without(gate, role_of(gate, step), action):
        result = result_of(gate, gate.push("quick", f"denied-{step}"))
    assert result.verdict == "inconclusive"
    assert action in result.cases[0].reason
    assert {denial["action"] for denial in provoked()} == {action}


def test_data_in_one_place_follows_a_job_to_another_region(gate):
    s3 = gate.client("s3")
    s3.create_bucket(Bucket="e2e-data", CreateBucketConfiguration={"LocationConstraint": HOME})
    s3.put_object(Bucket="e2e-data", Key="set/a.csv", Body=b"1")
    gate.play(Scenario({HOME: {"*": ["capacity-error"]}}))
    [case] = result_of(gate, gate.push("quick", "copied-1")).cases
    assert (case.verdict, case.region) == ("passed", AWAY), case.reason
