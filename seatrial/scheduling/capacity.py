"""What the shared hints say about one case's instance type. Old hints are ignored."""

from seatrial.domain.capacity import ANY_TYPE, Hint, HintKind
from seatrial.scheduling.state import PlacementState

_GOOD_NEWS = (HintKind.SUCCESS, HintKind.QUOTA_FREED)


class CapacityView:
    def __init__(self, state: PlacementState) -> None:
        self._state = state
        case, now = state.case, state.now
        kinds = (case.definition.instance_type, ANY_TYPE)
        self.is_scarce = False  # a shortage was seen lately, somewhere
        self.is_tight = False  # a quota was busy lately, somewhere
        self.quota = case.definition.instance_type  # or ANY_TYPE, if the busy quota spans all types
        self.short: dict[str, float] = {}  # with the age of each shortage
        self.busy: set[str] = set()
        self.refusing: set[str] = set()

        hints = [hint for hint in state.hints.hints if hint.instance_type in kinds]
        self.freed_at = {
            hint.region: hint.at for hint in hints if hint.topic is HintKind.QUOTA_FREED
        }
        self._started_at = {
            hint.region: hint.at for hint in hints if hint.topic is HintKind.SUCCESS
        }
        for hint in hints:
            if hint.topic not in _GOOD_NEWS:
                self._weigh(hint)
        self.rivals = [
            waiter
            for waiter in state.hints.waiters
            if waiter.until > now
            and waiter.instance_type in kinds
            and (waiter.run_id, waiter.case_id) != case.key
        ]

    def is_wanted(self, region: str) -> bool:
        """Whether another case waits for quota that we would use there."""
        return any(region in rival.regions for rival in self.rivals)

    def _weigh(self, hint: Hint) -> None:
        timings, age = self._state.timings, self._state.now - hint.at
        unanswered = hint.at > self._started_at.get(hint.region, 0)
        case = self._state.case.definition
        # A quota that was too little for a larger request may do for ours.
        applies = hint.topic is HintKind.NOT_OFFERED or case.instance_count >= hint.instance_count
        if hint.topic is HintKind.SHORTAGE:
            self.is_scarce |= age < timings.shortage_memory
            if unanswered and age < timings.shortage_fade:
                self.short[hint.region] = age
        elif hint.topic is HintKind.ACCELERATORS_SHORT:
            self.is_scarce |= (
                case.accelerator != "cpu" and age < timings.accelerator_shortage_memory
            )
        elif hint.topic is HintKind.QUOTA_BUSY:
            if age < timings.quota_memory:
                self.is_tight = True
                if hint.instance_type == ANY_TYPE:
                    self.quota = ANY_TYPE
            if applies and age < timings.poll and hint.at > self.freed_at.get(hint.region, 0):
                self.busy.add(hint.region)
        elif unanswered and age < timings.refusal_memory and applies:
            self.refusing.add(hint.region)
