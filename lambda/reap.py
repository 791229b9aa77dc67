"""Stops what an execution left behind: when one ends badly, and on a schedule."""

import json

from seatrial.handlers import deployment
from seatrial.handlers.observed import Event, count, identify, observed
from seatrial.model.environment import Metric
from seatrial.steps.reap import reap, reap_execution


@observed
def handler(event: Event) -> dict[str, int]:
    detail = event.get("detail") or {}
    ids = _ids(detail)
    if "run_id" in ids:
        identify(ids)
        gate = deployment.gate()
        stopped = reap_execution(gate, ids["run_id"], ids.get("case_id"), detail["status"])
    else:
        stopped = reap(deployment.gate())
    count(Metric.REAPED_WORKLOADS, stopped)
    return {"stopped": stopped}


def _ids(execution: Event) -> Event:
    """An execution that somebody started by hand may have any input, or none."""
    ids = json.loads(execution.get("input") or "{}")
    return ids if isinstance(ids, dict) else {}
