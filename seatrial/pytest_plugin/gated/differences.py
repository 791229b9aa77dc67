"""Where the job that runs differs from the request. Neither may pass or fail a test unseen."""

import re
from collections.abc import Mapping
from typing import Any

from seatrial.pytest_plugin.translation import debugger
from seatrial.pytest_plugin.translation.settings import LEFT_OUT, left_out

# SDK v2 asks for Debugger's hook and the profiler by itself.
_NEVER_SHOWN = (
    *(path for path in LEFT_OUT if "." not in path),
    "DebugHookConfig",
    "DebugRuleEvaluationStatuses",
    "ProfilerRuleConfigurations",
    "ProfilerRuleEvaluationStatuses",
    "RemoteDebugConfig",
)
# A field of the request, the words of a failure that is about it, and what differs.
_UNASKED = (
    ("DebugHookConfig", r"(?i)debug_?(hook|rule)|debugger", "the job ran without Debugger"),
    ("ProfilerConfig", r"(?i)(?<!disable_)profil(er|ing)", "the job ran without the profiler"),
    ("RoleArn", r"RoleArn['\"]|\.role_arn\b", "the job ran as the gate's role"),
    (
        "AlgorithmSpecification",
        r"TrainingImage['\"]|specification\.training_image\b",
        "the job ran the image under test",
    ),
)


def as_it_ran(
    description: Mapping[str, Any], request: Mapping[str, Any], image: str | None
) -> dict[str, Any]:
    """The description without what the gate leaves out. `image` replaced the test's own."""
    kept = debugger.carried(request)
    shown = {k: v for k, v in description.items() if k in kept or k not in _NEVER_SHOWN}
    if "ProfilerConfig" in shown and "ProfilerConfig" not in kept:
        shown |= {"ProfilerConfig": {"DisableProfiler": True}, "ProfilingStatus": "Disabled"}
    resources = shown["ResourceConfig"] = dict(shown["ResourceConfig"])
    resources.pop("KeepAlivePeriodInSeconds", None)
    if "InstancePreferences" in resources:
        resources["InstancePreferences"] = resources["InstancePreferences"][:1]
    if image:
        shown["AlgorithmSpecification"] = shown["AlgorithmSpecification"] | {"TrainingImage": image}
    return shown


def difference_behind(request: Mapping[str, Any], failure: str) -> str:
    """What may have failed a test whose job completed. `failure` is its error and its lines."""
    request = debugger.uncarried(request)
    named = (
        why for field, words, why in _UNASKED if field in request and re.search(words, failure)
    )
    return next(left_out(request), "") or next(named, "")
