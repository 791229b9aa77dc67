"""What the shared hints say about one case's instance types. Old hints are ignored."""

from collections import defaultdict

from seatrial.domain.capacity import ANY_TYPE, Hint, HintKind, quota_counter
from seatrial.scheduling.start_times import start_within
from seatrial.scheduling.state import PlacementState, Pool

# A wait shows a shortage only if it was this much longer than a healthy start is now known to be.
_CLEARLY_LONGER = 1.3


class CapacityView:
    def __init__(self, state: PlacementState) -> None:
        self._state = state
        self.is_scarce = False  # a shortage was seen lately, somewhere
        self.is_tight = False  # a quota was busy lately, somewhere
        self.types_compete = False  # and that quota spans all types
        self.short: dict[Pool, float] = {}  # with the age of each shortage
        self.refusing: set[Pool] = set()
        # In these two, a pool's type may be ANY_TYPE.
        self.busy: set[Pool] = set()  # it refused a request, and no job of ours has ended since
        self._limits: dict[Pool, int] = {}

        self.freed_at: dict[str, float] = {}
        self._successes: defaultdict[str, dict[str, Hint]] = defaultdict(dict)
        setbacks = []
        for hint in state.hints.hints:
            if hint.topic is HintKind.QUOTA_FREED:
                self.freed_at[hint.region] = hint.at
            elif hint.topic is HintKind.SUCCESS:
                self._successes[hint.instance_type][hint.region] = hint
            else:
                setbacks.append(hint)
        for hint in setbacks:
            self._weigh(hint)

    def start_within(self, pool: Pool) -> float:
        by_region = self._successes[pool.instance_type]
        here = by_region[pool.region].start_times if pool.region in by_region else ()
        anywhere = [each for hint in by_region.values() for each in hint.start_times]
        return start_within(pool.instance_type, here, anywhere, self._state.timings)

    def held(self, quota: Pool) -> int:
        """How many instances of a quota the gate's own jobs hold."""
        return self._state.hints.held.get(quota_counter(*quota), 0)

    def room(self, quota: Pool) -> int | None:
        """What the gate's own jobs leave of a quota, if its size is known."""
        return self._limits[quota] - self.held(quota) if quota in self._limits else None

    def _weigh(self, hint: Hint) -> None:
        timings, age = self._state.timings, self._state.now - hint.at
        case, pool = self._state.case.definition, Pool(hint.region, hint.instance_type)
        success = self._successes[hint.instance_type].get(hint.region)
        unanswered = success is None or hint.at > success.at
        # A quota that was too little for a larger request may do for ours.
        applies = hint.topic is HintKind.NOT_OFFERED or case.instance_count >= hint.instance_count
        if hint.topic is HintKind.ACCELERATORS_SHORT:
            recent = case.accelerator != "cpu" and age < timings.accelerator_shortage_memory
            self.is_scarce |= recent and self._was_long(hint, _CLEARLY_LONGER)
        elif hint.topic in (HintKind.SHORTAGE, HintKind.OVERDUE):
            if hint.topic is HintKind.SHORTAGE and age < timings.shortage_memory:
                self.is_scarce |= self._was_long(hint, _CLEARLY_LONGER)
            if unanswered and age < timings.shortage_fade and self._was_long(hint, 1):
                self.short[pool] = min(age, self.short.get(pool, age))
        elif hint.topic is HintKind.QUOTA_BUSY:
            self.is_tight |= age < timings.quota_memory
            self.types_compete |= age < timings.quota_memory and hint.instance_type == ANY_TYPE
            if hint.limit is not None and age < timings.quota_trust:
                self._limits[pool] = hint.limit
            if (
                applies
                and age < timings.quota_retry
                and hint.at > self.freed_at.get(hint.region, 0)
            ):
                self.busy.add(pool)
        elif unanswered and age < timings.refusal_memory and applies:
            self.refusing.add(pool)

    def _was_long(self, hint: Hint, factor: float) -> bool:
        if hint.waited is None:
            return True
        own_type = self._state.case.definition.instance_type
        pool = Pool(hint.region, own_type if hint.instance_type == ANY_TYPE else hint.instance_type)
        return hint.waited >= factor * self.start_within(pool)
