"""Keeps the calls of all runs within SageMaker's rates, in each region."""

from typing import Literal

from seatrial.workflow.shared.services import Services


def wait_for_turn(
    services: Services, call: Literal["create", "stop", "describe"], region: str
) -> bool:
    """Sleeps until the call may be made. False, at once, if too many are booked before it."""
    timings, now = services.settings.timings, services.clock.now()
    gap = timings.describe_gap if call == "describe" else timings.call_gap
    if not gap:
        return True
    turn = services.store.book_slot(f"{region}#{call}", now, gap, timings.longest_turn)
    if turn is not None and turn > now:
        services.clock.sleep(turn - now)
    return turn is not None
