"""What `decide` can ask for."""

from dataclasses import dataclass

from seatrial.domain.attempt import Attempt, Outcome


@dataclass(frozen=True, slots=True)
class Launch:
    """Make a new attempt."""

    region: str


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
    """The quota that a case waits for, in these regions."""

    instance_type: str
    regions: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Wait:
    seconds: float
    queue: Queue | None = None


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
