"""Wakes a waiting case when SageMaker reports a change in one of its jobs."""

from seatrial.workflow.wake import wake

from . import deployment
from .observed import Event, observed


@observed
def handler(event: Event) -> dict[str, str | None]:
    return {"woken": wake(deployment.services(), event["detail"])}
