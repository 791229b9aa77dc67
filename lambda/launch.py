"""The Case machine's task that creates workloads."""

from seatrial.workflow.launch import launch
from seatrial.workflow.shared.next_move import StepOutput

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> StepOutput:
    return launch(deployment.services(), event["run_id"], event["case_id"], event["turn"])
