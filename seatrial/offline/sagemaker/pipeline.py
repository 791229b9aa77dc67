"""Pipelines and their executions. An execution runs its training steps one after another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from botocore.exceptions import ClientError

from seatrial.aws.names import PIPELINE_CHANGED
from seatrial.offline.sagemaker.definition import (
    EXECUTION_VARIABLES,
    Definition,
    resolve,
    step_properties,
)
from seatrial.offline.sagemaker.description import archive_uri
from seatrial.offline.sagemaker.errors import message_of
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.offline.sagemaker.region import Region

EXECUTION_TAG = "sagemaker:pipeline-execution-arn"
_MAX_THROTTLED_TRIES = 5
_MAX_JOB_NAME = 63


@dataclass
class Pipeline:
    arn: str
    request: Mapping[str, Any]
    definition: Definition
    created_at: float
    executions: dict[str, "Execution"] = field(default_factory=dict)  # by request token
    version: int = 1

    @property
    def name(self) -> str:
        return str(self.request["PipelineName"])

    @property
    def live(self) -> bool:
        return any(execution.live for execution in self.executions.values())


@dataclass
class Step:
    name: str
    started_at: float
    status: str = "Starting"
    tries: int = 0
    job: TrainingJob | None = None
    failure_reason: str = ""
    ended_at: float | None = None


class Execution:
    def __init__(
        self, region: Region, pipeline: Pipeline, request: Mapping[str, Any], serial: int
    ) -> None:
        """Raises ValueError if the parameters do not fit the definition."""
        self._region = region
        self.pipeline = pipeline
        self.request = request
        self._definition = pipeline.definition  # an update changes only later executions
        self.id = _letters(f"{pipeline.arn}/{serial}", 12)
        self.arn = f"{pipeline.arn}/execution/{self.id}"
        self.status = "Executing"
        self.failure_reason = ""
        self.created_at = self.changed_at = region.timeline.now
        self.steps: list[Step] = []
        own = (pipeline.name, pipeline.arn, self.id, self.arn)
        self._variables = pipeline.definition.bind(request.get("PipelineParameters", ()))
        self._variables.update(zip(EXECUTION_VARIABLES, own, strict=True))
        self._next_step()

    @property
    def live(self) -> bool:
        return self.status in ("Executing", "Stopping")

    def stop(self) -> None:
        self._become("Stopping")
        step = self.steps[-1]
        step.status = "Stopping"
        if step.job is not None:
            self._region.stop_job(step.job)

    def _become(self, status: str) -> None:
        self.status = status
        self.changed_at = self._region.timeline.now
        detail = {"pipelineArn": self.pipeline.arn, "currentPipelineExecutionStatus": status}
        self._region.conditions.on_event(self._region.name, PIPELINE_CHANGED, detail)

    def _next_step(self) -> None:
        names = list(self._definition.steps)
        if len(self.steps) == len(names):
            self._become("Succeeded")
        elif self.status == "Stopping":
            self._become("Stopped")
        else:
            self.steps.append(Step(names[len(self.steps)], self._region.timeline.now))
            self._region.timeline.after(self._region.conditions.step_seconds, self._create_job)

    def _create_job(self) -> None:
        step, region = self.steps[-1], self._region
        if self.status == "Stopping":
            self._end_step("Stopped")
            return
        step.tries += 1
        try:
            request = self._job_request(step)
        except (KeyError, TypeError) as fault:
            self._end_step("Failed", f"ClientError: The step's name or tags are malformed: {fault}")
            return
        try:
            region.conditions.admit_step(region.name, self.pipeline.request["RoleArn"], request)
            job, _ = region.create_job(request)
        except ClientError as refusal:
            self._refused(step, refusal)
            return
        step.job, step.status = job, "Executing"
        job.when_ended.append(
            lambda: region.timeline.after(region.conditions.step_seconds, lambda: self._ended(job))
        )

    def _job_request(self, step: Step) -> dict[str, Any]:
        request = resolve(self._definition.steps[step.name], self._variables)
        suffix = _letters(f"{self.arn}/{step.name}", 10)
        if prefix := request.get("TrainingJobName"):
            suffix = f"{self.id}-{suffix}"
        else:
            prefix = f"pipelines-{self.id}-{step.name}"
        tags = [*self.pipeline.request.get("Tags", ()), *request.get("Tags", ())]
        tags.append({"Key": EXECUTION_TAG, "Value": self.arn})
        return {
            **request,
            "TrainingJobName": f"{prefix[: _MAX_JOB_NAME - len(suffix) - 1]}-{suffix}",
            "Tags": list({tag["Key"]: tag for tag in tags}.values()),
        }

    def _refused(self, step: Step, refusal: ClientError) -> None:
        throttled = refusal.response["Error"]["Code"] == "ThrottlingException"
        if throttled and step.tries < _MAX_THROTTLED_TRIES:
            self._region.timeline.after(self._region.conditions.step_seconds, self._create_job)
            return
        self._end_step(
            "Failed",
            "ClientError: Failed to invoke sagemaker:CreateTrainingJob. "
            f"Error Details: {message_of(refusal)}",
        )

    def _ended(self, job: TrainingJob) -> None:
        if job.status == "Completed":
            properties = step_properties(self.steps[-1].name)
            self._variables.update(
                zip(properties, (job.name, archive_uri(job, "model")), strict=True)
            )
            self._end_step("Succeeded")
        elif self.status == "Stopping":
            self._end_step("Stopped")
        else:
            self._end_step("Failed", f"ClientError: {job.failure_reason or 'The job was stopped.'}")

    def _end_step(self, status: str, reason: str = "") -> None:
        step = self.steps[-1]
        step.status, step.failure_reason, step.ended_at = status, reason, self._region.timeline.now
        if status == "Succeeded":
            self._next_step()
            return
        self._become(status)
        if status == "Failed":
            self.failure_reason = "Step failure: One or multiple steps failed."


def _letters(seed: str, length: int) -> str:
    """Stands in for the service's random ids, so that a seeded simulation replays."""
    return hashlib.sha256(seed.encode()).hexdigest()[:length]
