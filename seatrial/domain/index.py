"""Rows by which runs are found without reading them all."""

from dataclasses import dataclass

from seatrial.domain.rows import Row

PLANS = "ids"  # the one group of plan entries


@dataclass(frozen=True, kw_only=True)
class PlanEntry(Row):
    """A plan's id as a row's name, where a query can match its start."""

    kind = "plan"

    plan_id: str

    @property
    def key(self) -> tuple[str, str]:
        return PLANS, self.plan_id


@dataclass(frozen=True, kw_only=True)
class IndexState(Row):
    """How far the sweep has indexed the runs that an earlier release stored.

    A pass goes from the newest run back to `floor`. The first pass covers every run.
    """

    kind = "index"

    complete: bool = False  # the first pass has ended
    floor: float = 0
    began_at: float = 0  # of the pass that is under way
    reached: float | None = None  # that pass has indexed the runs created after this
    repositories: tuple[str, ...] = ()  # those that the deployed gate watches

    @property
    def key(self) -> tuple[str, str]:
        return "runs", "state"
