"""The Case machine's task that observes and stops workloads."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, observed
from seatrial.model.turn import Turn
from seatrial.steps.watch import watch


@observed
def handler(event: Event) -> Turn:
    return watch(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
