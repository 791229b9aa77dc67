import json

import pytest

from seatrial.offline.sagemaker.scripted import ScriptedOutcome
from tests.unit.offline.sagemaker.builders import REGION, ROLE, definition, model, refusal, request

PARAMETERS = [
    {"Name": "Count", "Type": "Integer", "DefaultValue": 1},
    {"Name": "Folder", "Type": "String"},
]
JOINED = {
    "Std:Join": {
        "On": "/",
        "Values": [
            {"Get": "Parameters.Folder"},
            {"Get": "Parameters.Count"},
            {"Get": "Execution.PipelineExecutionId"},
        ],
    }
}
ARGUMENTS = request(
    "gate--net-" + "x" * 50,
    count={"Get": "Parameters.Count"},
    OutputDataConfig={"S3OutputPath": JOINED},
)


def created(**conditions):
    clock, sagemaker = model(**conditions)
    client = sagemaker.client(REGION)
    text = definition(ARGUMENTS, PARAMETERS)
    client.create_pipeline(PipelineName="p", PipelineDefinition=text, RoleArn=ROLE)
    return clock, sagemaker, client


def start(client, token="t", **values):
    given = [{"Name": name, "Value": value} for name, value in values.items()]
    return client.start_pipeline_execution(
        PipelineName="p", ClientRequestToken=token, PipelineParameters=given
    )["PipelineExecutionArn"]


def only_step(client, arn):
    [step] = client.list_pipeline_execution_steps(PipelineExecutionArn=arn)[
        "PipelineExecutionSteps"
    ]
    return step


def test_a_step_runs_a_job_with_its_parameters_and_joins_resolved():
    clock, sagemaker, client = created()
    arn = start(client, Folder="s3://b", Count="2")
    clock.elapsed = 1000
    [job] = sagemaker.jobs()
    assert job.request["ResourceConfig"]["InstanceCount"] == 2
    assert job.request["OutputDataConfig"]["S3OutputPath"] == f"s3://b/2/{arn.split('/')[-1]}"
    assert job.name.startswith("gate--net-x")
    assert len(job.name) == 63
    assert only_step(client, arn)["Metadata"] == {"TrainingJob": {"Arn": job.arn}}
    described = client.describe_pipeline_execution(PipelineExecutionArn=arn)
    assert described["PipelineExecutionStatus"] == "Succeeded"


def test_a_token_starts_one_execution():
    _, sagemaker, client = created()
    assert start(client, Folder="f") == start(client, Folder="f") != start(client, "u", Folder="f")
    assert len(sagemaker.executions()) == 2


def test_a_refusal_shows_on_the_step_and_not_on_the_execution():
    clock, _, client = created(outcome_of=lambda job: ScriptedOutcome("not-offered"))
    arn = start(client, Folder="f")
    clock.elapsed = 60
    step = only_step(client, arn)
    assert step["Metadata"] == {}
    assert step["FailureReason"].startswith(
        "ClientError: Failed to invoke sagemaker:CreateTrainingJob. Error Details: The requested"
    )
    described = client.describe_pipeline_execution(PipelineExecutionArn=arn)
    assert described["FailureReason"] == "Step failure: One or multiple steps failed."


def test_a_throttled_step_is_tried_again_by_the_service():
    scripted = iter([ScriptedOutcome("throttled"), ScriptedOutcome()])
    clock, _, client = created(outcome_of=lambda job: next(scripted))
    arn = start(client, Folder="f")
    clock.elapsed = 1000
    step = only_step(client, arn)
    assert (step["StepStatus"], step["AttemptCount"]) == ("Succeeded", 2)


def test_a_pipeline_is_deleted_only_once_its_executions_have_ended_and_its_jobs_stay():
    clock, sagemaker, client = created()
    arn = start(client, Folder="f")
    clock.elapsed = 10
    client.stop_pipeline_execution(PipelineExecutionArn=arn)
    assert "running executions" in refusal(client.delete_pipeline, PipelineName="p")[1]
    clock.elapsed = 100
    client.delete_pipeline(PipelineName="p")
    assert client.list_pipelines()["PipelineSummaries"] == []
    gone = refusal(client.describe_pipeline_execution, PipelineExecutionArn=arn)
    assert gone[0] == "ResourceNotFound"
    assert [job.status for job in sagemaker.jobs()] == ["Stopped"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "Folder has no default"),
        ({"Folder": "f", "Other": "x"}, "['Other'] are not present"),
        ({"Folder": "f", "Count": "two"}, "'two'"),
    ],
)
def test_parameters_that_do_not_fit_start_nothing(values, cause):
    _, sagemaker, client = created()
    assert cause in refusal(start, client=client, **values)[1]
    assert sagemaker.executions() == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Expecting property name"),
        (json.dumps({"Version": "2020-12-01"}), "'Steps'"),
        (definition(ARGUMENTS), "Unknown property reference [Parameters."),
        (definition({}).replace("Training", "Lambda"), "only Training runs here"),
    ],
    ids=["not JSON", "no steps", "undeclared parameter", "another type of step"],
)
def test_a_definition_that_cannot_run_is_refused(text, cause):
    create = model()[1].client(REGION).create_pipeline
    code, message = refusal(create, PipelineName="p", PipelineDefinition=text, RoleArn=ROLE)
    assert code == "ValidationException"
    assert cause in message


def test_malformed_arguments_fail_their_step_and_not_the_service():
    clock, sagemaker = model()
    client = sagemaker.client(REGION)
    text = definition(request(Tags=["loose"]))
    client.create_pipeline(PipelineName="p", PipelineDefinition=text, RoleArn=ROLE)
    arn = start(client)
    clock.elapsed = 60
    assert "malformed" in only_step(client, arn)["FailureReason"]
