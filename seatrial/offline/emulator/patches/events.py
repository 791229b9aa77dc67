"""Events from AWS's services, forwarding between regions, and timeouts that are expressions."""

import json
from typing import Any

from ministack.services import eventbridge, stepfunctions

from . import Json, in_region


def raise_event(region: str, source: str, kind: str, detail: Json) -> None:
    entries = {"Entries": [{"Source": source, "DetailType": kind, "Detail": json.dumps(detail)}]}
    in_region(region, lambda: eventbridge._put_events(entries, allow_aws_source=True))


def forward_between_regions() -> None:
    dispatch = eventbridge._dispatch_to_event_bus

    def dispatch_there(bus: Any, *arguments: object) -> None:
        in_region(bus.region, lambda: dispatch(bus, *arguments))

    eventbridge._dispatch_to_event_bus = dispatch_there


def evaluate_timeouts() -> None:
    execute = stepfunctions._execute_task

    def execute_in_time(state: Json, given: object, execution: Json, context: Json) -> object:
        if isinstance(state.get("TimeoutSeconds"), str):
            seconds = stepfunctions._jsonata_state_field(
                state, "TimeoutSeconds", "number", given, context
            )
            state = {**state, "TimeoutSeconds": seconds}
        return execute(state, given, execution, context)

    stepfunctions._execute_task = execute_in_time
