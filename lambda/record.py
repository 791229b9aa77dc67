"""The Case machine's last task, which writes the verdict."""

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.record import record

from . import deployment
from .observed import Event, count, logger, observed


@observed
def handler(event: Event) -> dict[str, str]:
    error = event.get("error") or None
    verdict = record(deployment.services(), event["run_id"], event["case_id"], error)
    if error:  # a step that timed out or ran out of memory could not count itself
        logger.error("the case ended on an error: %s", error)
        count(Metric.STEP_FAILURES)
    count(Metric[f"CASES_{verdict.name}"])
    return {"verdict": verdict.value}
