"""Makes the plan for an image: its rule, its traits, its cases, and why not the others."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from string import Formatter

from seatrial.config.catalog import Candidate, Catalog, Suite
from seatrial.config.gate import Config
from seatrial.config.rule import DEFAULT_SUITE, Rule
from seatrial.config.suite import When
from seatrial.model.case import Case
from seatrial.model.errors import UsageError
from seatrial.model.fields import did_you_mean
from seatrial.model.image import ACCELERATOR_NAMES, TAG, Image, ImageRecord, framework_name
from seatrial.model.instances import platform_of
from seatrial.model.plan import MAX_CASES_IN_A_RUN, NotSelected, Plan
from seatrial.planning.applicability import (
    HEALTH_SUITE,
    Mismatch,
    doubt_about,
    how_to_set,
    mismatches,
    named_by,
    waiting,
    with_prerequisites,
)
from seatrial.planning.claims import read_claims
from seatrial.planning.resolve import (
    compares_version,
    instance_types,
    line_of,
    recorded_labels,
    resolve_case,
    with_gpus,
)
from seatrial.planning.traits import ImageTraits, read_traits

DEFAULT_SUITES = {
    HEALTH_SUITE: When(),
    "neuron": When(framework=("pytorch",), accelerator=("neuron",)),
    "contract": When(framework=("pytorch",), accelerator=("gpu", "cpu")),
    "torch": When(framework=("pytorch",), accelerator=("gpu", "cpu")),
    "performance": When(framework=("pytorch",)),
    "tensorflow": When(framework=("tensorflow",)),
    "xgboost": When(framework=("xgboost",)),
    "chainer": When(framework=("chainer",)),
    "jax": When(framework=("jax",)),
}


def plan_for(
    catalog: Catalog,
    record: ImageRecord,
    tag: str | None,
    *,
    only: Sequence[str] = (),
    suite: Suite | None = None,
    cpu_stands_in: bool = False,
) -> Plan | None:
    """None if the repository is not configured, or none of its rules takes the tag.

    Without a tag, the first rule that takes any of the digest's tags applies. `suite` replaces the
    rule's suites.
    """
    config = catalog.config
    matched = match_rule(config.repositories.get(record.repository, ()), tag, record.tags)
    if not matched:
        return None
    rule, tag = matched
    candidates = suite.candidates if suite else _candidates(catalog, rule)
    conditions = (when for each in candidates for when in (*each.when, *each.when_any))
    frameworks = {name for when in conditions for name in when.framework}
    traits = read_traits(record, tag, rule.traits, frameworks)
    selected, not_selected, doubts = _select(candidates, traits, tag, only)
    if len(selected) > MAX_CASES_IN_A_RUN:
        raise UsageError(
            f"the plan has {len(selected)} cases, and a run takes at most {MAX_CASES_IN_A_RUN}. "
            "Name fewer suites in the rule, or narrow them with `when`."
        )
    claims = read_claims(record, tag, traits)
    cases = [resolve_case(each, traits, claims, rule, config, cpu_stands_in) for each in selected]
    # Of the whole plan, so that `--case` changes no definition.
    types = [
        instance_type
        for each in candidates
        if not each.case.only_rents and not mismatches(each, traits, tag)
        for instance_type in instance_types(each, traits.image, rule)[0]
    ]
    cases = [with_gpus(case, types, traits, rule) for case in cases]
    plan = Plan(
        image=traits.image,
        limits=catalog.limits,
        not_selected=tuple(not_selected),
        partial=bool(only or suite),
        accelerators=traits.accelerators,
        priority=rule.priority,
        supersede=rule.supersede and not (only or suite),
        line=line_of(traits.image, rule),
        baseline=rule.baseline,
        size=record.size,
        labels=recorded_labels(record.labels),
    )
    why_empty = _wrong_platform(record, cases) if cases else _why_empty(traits.image, doubts)
    if why_empty:
        return plan.model_copy(update={"why_empty": why_empty})

    why_undecided = _why_undecided(selected, not_selected, doubts, traits)
    promote_to, why_not_promoted = (None, "") if plan.partial else _promotion(rule, traits, cases)
    warnings = [
        *traits.warnings,
        *(() if plan.partial else _training_warnings(rule, traits, cases)),
        *(warning for candidate in selected for warning in candidate.warnings),
        *(warning for case in cases for warning in _case_warnings(case, traits.image, config)),
        *_budget_warnings(cases, config),
        *filter(None, [why_undecided, why_not_promoted]),
    ]
    return plan.model_copy(
        update={
            "cases": waiting(cases, selected, health_first=rule.health_first),
            "promote_to": None if why_undecided else promote_to,
            "why_undecided": why_undecided,
            "warnings": tuple(warnings),
        }
    )


def _select(
    candidates: Sequence[Candidate], traits: ImageTraits, tag: str | None, only: Sequence[str]
) -> tuple[list[Candidate], list[NotSelected], list[Mismatch]]:
    """The cases that apply, those that do not, and the doubts that kept any out."""
    case_ids = [candidate.case.id for candidate in candidates]
    _check_globs(only, case_ids)
    wanted = with_prerequisites((i for i in case_ids if not only or named_by(i, only)), candidates)
    selected, not_selected, doubts = [], [], []
    for candidate, case_id in zip(candidates, case_ids, strict=True):
        if case_id not in wanted:
            not_selected.append(NotSelected(id=case_id, reason="not named by --case"))
        elif found := mismatches(candidate, traits, tag):
            trait, reason, doubt = found[0]
            undecided, other = bool(doubt), trait == "framework" and not doubt
            not_selected.append(
                NotSelected(id=case_id, reason=reason, undecided=undecided, other_framework=other)
            )
            doubts += found if undecided else []
        else:
            selected.append(candidate)
    return selected, not_selected, doubts


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def match_rule(
    rules: Sequence[Rule], tag: str | None, tags: Sequence[str]
) -> tuple[Rule, str | None] | None:
    for rule in rules:
        taken = [each for each in ([tag] if tag else sorted(tags)) if _matches(each, rule.tags)]
        if taken or "*" in rule.tags:
            # Of a digest's tags the longest tells most, so that `latest` does not speak for it.
            return rule, max(taken, key=len, default=None)
    return None


def _candidates(catalog: Catalog, rule: Rule) -> list[Candidate]:
    """A case that the rule names is not held to what the default suites ask of an image."""
    by_id = {candidate.case.id: candidate for candidate in catalog.candidates()}
    named = {each: by_id[each] for each in rule.suites or () if each != DEFAULT_SUITE}
    defaults = {
        candidate.case.id: candidate.model_copy(update={"when": (when, *candidate.when)})
        for name, when in DEFAULT_SUITES.items()
        if rule.has_default_suites and name in catalog.suites
        for candidate in catalog.suites[name].candidates
    }
    return list((defaults | named).values())


def _check_globs(globs: Sequence[str], case_ids: Sequence[str]) -> None:
    for glob in globs:
        if not any(named_by(case_id, [glob]) for case_id in case_ids):
            suites = ", ".join(dict.fromkeys(case_id.partition("/")[0] for case_id in case_ids))
            raise UsageError(
                f'--case "{glob}" matches no case of this image\'s suites ({suites}).'
                + (did_you_mean(glob, case_ids) or " Other suites must be added to its rule.")
            )


def _why_empty(image: Image, doubts: Sequence[Mismatch]) -> str:
    if doubts:
        return f"no case fits: {how_to_set(doubts)}"
    traits = " ".join(filter(None, (image.framework, image.version, image.accelerator)))
    return f"no case fits this {traits or 'unknown'} image. Add a suite that does to its rule."


def _wrong_platform(record: ImageRecord, cases: Sequence[Case]) -> str:
    for instance_type in (each for case in cases for each in case.instance_types):
        if record.platforms and platform_of(instance_type) not in record.platforms:
            return (
                f"the image is built only for {' and '.join(record.platforms)}, and "
                f"{instance_type} runs {platform_of(instance_type)}. No job was started. "
                f"Build it with --platform {platform_of(instance_type)}."
            )
    return ""


def _why_undecided(
    selected: Sequence[Candidate],
    not_selected: Sequence[NotSelected],
    doubts: Sequence[Mismatch],
    traits: ImageTraits,
) -> str:
    if undecided := [each.id for each in not_selected if each.undecided]:
        others = f" and {len(undecided) - 1} more" if undecided[1:] else ""
        return f"the plan cannot pass, as {undecided[0]}{others} might apply: {how_to_set(doubts)}"
    # With no version there is no claim to check. With two, one of them is wrong.
    checking = [each for each in selected if "claims" in each.given or compares_version(each.case)]
    if checking and "version" in traits.doubts:
        remedy = how_to_set([Mismatch("version", "", doubt_about("version", traits))])
        return f"the plan cannot pass, as {checking[0].case.id} checks the version: {remedy}"
    return ""


def _training_warnings(rule: Rule, traits: ImageTraits, cases: Sequence[Case]) -> Iterable[str]:
    framework = traits.base_framework
    if framework is None or rule.has_default_suites:
        return
    if not any(case.trains in (framework, traits.image.framework) for case in cases):
        yield (
            f"none of the rule's suites is known to train {framework_name(framework)}. Add "
            f"`{DEFAULT_SUITE}` to its `suites`, or `trains: {framework}` to a case that does."
        )


def _case_warnings(case: Case, image: Image, config: Config) -> Iterable[str]:
    if any(job.expect.checks_only_status for job in case.jobs):
        yield f"{case.id} checks nothing but its status. Give it `files` or `logs` to expect."
    if case.accelerator != "cpu" and image.accelerator not in (None, case.accelerator):
        yield f"{case.id} runs a {image.accelerator} image on {case.instance_type}."
    reasons = [case.unfit(region) for region in config.regions]
    if all(reasons):
        yield f"{case.id} can run in none of the configured regions: {reasons[0]}."


def _budget_warnings(cases: Sequence[Case], config: Config) -> Iterable[str]:
    limit, key = min((config.budget, "budget"), (config.daily_budget, "daily_budget"))
    too_expensive = [case for case in cases if case.max_cost > limit]
    for case in too_expensive:
        yield (
            f"{case.id} can cost ${case.max_cost:,.2f}, more than the {key} of ${limit:,.2f}, so "
            f"it will not start. Raise `{key}` or shorten its timeout."
        )
    if not too_expensive and (total := sum(case.max_cost for case in cases)) > limit:
        yield (
            f"the cases can cost ${total:,.2f}, more than the {key} of ${limit:,.2f}, so some "
            "will wait for others to end, and may not run."
        )


def _promotion(rule: Rule, traits: ImageTraits, cases: Sequence[Case]) -> tuple[str | None, str]:
    """The tag to give, or the warning that says why there is none."""
    if not rule.promote:
        return None, ""
    untested = set(traits.accelerators).difference(*(case.tested_accelerators for case in cases))
    if untested and not rule.promote_without_accelerator:
        return None, (
            f"no promotion: the image claims {ACCELERATOR_NAMES[min(untested)]}, and no case "
            "computes on one. Add such a case, or set `promote_without_accelerator: true` in the "
            "rule."
        )
    values = traits.image.model_dump() | {"tag": next(iter(traits.image.tags), None)}
    for _, field, _, _ in Formatter().parse(rule.promote):
        if field and not values[field]:
            return None, f'no promotion: "{rule.promote}" needs the {field}, which is unknown.'
    promoted = rule.promote.format_map(values)
    if not re.fullmatch(TAG, promoted):
        return None, f'no promotion: "{promoted}" is not a valid tag.'
    return promoted, ""
