"""The Run machine's first task, which lists the cases."""

from seatrial.steps.plan import plan

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> dict[str, list[str]]:
    return {"case_ids": plan(deployment.gate(), event["run_id"])}
