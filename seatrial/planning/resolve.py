"""Turns a candidate into a case for one image: its instance type, processes and price."""

import json
import shlex
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from pydantic import JsonValue

from seatrial.config.case_rules import faults
from seatrial.config.catalog import Candidate
from seatrial.config.gate import Config
from seatrial.config.instance_choice import choose_type
from seatrial.config.prices import hourly_price
from seatrial.config.rule import Rule
from seatrial.model.case import Case, Fallback, InstanceGroup
from seatrial.model.errors import UsageError
from seatrial.model.expect import Expect
from seatrial.model.image import Image
from seatrial.model.instances import accelerator_of, devices, family_of
from seatrial.model.text import clipped
from seatrial.planning.traits import ImageTraits

_DEFAULT_MAX_REGRESSION = "25%"
_LONGEST_ENTRY_POINT = 4096  # it is stored with each case, and sent as the launcher's arguments
_MAX_LABELS = 60  # with the lengths below, they take well under half of a run's row
_MAX_NAME, _MAX_VALUE = 100, 300
PACKAGES_CASE = "health/packages"


def resolve_case(
    candidate: Candidate,
    traits: ImageTraits,
    claims: Mapping[str, JsonValue],
    rule: Rule,
    config: Config,
    cpu_stands_in: bool,
) -> Case:
    types, overridden = instance_types(candidate, traits.image, rule)
    case, *others = (_on_type(candidate, each, traits, config, cpu_stands_in) for each in types)
    if others and case.instance_groups:
        raise UsageError(f"{case.id}: its InstanceGroups fix the types, so it cannot list several.")
    fallbacks = [Fallback(**each.model_dump(include=set(Fallback.model_fields))) for each in others]
    facts = {
        "claims": json.dumps(claims, sort_keys=True),
        "ignore_packages": ",".join(rule.ignore_packages),
    }
    given = {f"SEATRIAL_{name.upper()}": facts[name] for name in candidate.given if facts[name]}
    # Offline, jobs share one machine's cores, so a built-in metric's speed there proves nothing.
    default_limit = _DEFAULT_MAX_REGRESSION if candidate.built_in and not cpu_stands_in else None
    return with_max_regression(
        _started(case, traits), rule.max_regression or default_limit
    ).replace(
        environment=case.environment | given,
        fallbacks=tuple(fallbacks),
        # A built-in case proves the same on each of its types, so its verdicts outlive the list.
        fallback_types=() if candidate.built_in and not overridden else types[1:],
    )


def _started(case: Case, traits: ImageTraits) -> Case:
    """An image that claims the toolkit is started as SageMaker starts it, and fails without one."""
    fits = len(shlex.join(traits.entry_point)) <= _LONGEST_ENTRY_POINT
    if case.launcher == "seatrial" or (case.own_launcher and fits and not traits.claims_toolkit):
        return case.replace(image_entry_point=traits.entry_point if fits else ())
    return case.replace(own_launcher=None, tests_toolkit=False)


def _on_type(
    candidate: Candidate,
    instance_type: str,
    traits: ImageTraits,
    config: Config,
    cpu_stands_in: bool,
) -> Case:
    case = candidate.case
    alone = case.launcher == "process" or case.driver == "basic"
    default_processes = 1 if alone else devices(instance_type, cpu_stands_in) or 1
    case = case.replace(
        instance_type=instance_type,
        accelerator=accelerator_of(instance_type),
        processes_per_host=candidate.processes_per_host or default_processes,
        cpu_stands_in=cpu_stands_in,
        image_version=traits.image.version if compares_version(case) else None,
        version_inferred=traits.version_inferred and compares_version(case),
        other_version=traits.other_version if compares_version(case) else None,
        stand_in=case.stand_in or _stand_in(traits),
    )
    # Checked again, since a suite that came in a command was compiled on another machine.
    if fault := next(faults(case), None):
        raise UsageError(f"{case.id}: {fault.cause}")
    groups = case.instance_groups or [InstanceGroup("", instance_type, case.instance_count)]
    prices = (_price(case, each.instance_type, config) * each.instance_count for each in groups)
    return case.replace(hourly_price=sum(prices))


def _stand_in(traits: ImageTraits) -> str | None:
    """That of the framework beneath the image's own. Any other is chosen by the hosts."""
    return traits.base_framework if traits.base_framework != traits.image.framework else None


def compares_version(case: Case) -> bool:
    """Whether one of its checks uses the version that the image claims."""
    return any("{version}" in job.expect.model_dump_json() for job in case.jobs)


def instance_types(candidate: Candidate, image: Image, rule: Rule) -> tuple[tuple[str, ...], bool]:
    """The case's types for this image, and whether the rule chose them."""
    for glob, choice in rule.instance_types.items():
        if fnmatchcase(candidate.case.id, glob) and (
            types := choose_type(choice, image.accelerator)
        ):
            return types, True
    return choose_type(candidate.instance_type, image.accelerator) or (), False


def _price(case: Case, instance_type: str, config: Config) -> float:
    price = hourly_price(instance_type, config.prices)
    if price is None:
        raise UsageError(f"{case.id}: {no_price(instance_type)}")
    return price


def no_price(instance_type: str) -> str:
    return (
        f"{instance_type} has no price, so no budget could hold. Add "
        f"`prices: {{{instance_type}: <dollars an hour>}}` to the configuration."
    )


def line_of(image: Image, rule: Rule) -> str:
    """Names the releases that follow one another: same repository, rule, series and accelerator."""
    series = ".".join((image.version or "").split(".")[:2])
    traits = " ".join(filter(None, (image.framework, series, image.accelerator)))
    return f"{image.repository}:{','.join(sorted(rule.tags))} {traits}".strip()


def recorded_labels(labels: Mapping[str, str]) -> dict[str, str]:
    kept = sorted(labels)[:_MAX_LABELS]
    return {clipped(name, _MAX_NAME): clipped(labels[name], _MAX_VALUE) for name in kept}


def with_max_regression(case: Case, limit: str | None) -> Case:
    """The case with a limit on each metric that would otherwise only warn."""
    if limit is None or limit == "off":
        return case
    pipeline = case.pipeline
    if pipeline:
        executions = tuple(
            each.model_copy(update={"expect": each.expect and _limited(each.expect, limit)})
            for each in pipeline.executions
        )
        pipeline = pipeline.model_copy(update={"executions": executions})
    return case.replace(expect=_limited(case.expect, limit), pipeline=pipeline)


def _limited(expect: Expect, limit: str) -> Expect:
    warning = {
        name: metric.model_copy(update={"max_regression": limit})
        for name, metric in expect.metrics.items()
        if metric.better and not metric.max_regression
    }
    return expect.model_copy(update={"metrics": expect.metrics | warning})


def with_gpus(case: Case, types: Sequence[str], traits: ImageTraits, rule: Rule) -> Case:
    """`types` are those on which the plan's cases may compute."""
    if case.id != PACKAGES_CASE or traits.image.accelerator in ("cpu", "neuron"):
        return case
    planned = sorted({family_of(each) for each in types if accelerator_of(each) == "gpu"})
    framework = traits.base_framework
    return case.replace(
        runs_on=tuple(sorted(set(map(family_of, rule.runs_on)))),
        framework_runs_on=dict.fromkeys(planned, framework) if framework else {},
    )
