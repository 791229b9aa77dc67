"""The Case machine's task that creates workloads."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, observed
from seatrial.model.turn import Turn
from seatrial.steps.launch import launch


@observed
def handler(event: Event) -> Turn:
    return launch(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
