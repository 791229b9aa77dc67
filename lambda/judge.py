"""The Case machine's task that checks the evidence."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, observed
from seatrial.model.turn import Turn
from seatrial.steps.judge import judge


@observed
def handler(event: Event) -> Turn:
    return judge(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
