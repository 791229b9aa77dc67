"""An attempt: one workload of one case in one region."""

from dataclasses import dataclass
from enum import StrEnum

from seatrial.domain.job import Workload
from seatrial.domain.rows import Row


class Outcome(StrEnum):
    # The workload ran, and its evidence decides.
    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    # No capacity.
    CAPACITY_ERROR = "capacity-error"
    INSUFFICIENT_CAPACITY = "insufficient-capacity"
    PENDING_TIMEOUT = "pending-timeout"
    PENDING = "pending"  # we stopped it, because it stayed pending
    # Refused.
    QUOTA_BUSY = "quota-busy"
    QUOTA_TOO_SMALL = "quota-too-small"
    NOT_OFFERED = "not-offered"
    REJECTED = "rejected"  # the request or its data is not accepted there
    # Faults before training began.
    PULL_ERROR = "pull-error"
    INTERNAL_ERROR = "internal-error"
    # Training began, and a host or the service was at fault. The case gets one more try.
    HOST_FAULT = "host-fault"
    # Training began, and a fault in the account or somebody else ended it.
    INTERRUPTED = "interrupted"
    # We stopped it.
    OUTRUN = "outrun"  # another attempt started first
    YIELDED = "yielded"  # another case needed its quota
    CANCELLED = "cancelled"


RAN = frozenset({Outcome.COMPLETED, Outcome.FAILED, Outcome.TIMED_OUT})
SHORTAGES = frozenset(
    {
        Outcome.CAPACITY_ERROR,
        Outcome.INSUFFICIENT_CAPACITY,
        Outcome.PENDING_TIMEOUT,
        Outcome.PENDING,
    }
)
FAULTS = frozenset({Outcome.PULL_ERROR, Outcome.INTERNAL_ERROR})
LASTING_REFUSALS = frozenset({Outcome.QUOTA_TOO_SMALL, Outcome.NOT_OFFERED, Outcome.REJECTED})


class Request(StrEnum):
    """Where the create call stands. Only whoever moves it to IN_FLIGHT may make the call."""

    DUE = "due"  # no call is out, and one is needed
    IN_FLIGHT = "in-flight"  # a call may still land, until the lease ends
    ACCEPTED = "accepted"


@dataclass(frozen=True, kw_only=True)
class Attempt(Row):
    kind = "attempt"
    stored_names = {"counters": "purses"}

    run_id: str
    case_id: str
    number: int
    region: str
    job: str
    executions: int = 0
    hedge: bool = False
    hourly_price: float
    reserved: int  # its worst case, in millionths of a dollar
    counters: tuple[str, ...]  # where that is reserved
    created_at: float
    request: Request = Request.IN_FLIGHT
    asked_at: float
    asks: int = 1
    lost: bool = False  # a call went unanswered, so the workload may exist whatever is said later
    started_at: float | None = None
    noticed_at: float | None = None  # when its start was first seen
    jobs: tuple[str, ...] = ()  # a pipeline's jobs have names of their own
    stopping: Outcome | None = None  # why we stop it; written before the stop is sent
    stopping_since: float | None = None
    # Set when the workload is seen to have ended or never to have existed. Only Judge changes
    # it, when the evidence shows a host's fault.
    outcome: Outcome | None = None
    ended_at: float | None = None
    detail: str = ""
    cost: float = 0
    ran: int = 0  # how many of `jobs` left evidence
    undeleted: bool = False  # its pipeline is deleted only after its ending has been written
    set_aside: bool = False  # cut short by a shortage or a host, with nothing against the image
    retried_at: float | None = None  # when its host's fault gave the case one more try

    @property
    def key(self) -> tuple[str, str]:
        return self.run_id, f"{self.prefix(self.case_id)}{self.number:05d}"

    @staticmethod
    def prefix(case_id: str) -> str:
        return f"{case_id}#"

    @property
    def is_open(self) -> bool:
        return self.outcome is None or self.undeleted

    @property
    def never_created(self) -> bool:
        """Whether every call so far was refused, so that there is nothing to look at or stop."""
        return self.request is Request.DUE and not self.lost and not self.executions

    @property
    def contends(self) -> bool:
        """Whether it may be the attempt that is judged."""
        if self.started_at is None or self.stopping or self.set_aside:
            return False
        return self.outcome in (None, Outcome.INTERRUPTED, Outcome.HOST_FAULT) or self.ran > 0

    @property
    def workload(self) -> Workload:
        return Workload(self.region, self.job, self.executions)
