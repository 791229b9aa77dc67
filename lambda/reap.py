"""Stops what an execution left behind: when one ends badly, and on a schedule."""

import json

from seatrial.aws.lambda_environment import Metric
from seatrial.workflow.reap import reap, reap_execution

from . import deployment
from .observed import Event, count, ids_in, logger, observed


@observed
def handler(event: Event) -> dict[str, int]:
    detail = event.get("detail") or {}
    ids = ids_in(json.loads(detail.get("input") or "{}"))
    if "run_id" in ids:
        logger.append_keys(**ids)
        services = deployment.services()
        stopped = reap_execution(services, ids["run_id"], ids.get("case_id"), detail["status"])
    else:
        stopped = reap(deployment.services())
    count(Metric.REAPED_WORKLOADS, stopped)
    return {"stopped": stopped}
