"""Rows about capacity and quota that all runs share. They only order a case's choices."""

from dataclasses import dataclass
from enum import StrEnum

from seatrial.domain.rows import Row

ANY_TYPE = "*"
_KEPT_FOR = 7 * 24 * 3600


class HintKind(StrEnum):
    SHORTAGE = "shortage"
    ACCELERATORS_SHORT = "accelerators-short"  # of any accelerated type; kept under ANY_TYPE
    SUCCESS = "success"
    NOT_OFFERED = "not-offered"
    QUOTA_TOO_SMALL = "quota-too-small"
    QUOTA_BUSY = "quota-busy"  # kept under ANY_TYPE if the quota spans all types
    QUOTA_FREED = "quota-freed"  # a job of ours ended; kept under ANY_TYPE


@dataclass(frozen=True, kw_only=True)
class Hint(Row):
    """The last time that something happened to an instance type in a region."""

    kind = "hint"

    instance_type: str
    region: str
    topic: HintKind
    at: float
    instance_count: int = 0  # of the request that met it
    detail: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.key_of(self.instance_type, self.region, self.topic)

    @staticmethod
    def key_of(instance_type: str, region: str, topic: HintKind) -> tuple[str, str]:
        return instance_type, f"{region}#{topic}"

    @property
    def expires_at(self) -> float:
        return self.at + _KEPT_FOR


@dataclass(frozen=True, kw_only=True)
class Waiter(Row):
    """A case in the queue for a quota that other jobs hold."""

    kind = "waiter"

    run_id: str
    case_id: str
    instance_type: str  # whose quota it waits for, or ANY_TYPE
    regions: tuple[str, ...]  # where it would run
    since: float  # when the case began: the oldest goes first
    until: float  # a waiter that died is ignored after this

    @property
    def key(self) -> tuple[str, str]:
        return ANY_TYPE, f"{self.run_id}#{self.case_id}"

    @property
    def expires_at(self) -> float:
        return self.until


@dataclass(frozen=True, slots=True)
class CapacityHints:
    hints: tuple[Hint, ...] = ()
    waiters: tuple[Waiter, ...] = ()
