"""Wakes a waiting case when SageMaker reports a change in one of its jobs."""

from seatrial.workflow.wake import wake

from . import deployment
from .observed import Event, logger, observed


@observed
def handler(event: Event) -> dict[str, str | None]:
    if job := event["detail"].get("TrainingJobName"):
        logger.info("heard of %s", job)  # `seatrial selftest` looks for the name
    return {"woken": wake(deployment.services(), event["detail"])}
