"""On a schedule, looks for lost pushes, retests that are due, and runs that are not indexed."""

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.backfill import backfill
from seatrial.workflow.retest import retest
from seatrial.workflow.shared.batch import Batch
from seatrial.workflow.sweep import sweep

from . import deployment
from .observed import Event, count, observed


@observed
def handler(_: Event) -> dict[str, list[str]]:
    services, run_ids = deployment.services(), []
    with Batch() as batch:  # One push that cannot be handled must not end the other duties.
        with batch.item("the sweep"):
            run_ids = sweep(services)
        with batch.item("the retests"):
            retest(services)
        with batch.item("the backfill"):
            backfill(services)
    count(Metric.SWEPT_RUNS, len(run_ids))
    return {"run_ids": run_ids}
