"""The Case machine's task that creates workloads."""

from seatrial.model.turn import Turn
from seatrial.steps.launch import launch

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> Turn:
    return launch(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
