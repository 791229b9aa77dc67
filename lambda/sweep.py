"""Looks for pushes whose events were lost, on a schedule."""

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.sweep import sweep

from . import deployment
from .observed import Event, count, observed


@observed
def handler(_: Event) -> dict[str, list[str]]:
    run_ids = sweep(deployment.services())
    count(Metric.SWEPT_RUNS, len(run_ids))
    return {"run_ids": run_ids}
