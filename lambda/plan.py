"""The Run machine's first task, which lists the cases."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, observed
from seatrial.steps.plan import plan


@observed
def handler(event: Event) -> dict[str, list[str]]:
    return {"case_ids": plan(deployment.gate(), event["run_id"])}
