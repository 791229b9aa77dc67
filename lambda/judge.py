"""The Case machine's task that checks the evidence."""

from seatrial.model.turn import Turn
from seatrial.steps.judge import judge

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> Turn:
    return judge(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
