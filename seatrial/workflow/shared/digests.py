"""A digest's plans, one for each of its tags. The digest stands as the worst of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.config.catalog import Suite
from seatrial.domain.digest import Promotion
from seatrial.domain.errors import UsageError
from seatrial.domain.image import Image, ImageRecord
from seatrial.domain.plan import Plan
from seatrial.domain.result import Result
from seatrial.domain.verdict import Verdict
from seatrial.planning.select import plan_for
from seatrial.store.results import latest_run, read_result
from seatrial.workflow.shared.services import Services


@dataclass(frozen=True)
class TagResult:
    tag: str | None  # None for a digest that has no tag
    result: Result | None  # of the latest run of the tag's whole plan, if it has one


def plan_of(
    services: Services,
    record: ImageRecord,
    tag: str | None,
    only: Sequence[str] = (),
    suite: Suite | None = None,
) -> Plan | None:
    """The tag's plan. Its image names just those tags of the digest that have this very plan."""
    if only or suite:
        catalog, stand_in = services.catalog(), services.settings.cpu_stands_in
        plan = plan_for(catalog, record, tag, only=only, suite=suite, cpu_stands_in=stand_in)
    else:
        plan = _plan(services, record, tag)
    if plan is None:
        return None
    if plan.partial:
        tags = [each for each in plan.image.tags if each in record.tags]
    else:
        tags = [
            each for each in record.tags if each == tag or _is_alias(services, record, each, plan)
        ]
    tags.sort(key=lambda each: each not in plan.image.tags)
    return plan.model_copy(update={"image": plan.image.model_copy(update={"tags": tuple(tags)})})


def tag_result(services: Services, record: ImageRecord, tag: str | None) -> TagResult | None:
    """The result of the tag's plan, or None if no rule takes the tag."""
    plan = _plan(services, record, tag)
    if plan is None:
        return None
    run = latest_run(services.store, plan.id())
    # Tags that came later can add to what the image claims, and so change the plan's id. The run
    # that the tag got by itself still has every case that applies to it.
    if (
        run is None
        and tag
        and (alone := _plan(services, record.model_copy(update={"tags": ()}), tag))
    ):
        run = latest_run(services.store, alone.id()) if _same_cases(alone, plan) else None
    return TagResult(
        tag, read_result(services.store, run.id, services.clock.now()) if run else None
    )


def digest_results(services: Services, record: ImageRecord) -> list[TagResult]:
    """The result for each tag that a rule takes, worst first."""
    tags: Sequence[str | None] = record.tags or (None,)
    results = [each for tag in tags if (each := tag_result(services, record, tag))]
    # A promotion's tag starts no run, so it is not expected to have one.
    expected = [
        each for each in results if each.result or not _promoted(services, record, each.tag)
    ]
    return sorted(expected or results, key=_worst_first)


def _plan(services: Services, record: ImageRecord, tag: str | None) -> Plan | None:
    catalog = services.catalog()
    try:
        return plan_for(catalog, record, tag, cpu_stands_in=services.settings.cpu_stands_in)
    except UsageError as error:
        # At a push nobody is there to read an error, so it is the reason of an inconclusive run.
        image = Image(repository=record.repository, digest=record.digest)
        return Plan(image=image, limits=catalog.limits, why_empty=str(error))


def _is_alias(services: Services, record: ImageRecord, tag: str, plan: Plan) -> bool:
    other = _plan(services, record, tag)
    return other is not None and (other.id(), other.accelerators) == (plan.id(), plan.accelerators)


def _same_cases(one: Plan, other: Plan) -> bool:
    def outline(plan: Plan) -> object:
        return [(case.id, case.instance_type) for case in plan.cases], bool(plan.why_undecided)

    return outline(one) == outline(other)


def _promoted(services: Services, record: ImageRecord, tag: str | None) -> bool:
    promotion = services.store.get(Promotion, record.repository, tag) if tag else None
    return promotion is not None and promotion.digest == record.digest


def _worst_first(each: TagResult) -> tuple[int, int]:
    if each.result is None:
        return 2, 0
    order = {Verdict.FAILED: 0, None: 1, Verdict.INCONCLUSIVE: 3, Verdict.PASSED: 4}
    return order[each.result.standing], -len(each.result.cases)
