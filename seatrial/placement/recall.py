"""What the shared memory says about one case's instance type. Every hint fades."""

from seatrial.model.memory import ANY_TYPE, Hint, Topic
from seatrial.placement.situation import Situation

_GOOD_NEWS = (Topic.SUCCESS, Topic.QUOTA_FREED)


class Recall:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        case, now = situation.case, situation.now
        kinds = (case.case.instance_type, ANY_TYPE)
        self.is_scarce = False  # a shortage was seen lately, somewhere
        self.is_tight = False  # a quota was busy lately, somewhere
        self.quota = case.case.instance_type  # or ANY_TYPE, if the busy quota spans all types
        self.short: dict[str, float] = {}  # with the age of each shortage
        self.busy: set[str] = set()
        self.refusing: set[str] = set()

        hints = [hint for hint in situation.memory.hints if hint.instance_type in kinds]
        self.freed_at = {hint.region: hint.at for hint in hints if hint.topic is Topic.QUOTA_FREED}
        self._started_at = {hint.region: hint.at for hint in hints if hint.topic is Topic.SUCCESS}
        for hint in hints:
            if hint.topic not in _GOOD_NEWS:
                self._weigh(hint)
        self.rivals = [
            waiter
            for waiter in situation.memory.waiters
            if waiter.until > now
            and waiter.instance_type in kinds
            and (waiter.run_id, waiter.case_id) != case.key
        ]

    def is_wanted(self, region: str) -> bool:
        """Whether another case waits for quota that we would use there."""
        return any(region in rival.regions for rival in self.rivals)

    def _weigh(self, hint: Hint) -> None:
        timings, age = self._situation.timings, self._situation.now - hint.at
        unanswered = hint.at > self._started_at.get(hint.region, 0)
        case = self._situation.case.case
        # A quota that was too little for a larger request may do for ours.
        applies = hint.topic is Topic.NOT_OFFERED or case.instance_count >= hint.instance_count
        if hint.topic is Topic.SHORTAGE:
            self.is_scarce |= age < timings.shortage_memory
            if unanswered and age < timings.shortage_fade:
                self.short[hint.region] = age
        elif hint.topic is Topic.ACCELERATORS_SHORT:
            self.is_scarce |= case.accelerator != "cpu" and age < timings.kindred_memory
        elif hint.topic is Topic.QUOTA_BUSY:
            if age < timings.quota_memory:
                self.is_tight = True
                if hint.instance_type == ANY_TYPE:
                    self.quota = ANY_TYPE
            if applies and age < timings.poll and hint.at > self.freed_at.get(hint.region, 0):
                self.busy.add(hint.region)
        elif unanswered and age < timings.refusal_memory and applies:
            self.refusing.add(hint.region)
