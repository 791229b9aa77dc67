"""The Case machine's task that checks the evidence."""

from seatrial.workflow.judge import judge
from seatrial.workflow.shared.next_move import StepOutput

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> StepOutput:
    return judge(deployment.services(), event["run_id"], event["case_id"], event["turn"])
