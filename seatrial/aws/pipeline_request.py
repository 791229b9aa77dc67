"""Builds the requests that create a pipeline of one training step, and start its executions."""

import json
from dataclasses import replace
from typing import Any

from seatrial.aws.job_request import Arguments, job_arguments, sdk_parts, workload_uri
from seatrial.aws.launchers import CODE_CHANNEL
from seatrial.domain.job import JobRequest

STEP_NAME = "Train"
# Of a job's 63 characters, SageMaker takes up to 28: the execution's id, a token and a retry count.
MAX_JOB_PREFIX = 35


def pipeline_arguments(request: JobRequest) -> Arguments:
    """CreatePipeline's arguments, without its token."""
    parts = sdk_parts(request.case)
    # The job's name stays in the step, where it is a prefix. IAM allows jobs by that prefix.
    arguments = _job(request, 0)
    arguments["TrainingJobName"] = arguments["TrainingJobName"][:MAX_JOB_PREFIX].rstrip("-")
    for name, reference in parts.references.items():
        holder, field = _place(name, arguments)
        holder[field] = reference
    if parts.output_path:
        arguments["OutputDataConfig"]["S3OutputPath"] = parts.output_path
    definition = {
        "Version": "2020-12-01",
        "Metadata": {},
        "Parameters": parts.parameters,
        "Steps": [{"Name": STEP_NAME, "Type": "Training", "Arguments": arguments}],
    }
    return {
        "PipelineName": request.workload.name,
        "PipelineDefinition": json.dumps(definition),
        "RoleArn": request.resources.pipeline_role,
        "Tags": [{"Key": key, "Value": value} for key, value in request.tags.items()],
    }


def execution_parameters(request: JobRequest, index: int) -> list[dict[str, str]]:
    """The PipelineParameters of one execution, counted from 0."""
    job = _job(request, index)
    places = {name: _place(name, job) for name in sdk_parts(request.case).references}
    return [{"Name": name, "Value": str(holder[field])} for name, (holder, field) in places.items()]


def _job(request: JobRequest, index: int) -> Arguments:
    """The CreateTrainingJob arguments of one execution, with no pipeline expressions in them."""
    job = job_arguments(replace(request, case=request.case.execution(index)))
    prefix = f"{workload_uri(request)}/execution-{index + 1}"
    if "OutputPath" in sdk_parts(request.case).references:
        job["OutputDataConfig"]["S3OutputPath"] = prefix
    if "CheckpointConfig" in job:
        job["CheckpointConfig"]["S3Uri"] = f"{prefix}/checkpoints"
    return job


def _place(parameter: str, job: Arguments) -> tuple[dict[str, Any], str]:
    """The part of a request, and the field in it, that a parameter feeds."""
    match parameter:
        case "InstanceCount" | "InstanceType":
            return job["ResourceConfig"], parameter
        case "EntryPoint":
            return job["HyperParameters"], "sagemaker_program"
        case "SourceDir":
            code = next(c for c in job["InputDataConfig"] if c["ChannelName"] == CODE_CHANNEL)
            return code["DataSource"]["S3DataSource"], "S3Uri"
        case "OutputPath":
            return job["OutputDataConfig"], "S3OutputPath"
        case "CheckpointS3Uri":
            return job["CheckpointConfig"], "S3Uri"
        case _:
            return job["HyperParameters"], parameter
