"""An attempt counts against its region's quotas from its row until it is seen to have ended."""

from seatrial.domain.attempt import Attempt
from seatrial.domain.capacity import ANY_TYPE, quota_counter
from seatrial.domain.case import Case
from seatrial.domain.rows import Charge


def holds(case: Case, region: str, instance_type: str) -> dict[str, int]:
    own = sum(g.instance_count for g in case.instance_groups if g.instance_type == instance_type)
    return {
        quota_counter(region, instance_type): own or case.instance_count,
        quota_counter(region, ANY_TYPE): case.instance_count,
    }


def hold(attempt: Attempt) -> list[Charge]:
    return [Charge(counter, count) for counter, count in attempt.holds.items()]


def release(attempt: Attempt) -> list[Charge]:
    return [Charge(counter, -count) for counter, count in attempt.holds.items()]
