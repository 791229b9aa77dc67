"""The Run machine's last task, which writes and announces the verdict."""

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.conclude import conclude

from . import deployment
from .observed import Event, count, observed


@observed
def handler(event: Event) -> dict[str, str]:
    verdict = conclude(deployment.services(), event["run_id"])
    count(Metric[f"RUNS_{verdict.name}"])
    return {"verdict": verdict.value}
