"""The methods. For each history, they say which releases from `start` on they would fail."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from uv import find_uv_bin

from seatrial.comparison.metrics import compare_metrics
from seatrial.comparison.past import RECENT_PASSES
from seatrial.domain.case import Case
from seatrial.domain.expect import Expect, Metric
from seatrial.domain.history import PastValues
from seatrial.domain.verdict import Assessment, Verdict

Release = tuple[float, float]  # what its job measures, and what a second job would
History = list[Release]

_OTAVA = "apache-otava==0.8.0"
_OTAVA_HISTORIES = 200  # it is far slower than the others
_SPEED = Metric(regex="(.*)", better="higher", max_regression="10%")
_CASE = Case(
    id="a/b", accelerator="gpu", instance_type="ml.g5.xlarge", expect=Expect(metrics={"s": _SPEED})
)


def seatrial(histories: list[History], start: int) -> list[list[bool]]:
    return [list(_judged(history))[start:] for history in histories]


def _judged(history: History) -> Iterator[bool]:
    """As Judge does it: a suspect is measured again, and only a pass joins the past."""
    passes: list[float] = []
    for first, second in history:
        past = {"s": PastValues(values=tuple(passes[-RECENT_PASSES:]))} if passes else {}
        compared = compare_metrics(_CASE, _measuring(first), past)
        if compared.suspicion:
            compared = compare_metrics(_CASE, _measuring(second), past, {"s": first})
        failed = compared.assessment.verdict is not Verdict.PASSED
        if not failed:
            passes.append(compared.assessment.metrics["s"])
        yield failed


def _measuring(value: float) -> Assessment:
    return Assessment(verdict=Verdict.PASSED, reason="", metrics={"s": value})


def fixed_threshold(histories: list[History], start: int) -> list[list[bool]]:
    return [[h[at][0] < 0.9 * h[at - 1][0] for at in range(start, len(h))] for h in histories]


def otava(histories: list[History], start: int) -> list[list[bool]]:
    """Takes only the first histories. Its pins conflict with ours, so it runs in isolation."""
    script = Path(__file__).with_name("change_points.py")
    isolated = [find_uv_bin(), "run", "--quiet", "--isolated", "--no-project", "--with", _OTAVA]
    series = [[first for first, _ in history] for history in histories[:_OTAVA_HISTORIES]]
    printed = subprocess.check_output(
        [*isolated, script], input=json.dumps([series, start]).encode()
    )
    return list(json.loads(printed))
