"""The pipeline calls of a region's client."""

from itertools import count
from typing import Any

from seatrial.offline.sagemaker import errors
from seatrial.offline.sagemaker.definition import Definition
from seatrial.offline.sagemaker.description import moment
from seatrial.offline.sagemaker.paging import page
from seatrial.offline.sagemaker.pipeline import Execution, Pipeline, Step
from seatrial.offline.sagemaker.region import Region

Response = dict[str, Any]


class PipelineApi:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.pipelines: dict[str, Pipeline] = {}
        self.executions: dict[str, Execution] = {}  # by ARN; those of deleted pipelines too
        self._serials = count()

    def create_pipeline(self, **request: Any) -> Response:
        operation, name = "CreatePipeline", request["PipelineName"]
        self.region.receive(operation)
        if existing := self.pipelines.get(name):
            token = request.get("ClientRequestToken")
            if token is None or token != existing.request.get("ClientRequestToken"):
                raise errors.invalid(
                    operation,
                    "Pipeline names must be unique within an AWS account and region. "
                    f"Pipeline with name ({name}) already exists.",
                )
            return {"PipelineArn": existing.arn}
        definition = _definition(operation, request)
        arn = self.region.arn(f"pipeline/{name}")
        self.pipelines[name] = Pipeline(arn, request, definition, self.region.timeline.now)
        return {"PipelineArn": arn}

    def update_pipeline(self, **request: Any) -> Response:
        pipeline = self._pipeline("UpdatePipeline", request)
        updated = {**pipeline.request, **request, "PipelineName": pipeline.name}
        pipeline.definition = _definition("UpdatePipeline", updated)
        pipeline.request = updated
        pipeline.version += 1
        return {"PipelineArn": pipeline.arn, "PipelineVersionId": pipeline.version}

    def describe_pipeline(self, **request: Any) -> Response:
        pipeline = self._pipeline("DescribePipeline", request)
        definition = pipeline.request["PipelineDefinition"]
        return _summary(pipeline) | {"PipelineDefinition": definition, "PipelineStatus": "Active"}

    def list_pipelines(self, **request: Any) -> Response:
        self.region.receive("ListPipelines")
        prefix = request.get("PipelineNamePrefix", "")
        found = [_summary(each) for name, each in self.pipelines.items() if name.startswith(prefix)]
        if request.get("SortBy") == "Name":
            found.sort(key=lambda summary: summary["PipelineName"])
        return page("ListPipelines", "PipelineSummaries", found, request)

    def delete_pipeline(self, **request: Any) -> Response:
        pipeline = self._pipeline("DeletePipeline", request)
        if pipeline.live:
            message = "Pipelines with running executions cannot be deleted."
            raise errors.invalid("DeletePipeline", message)
        del self.pipelines[pipeline.name]
        return {"PipelineArn": pipeline.arn}

    def start_pipeline_execution(self, **request: Any) -> Response:
        pipeline = self._pipeline("StartPipelineExecution", request)
        serial = next(self._serials)
        token = request.get("ClientRequestToken", str(serial))
        if token not in pipeline.executions:
            try:
                execution = Execution(self.region, pipeline, request, serial)
            except ValueError as fault:
                raise errors.invalid("StartPipelineExecution", str(fault)) from fault
            pipeline.executions[token] = self.executions[execution.arn] = execution
        return {"PipelineExecutionArn": pipeline.executions[token].arn}

    def describe_pipeline_execution(self, **request: Any) -> Response:
        execution = self._execution("DescribePipelineExecution", request)
        return _state(execution, "FailureReason") | {
            "PipelineArn": execution.pipeline.arn,
            "CreationTime": moment(execution.created_at),
            "LastModifiedTime": moment(execution.changed_at),
        }

    def list_pipeline_executions(self, **request: Any) -> Response:
        pipeline = self._pipeline("ListPipelineExecutions", request)
        found = [
            _state(each, "PipelineExecutionFailureReason") | {"StartTime": moment(each.created_at)}
            for each in pipeline.executions.values()
        ]
        return page("ListPipelineExecutions", "PipelineExecutionSummaries", found, request)

    def list_pipeline_execution_steps(self, **request: Any) -> Response:
        execution = self._execution("ListPipelineExecutionSteps", request)
        steps = [_step(step) for step in execution.steps]
        return page("ListPipelineExecutionSteps", "PipelineExecutionSteps", steps, request)

    def stop_pipeline_execution(self, **request: Any) -> Response:
        execution = self._execution("StopPipelineExecution", request)
        if execution.status != "Executing":
            message = "Only pipelines with 'Executing' status can be stopped."
            raise errors.invalid("StopPipelineExecution", message)
        execution.stop()
        return {"PipelineExecutionArn": execution.arn}

    def _pipeline(self, operation: str, request: Response) -> Pipeline:
        self.region.receive(operation)
        name = request["PipelineName"].rpartition("/")[2]  # some calls take an ARN instead
        if name not in self.pipelines:
            message = f"Pipeline '{self.region.arn(f'pipeline/{name}')}' does not exist."
            raise errors.error(operation, "ResourceNotFound", message)
        return self.pipelines[name]

    def _execution(self, operation: str, request: Response) -> Execution:
        self.region.receive(operation)
        arn = request.get("PipelineExecutionArn", "")
        found = self.executions.get(arn)
        if found is None or self.pipelines.get(found.pipeline.name) is not found.pipeline:
            message = f"Pipeline execution '{arn}' does not exist."
            raise errors.error(operation, "ResourceNotFound", message)
        return found


def _definition(operation: str, request: Response) -> Definition:
    try:
        return Definition(request.get("PipelineDefinition", ""))
    except ValueError as fault:
        raise errors.invalid(operation, f"Unable to parse pipeline definition. {fault}") from fault


def _summary(pipeline: Pipeline) -> Response:
    return {
        "PipelineDescription": pipeline.request.get("PipelineDescription", ""),
        "PipelineArn": pipeline.arn,
        "PipelineName": pipeline.name,
        "RoleArn": pipeline.request["RoleArn"],
        "CreationTime": moment(pipeline.created_at),
        "LastModifiedTime": moment(pipeline.created_at),
    }


def _state(execution: Execution, reason_field: str) -> Response:
    name = execution.request.get("PipelineExecutionDisplayName", f"execution-{execution.id}")
    state = {
        "PipelineExecutionArn": execution.arn,
        "PipelineExecutionDisplayName": name,
        "PipelineExecutionStatus": execution.status,
    }
    if execution.failure_reason:
        state[reason_field] = execution.failure_reason
    return state


def _step(step: Step) -> Response:
    shown: Response = {
        "StepName": step.name,
        "StartTime": moment(step.started_at),
        "StepStatus": step.status,
        "AttemptCount": max(step.tries, 1),
        "Metadata": {"TrainingJob": {"Arn": step.job.arn}} if step.job else {},
    }
    if step.ended_at is not None:
        shown["EndTime"] = moment(step.ended_at)
    if step.failure_reason:
        shown["FailureReason"] = step.failure_reason
    return shown
