"""Rows of the queue in which whole runs wait to start."""

from dataclasses import dataclass

from seatrial.domain.rows import Row

QUEUE = "runs"  # the one group of these rows
MAX_PRIORITY = 100


def queue_order(priority: int, created_at: float, run_id: str) -> str:
    """Text that sorts higher priorities first, and then older runs."""
    return f"{MAX_PRIORITY - priority:03d}#{created_at:017.6f}#{run_id}"


@dataclass(frozen=True, kw_only=True)
class QueuedRun(Row):
    """A run that has not started, with what its cases need. Cached verdicts need nothing."""

    kind = "queued"

    order: str
    run_id: str
    cost: float  # US dollars, if each case runs to its timeout
    daily_budget: float
    type_choices: tuple[tuple[str, ...], ...]  # those of each case, without repeats
    cases: int
    waits_for: str = ""  # in words, when it was last looked at

    @property
    def key(self) -> tuple[str, str]:
        return QUEUE, self.order


@dataclass(frozen=True, kw_only=True)
class LastAdmission(Row):
    """Every admission rewrites this row, so two cannot rest on the same budget."""

    kind = "admission"

    starts_at: float = 0  # when the last admitted run begins. None is admitted before that
    next_at: float = 0  # when SageMaker's create rate has room for another run

    @property
    def key(self) -> tuple[str, str]:
        return QUEUE, "last"
