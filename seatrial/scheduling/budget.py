"""An attempt reserves its worst case with its row, and releases the rest when it has ended."""

import math
from datetime import UTC, datetime

from seatrial.domain.attempt import Attempt
from seatrial.domain.rows import Balance, Charge
from seatrial.domain.run import CaseRun, Obstacle

_MILLIONTHS = 1_000_000


def millionths(dollars: float) -> int:
    return math.ceil(dollars * _MILLIONTHS)


def dollars_of(amount: int) -> float:
    return amount / _MILLIONTHS


def day_counter(now: float) -> str:
    return f"day#{datetime.fromtimestamp(now, UTC).date()}"


def reservation(case: CaseRun, worst: int, now: float, *, hedge: bool) -> list[Charge]:
    """The charges for a new attempt. A hedge must leave room for every case's first attempt."""
    kept_back = case.first_attempts_cost if hedge else 0
    limits = {
        f"run#{case.run_id}": case.limits.budget,
        day_counter(now): case.limits.daily_budget - kept_back,
    }
    if hedge:
        limits[f"hedges#{case.run_id}"] = case.limits.budget - kept_back
    return [
        Charge(counter, worst, limit=max(round(dollars * _MILLIONTHS), 0))
        for counter, dollars in limits.items()
    ]


def release_budget(attempt: Attempt, cost: float) -> list[Charge]:
    spent = round(cost * _MILLIONTHS)
    return [Charge(counter, -attempt.reserved, spent) for counter in attempt.counters]


def refusal(
    case: CaseRun, charge: Charge, balance: Balance, now: float, *, hedge: bool
) -> Obstacle:
    """Why a charge was refused. That lasts if the attempt exceeds what is left unspent."""
    daily = charge.counter.startswith("day#")
    key, dollars = (
        ("daily_budget", case.limits.daily_budget) if daily else ("budget", case.limits.budget)
    )
    reason = (
        f"over {key}: an attempt can cost ${charge.reserved / _MILLIONTHS:.2f}, "
        f"and of ${dollars:.2f}, ${balance.spent / _MILLIONTHS:.2f} is spent and "
        f"${balance.reserved / _MILLIONTHS:.2f} reserved"
    )
    lasting = not hedge and balance.spent + charge.reserved > (charge.limit or 0)
    return Obstacle(reason=reason, at=now, lasting=lasting)
