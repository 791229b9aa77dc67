"""A job's final metrics: the last value that each of its MetricDefinitions found in its log."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import regex

_SECONDS_FOR_A_LINE = 1


class Metrics:
    def __init__(self, request: Mapping[str, Any]) -> None:
        self._definitions = request["AlgorithmSpecification"].get("MetricDefinitions", ())
        self._last: dict[str, dict[str, Any]] = {}

    @property
    def final(self) -> list[dict[str, Any]]:
        return [self._last[e["Name"]] for e in self._definitions if e["Name"] in self._last]

    def read(self, line: str) -> None:
        for definition in self._definitions:
            # Whatever gives no number is no data point.
            with suppress(regex.error, TimeoutError, IndexError, TypeError, ValueError):
                found = regex.search(definition["Regex"], line, timeout=_SECONDS_FOR_A_LINE)
                if found and math.isfinite(value := float(found[1])):
                    name, now = definition["Name"], datetime.now(UTC)
                    self._last[name] = {"MetricName": name, "Value": value, "Timestamp": now}
