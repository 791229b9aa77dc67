"""A request's Debugger rules. Built-in ones run with the job, in the region of their image."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seatrial.model.case import Debugger, SdkParts
from seatrial.planning.project import LoadedSuite

# A custom rule also names an instance, which would bill outside the gate's budget.
_BUILT_IN_RULE = {"RuleConfigurationName", "RuleEvaluatorImage", "RuleParameters"}
_PLAIN_HOOK = {"S3OutputPath", "CollectionConfigurations"}
_PLAIN_PROFILER = {"S3OutputPath", "ProfilingIntervalInMilliseconds", "DisableProfiler"}
_DEFAULT_INTERVAL = 500


def carried(request: Mapping[str, Any]) -> tuple[str, ...]:
    """The fields of Debugger and its profiler that the gate's job has too."""
    rules, hook = request.get("DebugRuleConfigurations"), request.get("DebugHookConfig")
    if not (rules and hook and hook.keys() <= _PLAIN_HOOK):
        return ()
    if any(rule.keys() - _BUILT_IN_RULE for rule in rules):
        return ()
    if len({rule["RuleEvaluatorImage"] for rule in rules}) > 1:
        return ()
    profiler = request.get("ProfilerConfig", {})
    profiles = (
        "S3OutputPath" in profiler
        and profiler.keys() <= _PLAIN_PROFILER
        and not profiler.get("DisableProfiler")
    )
    return ("DebugRuleConfigurations", "DebugHookConfig", *(["ProfilerConfig"] if profiles else []))


def uncarried(request: Mapping[str, Any]) -> dict[str, Any]:
    """The request without the fields that `carried` names."""
    fields = carried(request)
    return {name: value for name, value in request.items() if name not in fields}


def with_debugger(loaded: LoadedSuite, request: Mapping[str, Any], region: str) -> LoadedSuite:
    """The suite of one case, with the rules as the test's own SDK wrote them."""
    rules, interval = request["DebugRuleConfigurations"], None
    if "ProfilerConfig" in carried(request):
        interval = request["ProfilerConfig"].get(
            "ProfilingIntervalInMilliseconds", _DEFAULT_INTERVAL
        )
    parts = SdkParts(
        rules=[{k: v for k, v in rule.items() if k != "RuleEvaluatorImage"} for rule in rules],
        rule_images={region: rules[0]["RuleEvaluatorImage"]},
        collections=request["DebugHookConfig"].get("CollectionConfigurations", ()),
    )
    debugger = Debugger(profiler_interval_ms=interval)
    return replace(loaded, suite=loaded.suite.with_cases_changed(debugger=debugger, sdk=parts))
