"""The queues for busy quotas. A case reads only their heads, however long they are.

Each case at the head keeps one region for itself, so later cases can fill gaps in the others and
cannot starve it.
"""

from collections import defaultdict
from functools import cached_property

from seatrial.domain.capacity import ANY_TYPE, Waiter
from seatrial.scheduling.capacity import CapacityView
from seatrial.scheduling.moves import Queue
from seatrial.scheduling.regions import RegionCandidate
from seatrial.scheduling.state import PlacementState, Pool


def head_length(regions: int) -> int:
    """How many of a queue's cases may ask: one for each region."""
    return regions


class QuotaQueues:
    def __init__(self, state: PlacementState, capacity: CapacityView) -> None:
        self._state, self._capacity = state, capacity
        self._others = {
            quota: [each for each in heads if (each.run_id, each.case_id) != state.case.key]
            for quota, heads in state.hints.heads.items()
        }
        order = state.case.order
        self._ahead = {
            quota: [each for each in others if each.order < order]
            for quota, others in self._others.items()
        }

    def waiting_for(self, pool: Pool) -> list[Waiter]:
        """The other cases that wait for quota which we would use in the pool."""
        queues = (self._others.get(quota, ()) for quota in (pool.instance_type, ANY_TYPE))
        return [each for queue in queues for each in queue if pool.region in each.regions]

    def may_ask(self, candidate: RegionCandidate) -> bool:
        if self._state.now >= self._state.deadline:
            return True
        if candidate.recent_shortage and self.waiting_for(candidate.pool):
            return False
        return self._blocking(candidate.pool) is None

    def is_far_back(self, quota: str) -> bool:
        return len(self._ahead.get(quota, ())) >= head_length(len(self._state.case.limits.regions))

    def place(self, candidates: list[RegionCandidate]) -> Queue | None:
        """The queues to stand in: for pools with a busy quota and no recent shortage."""
        regions: defaultdict[str, dict[str, None]] = defaultdict(dict)
        behind_own_jobs = False
        for candidate in candidates:
            pool, blocking = candidate.pool, self._blocking(candidate.pool)
            if not (quota := blocking or candidate.busy_quota):
                continue
            behind_own_jobs |= blocking is not None
            if not candidate.recent_shortage:
                regions[quota][pool.region] = None
        places = {quota: tuple(sorted(where)) for quota, where in regions.items()}
        return Queue(places, behind_own_jobs) if places or behind_own_jobs else None

    def _blocking(self, pool: Pool) -> str | None:
        """The quota that our own jobs have filled in the pool, or that an earlier case is due."""
        for quota in (Pool(pool.region, pool.instance_type), Pool(pool.region, ANY_TYPE)):
            room = self._capacity.room(quota)
            count = self._state.case.definition.instance_count
            full = room is not None and room < count and self._capacity.held(quota) > 0
            if full or quota in self._kept or self.is_far_back(quota.instance_type):
                return quota.instance_type
        return None

    @cached_property
    def _kept(self) -> set[Pool]:
        """Each case ahead keeps for itself the region where it is likeliest to fit."""
        capacity, kept = self._capacity, set[Pool]()
        for quota, ahead in self._ahead.items():
            for waiter in ahead:
                left = [p for region in waiter.regions if (p := Pool(region, quota)) not in kept]
                left.sort(key=lambda pool: (pool in capacity.busy, -(capacity.room(pool) or 0)))
                kept.update(left[:1])
        return kept
