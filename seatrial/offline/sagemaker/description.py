"""A job as DescribeTrainingJob and ListTrainingJobs show it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from math import ceil
from typing import Any

from seatrial.offline.sagemaker.job import TrainingJob

_NOT_ECHOED = frozenset({"Tags", "SessionChainingConfig"})
_OFF_BY_DEFAULT = (
    "EnableNetworkIsolation",
    "EnableInterContainerTrafficEncryption",
    "EnableManagedSpotTraining",
)
_SUMMARY = (
    "TrainingJobName",
    "TrainingJobArn",
    "CreationTime",
    "TrainingEndTime",
    "LastModifiedTime",
    "TrainingJobStatus",
    "SecondaryStatus",
)
_MESSAGES = {
    "Starting": "Preparing the instances for training",
    "Pending": "Training job waiting for capacity",
    "Downloading": "Downloading the training image",
    "Training": "Training image download completed. Training in progress.",
    "Stopping": "Stopping the training job",
    "Stopped": "Training job stopped",
    "MaxRuntimeExceeded": "Training job runtime exceeded MaxRuntimeInSeconds provided",
    "MaxWaitTimeExceeded": "Training job wait time exceeded the limit provided",
    "Completed": "Training job completed",
    "Failed": "Training job failed",
}


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def archive_uri(job: TrainingJob, part: str) -> str:
    folder = job.request["OutputDataConfig"]["S3OutputPath"].rstrip("/")
    return f"{folder}/{job.name}/output/{part}.tar.gz"


def describe(job: TrainingJob) -> dict[str, Any]:
    description = {key: value for key, value in job.request.items() if key not in _NOT_ECHOED}
    description.update(
        TrainingJobArn=job.arn,
        TrainingJobStatus=job.status,
        SecondaryStatus=job.secondary_status,
        SecondaryStatusTransitions=_transitions(job),
        CreationTime=moment(job.created_at),
        LastModifiedTime=moment(job.transitions[-1][1]),
        **_with_defaults(job.request),
        **_billing(job),
        **_debugger(job),
    )
    if job.failure_reason:
        description["FailureReason"] = job.failure_reason
    if job.final_metrics:
        description["FinalMetricDataList"] = job.final_metrics
    if job.status == "Completed" or (job.trained and not job.live):
        description["ModelArtifacts"] = {"S3ModelArtifacts": archive_uri(job, "model")}
    if job.started_at is not None and "InstancePreferences" in job.request["ResourceConfig"]:
        description["ResourceConfig"] = job.request["ResourceConfig"] | {
            "SelectedInstanceType": job.instance_type,
            "SelectedInstanceCount": job.instance_count,
        }
    return description


def summarize(job: TrainingJob) -> dict[str, Any]:
    description = describe(job)
    return {key: description[key] for key in _SUMMARY if key in description}


def _with_defaults(request: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that SageMaker shows although they were not sent. The SDKs rely on some."""
    shown = {name: request.get(name, False) for name in _OFF_BY_DEFAULT}
    shown["OutputDataConfig"] = {"KmsKeyId": "", **request["OutputDataConfig"]}
    if rules := request.get("DebugRuleConfigurations"):
        shown["DebugRuleConfigurations"] = [{"VolumeSizeInGB": 0, **rule} for rule in rules]
    if profiler := request.get("ProfilerConfig"):
        shown["ProfilerConfig"] = {"ProfilingIntervalInMilliseconds": 500, **profiler}
    return shown


def _transitions(job: TrainingJob) -> list[dict[str, Any]]:
    transitions: list[dict[str, Any]] = []
    for status, since in job.transitions:
        start = moment(since)
        if transitions:
            transitions[-1]["EndTime"] = start
        transitions.append(
            {"Status": status, "StartTime": start, "StatusMessage": _MESSAGES[status]}
        )
    if job.is_preparing:
        transitions[-1]["StatusMessage"] = _MESSAGES["Starting"]
    return transitions


def _billing(job: TrainingJob) -> dict[str, Any]:
    if job.started_at is None:
        return {}
    billing: dict[str, Any] = {"TrainingStartTime": moment(job.started_at)}
    if job.ended_at is not None:
        seconds = max(ceil(round(job.billed_seconds, 3)), 1)
        billing.update(
            TrainingEndTime=moment(job.ended_at),
            TrainingTimeInSeconds=seconds,
            BillableTimeInSeconds=seconds,
        )
    return billing


def _debugger(job: TrainingJob) -> dict[str, Any]:
    """Debugger's part of a description. Its rules cannot run here, so none ever passes."""
    shown: dict[str, Any] = {}
    for kind in ("Debug", "Profiler"):
        if rules := job.request.get(f"{kind}RuleConfigurations"):
            shown[f"{kind}RuleEvaluationStatuses"] = [
                {
                    "RuleConfigurationName": rule["RuleConfigurationName"],
                    "RuleEvaluationStatus": "InProgress" if job.live else "Stopped",
                    "StatusDetails": "Rules are not evaluated offline.",
                }
                for rule in rules
            ]
    if profiler := job.request.get("ProfilerConfig"):
        shown["ProfilingStatus"] = "Disabled" if profiler.get("DisableProfiler") else "Enabled"
    return shown
