"""Finds runs by repository, or by the start of an id, in a number of calls that does not grow.

Until the sweep has indexed what an earlier release stored, the rest is found by reading it.
"""

from collections.abc import Iterator
from functools import cached_property

from seatrial.comparison.summaries import summary_of
from seatrial.domain.history import RunSummary
from seatrial.domain.index import PLANS, IndexState, PlanEntry
from seatrial.domain.ports import Store
from seatrial.domain.run import CaseRun, Run


class RunIndex:
    """For one command. It reads what it needs once, however many repositories are asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Read first: what the sweep indexes from now on is then found twice, rather than never.
        self.state = store.get(IndexState, *IndexState().key) or IndexState()
        self._walked: list[Run] = []
        self._walk = iter(()) if self.state.complete else store.recent(Run, self.state.reached)

    @cached_property
    def going_on(self) -> list[Run]:
        return [run for run in self._store.open_rows(Run) if run.verdict is None]

    def plan_ids(self, prefix: str) -> list[str]:
        found = {entry.plan_id for entry in self._store.rows(PlanEntry, PLANS, prefix)}
        found |= {run.plan_id for run in self.unindexed() if run.plan_id.startswith(prefix)}
        return sorted(found)

    def run_ids(self, repository: str, limit: int) -> list[str]:
        """The repository's latest runs, ended or not, newest first."""
        created = {r.id: r.created_at for r in self.going_on if r.image.repository == repository}
        created |= {run_id: each.created_at for run_id, each in self._ended(repository, limit)}
        return sorted(created, key=lambda run_id: (created[run_id], run_id), reverse=True)[:limit]

    def summaries(self, repository: str, limit: int) -> list[RunSummary]:
        """The repository's latest runs that have ended, newest first."""
        return [
            summary_of(each, self._store.rows(CaseRun, run_id)) if isinstance(each, Run) else each
            for run_id, each in self._ended(repository, limit)
        ]

    def unindexed(self) -> Iterator[Run]:
        """The runs that may have no index rows, newest first."""
        yield from self._walked
        for run in self._walk:
            self._walked.append(run)
            yield run

    def _ended(self, repository: str, limit: int) -> list[tuple[str, Run | RunSummary]]:
        indexed = self._store.last_rows(RunSummary, repository, limit)
        found: dict[str, Run | RunSummary] = {each.run_id: each for each in indexed}
        oldest, walked = indexed[-1].created_at if len(indexed) == limit else 0, 0
        for run in self.unindexed():
            if run.created_at < oldest or walked == limit:
                break
            if run.verdict and run.image.repository == repository:
                found.setdefault(run.id, run)
                walked += 1
        return sorted(found.items(), key=lambda e: (e[1].created_at, e[0]), reverse=True)[:limit]
