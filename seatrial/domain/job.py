"""Requests to SageMaker, and what it reports about jobs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from seatrial.domain.case import Case
from seatrial.domain.image import Image
from seatrial.domain.settings import RegionResources

# The container runtime's words for an image that it cannot run.
_CANNOT_START = re.compile(
    r"CannotStartContainer|exec format error|executable file not found"
    r"|OCI runtime .*(exec[: ]|unable to find user|chdir to cwd|requirement error)"
)


class PartialLogs(Exception):
    """Raised after the last line of a job's logs, if some of its hosts have logged nothing."""


@dataclass(frozen=True, slots=True)
class Workload:
    """One training job, or one pipeline with its executions, in one region."""

    region: str
    name: str
    executions: int = 0  # 0 for a plain job


@dataclass(frozen=True, slots=True)
class JobRequest:
    """All that it takes to create a workload. The case's packages are already in the bucket."""

    workload: Workload
    case: Case
    image: Image
    resources: RegionResources
    tags: Mapping[str, str]
    pending_limit: int  # seconds, within SageMaker's bounds; only accelerated types take one
    instance_types: tuple[str, ...] = ()  # if there are several, SageMaker picks among them


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A training job as DescribeTrainingJob showed it. Times are seconds since the epoch."""

    name: str
    region: str
    status: str
    secondary_status: str = ""
    failure_reason: str = ""
    started_at: float | None = None  # TrainingStartTime: it has instances, and is billed
    ended_at: float | None = None
    instance_type: str | None = None  # the one that SageMaker picked, if it had a choice
    preparing: bool = False  # it has capacity, and its instances are being prepared
    trained: bool = False  # it reached the secondary status Training
    billed_seconds: float = 0  # for each instance; from its times where SageMaker does not say
    description: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def could_not_start(self) -> bool:
        """Whether the image's own command could not be run, so that no log will ever come."""
        return bool(_CANNOT_START.search(self.failure_reason))


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """A workload at one moment."""

    live: bool  # something is running, stopping, or may still start by itself
    jobs: tuple[Job, ...] = ()  # for a pipeline, in the order of its executions
    # Not live, no execution has failed, and `create` must be called to start the next one.
    unfinished: bool = False
    # Why a pipeline's execution ended badly without a job: its step's FailureReason, or its own.
    failure: str = ""

    @property
    def instance_type(self) -> str:
        return (self.jobs[0].instance_type if self.jobs else None) or ""

    @property
    def started_at(self) -> float | None:
        return self.jobs[0].started_at if self.jobs else None
