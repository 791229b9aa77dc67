"""Looks for pushes whose events were lost, on a schedule."""

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, count, observed
from seatrial.model.environment import Metric
from seatrial.steps.sweep import sweep


@observed
def handler(_: Event) -> dict[str, list[str]]:
    run_ids = sweep(deployment.gate(), deployment.catalog())
    count(Metric.SWEPT_RUNS, len(run_ids))
    return {"run_ids": run_ids}
