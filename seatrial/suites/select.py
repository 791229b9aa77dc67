"""Makes the plan for an image: its rule, its traits, its cases, and why not the others."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from string import Formatter

from seatrial.model.case import MAX_CASES_IN_A_RUN, Case, NotSelected, Plan
from seatrial.model.catalog import Candidate, Catalog, Suite
from seatrial.model.config import Config, Rule, choose_type
from seatrial.model.errors import UsageError
from seatrial.model.fields import did_you_mean
from seatrial.model.image import TAG, Image, ImageRecord
from seatrial.model.suite import When, version_range
from seatrial.suites.settle import settle
from seatrial.suites.traits import LABEL_PREFIX, read_traits

DEFAULT_SUITES = {
    "neuron": When(framework=("pytorch",), accelerator=("neuron",)),
    "contract": When(framework=("pytorch",), accelerator=("gpu", "cpu")),
    "torch": When(framework=("pytorch",), accelerator=("gpu", "cpu")),
    "tensorflow": When(framework=("tensorflow",)),
    "xgboost": When(framework=("xgboost",)),
    "chainer": When(framework=("chainer",)),
}
_UNKNOWN = re.compile(r"the image's (\w+) is unknown")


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
    matched = _match_rule(config.repositories.get(record.repository, ()), tag, record.tags)
    if not matched:
        return None
    rule, tag = matched
    image = read_traits(record, tag, rule.traits)
    candidates = suite.candidates if suite else _candidates(catalog, rule)
    _check_globs(only, [candidate.case.id for candidate in candidates])
    cases, not_selected, warnings = [], [], []
    for candidate in candidates:
        if reason := _why_not(candidate, image, tag, only):
            not_selected.append(NotSelected(id=candidate.case.id, reason=reason))
            continue
        case = settle(candidate, image, rule, config, cpu_stands_in)
        cases.append(case)
        warnings += [*candidate.warnings, *_case_warnings(case, image, config)]
    if len(cases) > MAX_CASES_IN_A_RUN:
        raise UsageError(
            f"the plan has {len(cases)} cases, and a run takes at most {MAX_CASES_IN_A_RUN}. "
            "Name fewer suites in the rule, or narrow them with `when`."
        )
    partial = bool(only or suite)
    promote_to, why_not_promoted = (None, []) if partial else _promotion(rule, image, tag)
    remedy = _unknown_traits(not_selected)
    return Plan(
        image=image,
        terms=catalog.terms,
        cases=tuple(cases),
        not_selected=tuple(not_selected),
        partial=partial,
        promote_to=promote_to,
        why_empty="" if cases else _why_empty(image, rule, remedy),
        warnings=(
            *warnings,
            *_budget_warnings(cases, config),
            *([f"some cases were not selected: {remedy}"] if cases and remedy else []),
            *why_not_promoted,
        ),
    )


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _match_rule(
    rules: Sequence[Rule], tag: str | None, tags: Sequence[str]
) -> tuple[Rule, str | None] | None:
    for rule in rules:
        taken = [each for each in ([tag] if tag else sorted(tags)) if _matches(each, rule.tags)]
        if taken or "*" in rule.tags:
            # Of a digest's tags the longest tells most, so that `latest` does not speak for it.
            return rule, max(taken, key=len, default=None)
    return None


def _candidates(catalog: Catalog, rule: Rule) -> list[Candidate]:
    if rule.suites is not None:
        by_id = {candidate.case.id: candidate for candidate in catalog.candidates()}
        return [by_id[case_id] for case_id in rule.suites]
    return [
        candidate.model_copy(update={"when": (when, *candidate.when)})
        for name, when in DEFAULT_SUITES.items()
        if name in catalog.suites
        for candidate in catalog.suites[name].candidates
    ]


def _named_by(case_id: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(case_id, glob) or case_id.startswith(f"{glob}/") for glob in globs)


def _check_globs(globs: Sequence[str], case_ids: Sequence[str]) -> None:
    for glob in globs:
        if not any(_named_by(case_id, [glob]) for case_id in case_ids):
            suites = ", ".join(dict.fromkeys(case_id.partition("/")[0] for case_id in case_ids))
            raise UsageError(
                f'--case "{glob}" matches no case of this image\'s suites ({suites}).'
                + (did_you_mean(glob, case_ids) or " Other suites must be added to its rule.")
            )


def _why_not(candidate: Candidate, image: Image, tag: str | None, only: Sequence[str]) -> str:
    if only and not _named_by(candidate.case.id, only):
        return "not named by --case"
    reasons = [reason for when in candidate.when for reason in _misfits(when, image, tag)]
    if not choose_type(candidate.instance_type, image.accelerator):
        reasons.append(_misfit("accelerator", image.accelerator, candidate.instance_type))
    # A trait that is known not to fit settles it, whatever else is unknown.
    return min(reasons, key=lambda reason: bool(_UNKNOWN.search(reason)), default="")


def _misfits(when: When, image: Image, tag: str | None) -> Iterable[str]:
    if when.framework and image.framework not in when.framework:
        yield _misfit("framework", image.framework, when.framework)
    if when.accelerator and image.accelerator not in when.accelerator:
        yield _misfit("accelerator", image.accelerator, when.accelerator)
    version = image.version
    if when.version and not any(version and version in version_range(v) for v in when.version):
        yield _misfit("version", version, when.version)
    if when.tag and not (tag and _matches(tag, when.tag)):
        yield _misfit("tag", tag or "missing", when.tag)


def _misfit(trait: str, found: str | None, wanted: Iterable[str]) -> str:
    return f"needs {trait} {' or '.join(wanted)}, and the image's {trait} is {found or 'unknown'}"


def _unknown_traits(not_selected: Sequence[NotSelected]) -> str:
    """How to state the traits whose absence kept cases out, if any did."""
    traits = list(dict.fromkeys(t for each in not_selected for t in _UNKNOWN.findall(each.reason)))
    if not traits:
        return ""
    return (
        f"the image's {' and '.join(traits)} cannot be told. "
        f"Set `traits: {{{', '.join(f'{trait}: ...' for trait in traits)}}}` in the repository's "
        f"rule, or label the image with {' and '.join(LABEL_PREFIX + trait for trait in traits)}."
    )


def _why_empty(image: Image, rule: Rule, remedy: str) -> str:
    if remedy:
        return f"no case fits: {remedy}"
    if rule.suites is None and not any(
        image.framework in when.framework for when in DEFAULT_SUITES.values()
    ):
        return f"no case fits: {image.framework} has no default suites. Set `suites` in the rule."
    traits = " ".join(filter(None, (image.framework, image.version, image.accelerator)))
    return f"no case fits this {traits or 'unknown'} image. Add a suite that does to its rule."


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
    too_dear = [case for case in cases if case.max_cost > limit]
    for case in too_dear:
        yield (
            f"{case.id} can cost ${case.max_cost:,.2f}, more than the {key} of ${limit:,.2f}, so "
            f"it will not start. Raise `{key}` or shorten its timeout."
        )
    if not too_dear and (total := sum(case.max_cost for case in cases)) > limit:
        yield (
            f"the cases can cost ${total:,.2f}, more than the {key} of ${limit:,.2f}, so some "
            "will wait for others to end, and may not run."
        )


def _promotion(rule: Rule, image: Image, tag: str | None) -> tuple[str | None, list[str]]:
    """The tag to give, or the warning that says why there is none."""
    if not rule.promote:
        return None, []
    values = image.model_dump() | {"tag": tag}
    for _, field, _, _ in Formatter().parse(rule.promote):
        if field and not values[field]:
            return None, [f'no promotion: "{rule.promote}" needs the {field}, which is unknown.']
    promoted = rule.promote.format_map(values)
    if not re.fullmatch(TAG, promoted):
        return None, [f'no promotion: "{promoted}" is not a valid tag.']
    return promoted, []
