"""Starts a run when ECR reports a push."""

from seatrial.workflow.intake import intake

from . import deployment
from .observed import Event, logger, observed


@observed
def handler(event: Event) -> dict[str, str | None]:
    detail = event["detail"]
    logger.append_keys(repository=detail.get("repository-name"), digest=detail.get("image-digest"))
    return {"run_id": intake(deployment.services(), detail)}
