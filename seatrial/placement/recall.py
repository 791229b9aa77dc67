"""What the shared memory says about one case's instance type. Every hint fades."""

from seatrial.model.memory import ANY_TYPE, Topic
from seatrial.placement.situation import Situation

_LASTING = (Topic.NOT_OFFERED, Topic.QUOTA_TOO_SMALL)


class Recall:
    def __init__(self, situation: Situation) -> None:
        case, now, timings = situation.case, situation.now, situation.timings
        instance_type = case.case.instance_type
        self.is_scarce = False  # a shortage was seen lately, somewhere
        self.is_tight = False  # a quota was busy lately, somewhere
        self.quota = instance_type  # or ANY_TYPE, if the busy quota spans all types
        self.short: set[str] = set()
        self.busy: set[str] = set()
        self.refusing: set[str] = set()

        hints = [h for h in situation.memory.hints if h.instance_type in (instance_type, ANY_TYPE)]
        successes = {hint.region: hint.at for hint in hints if hint.topic is Topic.SUCCESS}
        for hint in hints:
            age = now - hint.at
            unanswered = hint.at > successes.get(hint.region, 0)
            if hint.topic is Topic.SHORTAGE:
                self.is_scarce |= age < timings.shortage_memory
                if unanswered and age < timings.shortage_fade:
                    self.short.add(hint.region)
            elif hint.topic is Topic.QUOTA_BUSY and age < timings.quota_memory:
                self.is_tight = True
                if hint.instance_type == ANY_TYPE:
                    self.quota = ANY_TYPE
                if age < timings.poll:
                    self.busy.add(hint.region)
            elif hint.topic in _LASTING and unanswered and age < timings.refusal_memory:
                fits = case.case.instance_count < hint.instance_count
                if hint.topic is Topic.NOT_OFFERED or not fits:
                    self.refusing.add(hint.region)

        self.rivals = [
            waiter
            for waiter in situation.memory.waiters
            if waiter.until > now
            and waiter.instance_type in (instance_type, ANY_TYPE)
            and (waiter.run_id, waiter.case_id) != case.key
        ]

    def is_wanted(self, region: str) -> bool:
        """Whether a case with no request out waits for quota that we would use there."""
        return any(region in rival.regions for rival in self.rivals)
