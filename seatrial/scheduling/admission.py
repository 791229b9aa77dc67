"""Decides whether a queued run may start."""

from collections.abc import Callable

from seatrial.domain.capacity import ANY_TYPE
from seatrial.domain.queue import QueuedRun
from seatrial.scheduling.budget import millionths


def lacking_budget(run: QueuedRun, spent: int, earmarked: int) -> str | None:
    """What the run waits for, if today's budget could not see it through."""
    budget, cost = millionths(run.daily_budget), millionths(run.cost)
    if cost > budget:  # No day would do, so it gets the best chance that there is.
        return "the other runs to end, as it can cost more than daily_budget" if earmarked else None
    if not cost or spent + earmarked + cost <= budget:
        return None
    when = "tomorrow's budget (UTC)" if spent + cost > budget else "budget that other runs hold"
    return f"{when}: it can cost ${run.cost:,.2f} of daily_budget's ${run.daily_budget:,.2f}"


def lacking_quota(run: QueuedRun, is_backed_up: Callable[[str], bool]) -> str | None:
    """What the run waits for, if one of its cases would only join a queue for quota."""
    if run.cases and is_backed_up(ANY_TYPE):
        return "the quota of all instances"
    for choices in run.type_choices:
        if all(map(is_backed_up, choices)):
            return f"the quota of {' or '.join(choices)}"
    return None
