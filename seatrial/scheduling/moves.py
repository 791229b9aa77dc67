"""What `decide` can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.domain.attempt import Attempt, Outcome


@dataclass(frozen=True, slots=True)
class Launch:
    """Make a new attempt. With several types, SageMaker picks the first that it has."""

    region: str
    instance_types: tuple[str, ...]
    start_within: float


@dataclass(frozen=True, slots=True)
class RetryCreate:
    """Make an attempt's create call again, under the same name."""

    attempt: Attempt


@dataclass(frozen=True, slots=True)
class Stop:
    attempt: Attempt
    why: Outcome


@dataclass(frozen=True, slots=True)
class Choose:
    """Pick the attempt that is judged."""

    attempt: Attempt


@dataclass(frozen=True, slots=True)
class Queue:
    """The quotas that a case waits for."""

    regions: Mapping[str, tuple[str, ...]]  # where it waits, by quota
    behind_own_jobs: bool  # and not just other people's


@dataclass(frozen=True, slots=True)
class Wait:
    seconds: float
    queue: Queue | None = None
    wakeable: bool = True  # news about the case ends the wait


@dataclass(frozen=True, slots=True)
class Judge:
    attempt: Attempt


@dataclass(frozen=True, slots=True)
class GiveUp:
    reason: str


@dataclass(frozen=True, slots=True)
class Record:
    """The verdict is known, and no attempt is worth waiting for."""


Move = Launch | RetryCreate | Stop | Choose | Wait | Judge | GiveUp | Record
