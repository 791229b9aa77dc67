"""What the endpoint accepts and refuses, through a real boto3 client."""

import json
from http.client import HTTPConnection

import pytest

from seatrial.offline.sagemaker.scenario import Scenario
from tests.e2e.waiting import eventually
from tests.unit.offline.sagemaker.builders import REGION, definition, refusal

pytestmark = pytest.mark.emulator


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"TrainingJobName": "under_score"}, "does not match"),
        ({"TrainingJobName": "x-" * 32 + "x"}, "at most 63"),
        ({"instance_type": "ml.g5.3xlarge"}, '"ml.g5.3xlarge" is not a choice'),
        ({"HyperParameters": {"a": "x" * 2501}}, "HyperParameters.a"),
        ({"Environment": {f"V{n}": "" for n in range(101)}}, "at most 100"),
        ({"Tags": [{"Key": "k", "Value": "a,b"}]}, "Tags.0.Value"),
        ({"StoppingCondition": {"MaxPendingTimeInSeconds": 2419201}}, "at most 2419200"),
    ],
    ids=["pattern", "length", "enum", "map value", "map size", "Unicode pattern", "maximum"],
)
def test_a_request_that_boto3_lets_through_is_held_to_the_api_model(account, served, fields, cause):
    code, message = refusal(served.client.create_training_job, **account.request(**fields))
    assert code == "ValidationException"
    assert cause in message
    assert served.endpoint.jobs() == []


def test_an_image_must_be_in_the_region_of_its_job(account, served):
    create = served.client_for("us-east-2").create_training_job
    assert "Invalid DNS suffix" in refusal(create, **account.request())[1]
    not_replicated = account.image.replace(REGION, "us-east-2").replace("@", "-absent@")
    assert "not found in repository" in refusal(create, **account.request(image=not_replicated))[1]
    other_digest = account.request(image=f"{account.image[:-64]}{'0' * 64}")
    assert "not found in repository" in refusal(served.start, sent=other_digest)[1]


def test_data_must_be_in_the_region_of_its_job(account, served):
    abroad = account.new_bucket("us-east-2")
    for fields, cause in [
        ({"OutputDataConfig": {"S3OutputPath": f"s3://{abroad}/o"}}, "in the selected region"),
        ({"CheckpointConfig": {"S3Uri": "s3://no-such-bucket/c"}}, "in the selected region"),
        ({"InputDataConfig": [account.channel("a", "x", abroad)]}, "in the selected region"),
        ({"InputDataConfig": [account.channel("a", "nothing/")]}, "No S3 objects found"),
    ]:
        assert cause in refusal(served.start, sent=account.request(**fields))[1]


def test_regions_share_a_port_and_nothing_else(account, served):
    name = served.start(account.request("hangs"))
    listed = served.client.list_training_jobs()["TrainingJobSummaries"]
    assert [job["TrainingJobName"] for job in listed] == [name]
    assert refusal(served.client_for("us-east-1").describe_training_job, TrainingJobName=name) == (
        "ValidationException",
        "Requested resource not found.",
    )


def test_a_scenario_is_played_request_by_request(account, served):
    served.endpoint.play(Scenario({REGION: {"ml.g5.*": ["throttled", "lost-response", "ok"]}}))
    sent = account.request()
    codes = [refusal(served.start, sent=sent)[0] for _ in range(3)]
    assert codes == ["ThrottlingException", "InternalFailure", "ResourceInUse"]
    assert served.until(sent["TrainingJobName"], "Completed")["BillableTimeInSeconds"] >= 1


def test_a_caller_needs_the_action_the_tags_and_the_role_that_it_passes(account, served):
    needed = {"sagemaker:CreateTrainingJob", "sagemaker:AddTags", "iam:PassRole"}
    sent = account.request(Tags=[{"Key": "team", "Value": "é"}])
    for missing in needed:
        client = served.client_for(REGION, account.new_role(needed - {missing}))
        code, message = refusal(client.create_training_job, **sent)
        assert (code, missing in message) == ("AccessDeniedException", True)
    assert served.endpoint.jobs() == []
    arn = served.client_for(REGION, account.new_role(needed)).create_training_job(**sent)
    assert served.client.list_tags(ResourceArn=arn["TrainingJobArn"])["Tags"] == sent["Tags"]


@pytest.mark.parametrize(
    ("actions", "status", "reason"),
    [
        (["sagemaker:*", "iam:PassRole"], "Succeeded", ""),
        (["sagemaker:*"], "Failed", "not authorized to perform: iam:PassRole"),
    ],
)
def test_a_pipeline_runs_its_step_as_its_own_role(account, served, actions, status, reason):
    client = served.client
    client.create_pipeline(
        PipelineName="p",
        PipelineDefinition=definition(account.request()),
        RoleArn=account.new_role(actions),
    )
    arn = client.start_pipeline_execution(PipelineName="p")["PipelineExecutionArn"]
    eventually(lambda: not served.endpoint.pipelines()[0].live)
    steps = client.list_pipeline_execution_steps(PipelineExecutionArn=arn)
    [step] = steps["PipelineExecutionSteps"]
    assert step["StepStatus"] == status
    assert reason in step.get("FailureReason", "")


def test_an_operation_that_is_not_modelled_says_so(served):
    assert refusal(served.client.list_endpoints) == (
        "UnknownOperationException",
        "ListEndpoints is not available offline.",
    )


@pytest.mark.parametrize(
    ("body", "signed", "code"),
    [
        ("{", True, "SerializationException"),
        ("[]", True, "SerializationException"),
        ('{"TrainingJobName": 7}', True, "ValidationException"),
        ("{}", False, "MissingAuthenticationTokenException"),
    ],
)
def test_a_malformed_request_gets_an_answer(served, body, signed, code):
    headers = {"X-Amz-Target": "SageMaker.DescribeTrainingJob"}
    if signed:
        headers["Authorization"] = f"Credential=test/20260101/{REGION}/sagemaker/aws4_request"
    connection = HTTPConnection(served.endpoint.url.removeprefix("http://"))
    connection.request("POST", "/", body, headers)
    response = connection.getresponse()
    assert (response.status, json.load(response)["__type"]) == (400, code)
