"""An attempt reserves its worst case with its row, and settles when it is seen to have ended."""

import math
from datetime import UTC, datetime

from seatrial.model.attempt import Attempt
from seatrial.model.ports import Ledger
from seatrial.model.rows import Charge
from seatrial.model.run import CaseRun, Obstacle

_MILLIONTHS = 1_000_000


def worst_case(case: CaseRun) -> int:
    return math.ceil(case.case.max_cost * _MILLIONTHS)


def reservation(case: CaseRun, now: float, *, hedge: bool) -> list[Charge]:
    """Hedges may take only what is left once every case of the run has had a first attempt."""
    kept_back = case.first_attempts_cost if hedge else 0
    limits = {
        f"run#{case.run_id}": case.terms.budget,
        f"day#{datetime.fromtimestamp(now, UTC).date()}": case.terms.daily_budget - kept_back,
    }
    if hedge:
        limits[f"hedges#{case.run_id}"] = case.terms.budget - kept_back
    worst = worst_case(case)
    return [
        Charge(purse, worst, limit=max(round(dollars * _MILLIONTHS), 0))
        for purse, dollars in limits.items()
    ]


def settlement(attempt: Attempt, cost: float) -> list[Charge]:
    spent = round(cost * _MILLIONTHS)
    return [Charge(purse, -attempt.reserved, spent) for purse in attempt.purses]


def refusal(ledger: Ledger, case: CaseRun, charge: Charge, now: float, *, hedge: bool) -> Obstacle:
    """It lasts if the attempt would not fit even once every reservation has been released."""
    balance = ledger.balance(charge.purse)
    daily = charge.purse.startswith("day#")
    key, dollars = (
        ("daily_budget", case.terms.daily_budget) if daily else ("budget", case.terms.budget)
    )
    reason = (
        f"over {key}: an attempt can cost ${case.case.max_cost:.2f}, and of ${dollars:.2f}, "
        f"${balance.spent / _MILLIONTHS:.2f} is spent and "
        f"${balance.reserved / _MILLIONTHS:.2f} reserved"
    )
    lasting = not hedge and balance.spent + charge.reserved > (charge.limit or 0)
    return Obstacle(reason=reason, at=now, lasting=lasting)
