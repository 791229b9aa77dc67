"""Looks for pushes whose events were lost, and for retests that are due, on a schedule."""

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.retest import retest
from seatrial.workflow.sweep import sweep

from . import deployment
from .observed import Event, count, observed


@observed
def handler(_: Event) -> dict[str, list[str]]:
    try:
        run_ids = sweep(deployment.services())
    finally:  # One push that cannot be handled must not end all retests.
        retest(deployment.services())
    count(Metric.SWEPT_RUNS, len(run_ids))
    return {"run_ids": run_ids}
