"""The Case machine's task that observes and stops workloads."""

from seatrial.model.turn import Turn
from seatrial.steps.watch import watch

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> Turn:
    return watch(deployment.gate(), event["run_id"], event["case_id"], event["turn"])
