"""What each step may do: one function for each use of a port, and the uses of each step."""

from collections.abc import Callable, Iterator

from seatrial.aws.names import EVENT_SOURCE, Step
from seatrial.domain.settings import ISOLATED, NETWORKED, PACKAGES
from seatrial.store import table

from .arns import Arns
from .deployment import Deployment
from .grants import (
    JOB_LOGS,
    OWN_EXECUTIONS,
    OWN_OBJECTS,
    OWN_WORKLOADS,
    Grant,
    passing_to_sagemaker,
)

Use = Callable[[Arns], list[Grant]]

_READ_IMAGES = ["ecr:BatchGetImage", "ecr:DescribeImages", "ecr:GetDownloadUrlForLayer"]


def read_results(home: Arns) -> list[Grant]:
    indexes = [f"{home.table}/index/{name}" for name in (table.OPEN_INDEX, table.RECENT_INDEX)]
    through_dynamodb = {"StringLike": {"kms:ViaService": "dynamodb.*"}}
    return [
        Grant(["dynamodb:GetItem", "dynamodb:Query"], [home.table, *indexes]),
        Grant(["kms:Decrypt"], home.keys, conditions=through_dynamodb),
    ]


def _write_results(home: Arns) -> list[Grant]:
    return [Grant(["dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"], [home.table])]


def _find_images(home: Arns) -> list[Grant]:
    return [Grant(_READ_IMAGES, home.repositories)]


def _see_replication(home: Arns) -> list[Grant]:
    return [Grant(["ecr:DescribeImageReplicationStatus"], home.repositories)]


def _see_replicas(there: Arns) -> list[Grant]:
    return [Grant(["ecr:DescribeImages"], there.repositories)]


def _promote(home: Arns) -> list[Grant]:
    deployment = home.deployment
    promoting = [
        home.repository(name)
        for name in deployment.repositories
        if any(rule.promote for rule in deployment.config.repositories[name])
    ]
    return [Grant([*_READ_IMAGES, "ecr:PutImage"], promoting if deployment.on_aws else [])]


def _write_packages(there: Arns) -> list[Grant]:
    return [
        Grant(["s3:GetObject", "s3:PutObject"], [there.objects(PACKAGES)], OWN_OBJECTS),
        Grant(["s3:ListBucket"], [there.bucket]),  # Without it, a missing key is a 403.
        Grant(["kms:Decrypt", "kms:GenerateDataKey"], there.keys),
    ]


def read_job_logs(there: Arns) -> list[Grant]:
    streams = there.job_log_streams(there.deployment.names.workload_prefix)
    return [
        Grant(["logs:DescribeLogStreams"], there.job_log_group, JOB_LOGS),
        Grant(["logs:GetLogEvents"], [streams], JOB_LOGS),
    ]


def _read_evidence(there: Arns) -> list[Grant]:
    return [
        Grant(["sagemaker:DescribeTrainingJob"], [there.jobs], OWN_WORKLOADS),
        Grant(["s3:GetObject"], [there.objects(ISOLATED), there.objects(NETWORKED)], OWN_OBJECTS),
        Grant(["s3:ListBucket"], [there.bucket]),
        Grant(["kms:Decrypt"], there.keys),
        *read_job_logs(there),
    ]


def _start_runs(home: Arns) -> list[Grant]:
    machine = home.deployment.names.run_machine
    return [
        Grant(["states:StartExecution", "states:DescribeStateMachine"], [home.machine(machine)]),
        Grant(["states:DescribeExecution"], [home.executions(machine)], OWN_EXECUTIONS),
    ]


def _announce(home: Arns) -> list[Grant]:
    as_seatrial = {"StringEqualsIfExists": {"events:source": EVENT_SOURCE}}
    return [
        Grant(["events:PutEvents"], [home.of("events", "event-bus/default")], "", as_seatrial),
        Grant(["sns:Publish"], [home.topic]),
    ]


def _create(there: Arns) -> list[Grant]:
    pipelines = ["sagemaker:CreatePipeline", "sagemaker:StartPipelineExecution"]
    return [
        Grant(["sagemaker:CreateTrainingJob", "sagemaker:AddTags"], [there.jobs], OWN_WORKLOADS),
        Grant([*pipelines, "sagemaker:AddTags"], [there.pipelines], OWN_WORKLOADS),
        passing_to_sagemaker([*there.job_roles, there.role("pipeline")]),
    ]


def _observe(there: Arns) -> list[Grant]:
    pipelines = [
        "sagemaker:ListPipelineExecutions",
        "sagemaker:ListPipelineExecutionSteps",
    ]
    return [
        Grant(["sagemaker:DescribeTrainingJob"], [there.jobs], OWN_WORKLOADS),
        Grant(pipelines, [there.pipelines], OWN_WORKLOADS),
    ]


def _stop(there: Arns) -> list[Grant]:
    pipelines = ["sagemaker:StopPipelineExecution", "sagemaker:DeletePipeline"]
    return [
        Grant(["sagemaker:StopTrainingJob"], [there.jobs], OWN_WORKLOADS),
        Grant(pipelines, [there.pipelines], OWN_WORKLOADS),
    ]


_OPEN_RUNS: list[Use] = [_find_images, _write_packages, _start_runs]
_END_RUNS: list[Use] = [_promote, _announce]

_AT_HOME: dict[Step, list[Use]] = {
    "intake": [*_OPEN_RUNS, *_END_RUNS],
    "sweep": [*_OPEN_RUNS, *_END_RUNS],
    "control": [*_OPEN_RUNS, *_END_RUNS],
    "launch": [_see_replication],
    "conclude": _END_RUNS,
    "reap": [_start_runs, *_END_RUNS],
}
# Every step but Judge can abandon a case, and so stops workloads. Only Launch creates them.
_ABANDON: list[Use] = [_observe, _stop]
_IN_EVERY_REGION: dict[Step, list[Use]] = {
    "launch": [*_ABANDON, _see_replicas, _write_packages, _create],
    "judge": [_read_evidence],
}


def step_grants(deployment: Deployment, step: Step) -> Iterator[Grant]:
    for use in [read_results, _write_results, *_AT_HOME.get(step, [])]:
        yield from use(Arns(deployment, deployment.home))
    for use in _IN_EVERY_REGION.get(step, _ABANDON):
        for region in deployment.regions:
            yield from use(Arns(deployment, region))
