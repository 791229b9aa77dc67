"""The Run machine's first task, which lists the cases."""

from seatrial.workflow.plan import plan

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> dict[str, list[str]]:
    return {"case_ids": plan(deployment.services(), event["run_id"])}
