"""The Case machine's task that observes and stops workloads."""

from seatrial.workflow.shared.next_move import StepOutput
from seatrial.workflow.watch import watch

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> StepOutput:
    return watch(deployment.services(), event["run_id"], event["case_id"], event["turn"])
