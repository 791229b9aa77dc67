"""Takes the registry's push events."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, logger, observed
from seatrial.steps.intake import intake


@observed
def handler(event: Event) -> dict[str, str | None]:
    detail = event["detail"]
    logger.append_keys(repository=detail.get("repository-name"), digest=detail.get("image-digest"))
    return {"run_id": intake(deployment.gate(), deployment.catalog(), detail)}
