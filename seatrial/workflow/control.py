"""Control: what the command line asks of a deployed gate."""

from dataclasses import replace
from functools import cache
from typing import assert_never

from seatrial.config.rule import Rule, Traits
from seatrial.model.errors import UsageError
from seatrial.model.image import ImageRecord, ImageRef
from seatrial.model.plan import RunLimits
from seatrial.model.run import Run
from seatrial.model.value import Actor
from seatrial.model.verdict import Verdict
from seatrial.planning.select import match_rule, plan_for
from seatrial.store.results import find_run, get_run, read_result
from seatrial.workflow.digests import DigestPlans
from seatrial.workflow.protocol import (
    Accept,
    Cancel,
    Command,
    Find,
    Protection,
    Record,
    Release,
    Reply,
    Rerun,
    Revoke,
    Selftest,
    Start,
    Waive,
)
from seatrial.workflow.release.decisions import decide_now, judged_tags, refresh
from seatrial.workflow.release.reconcile import release
from seatrial.workflow.run.baselines import accept
from seatrial.workflow.run.conclude import cancel, conclude
from seatrial.workflow.run.create import (
    CANCELLED,
    SUPERSEDED,
    rerun,
    start_fresh,
    start_or_join,
    was_stopped,
)
from seatrial.workflow.services import Services, retry_on_conflict
from seatrial.workflow.sessions import record_session
from seatrial.workflow.waivers import revoke, waive

_CAPACITY_WAIT = 1800  # most replicas arrive within this


def control(services: Services, command: Command, caller: str | None = None) -> Reply:
    """`caller` is the ARN of the command's sender, if AWS has authenticated one."""
    try:
        reply = _carry_out(services, command, caller)
    except UsageError as error:
        reply = Reply(error=str(error))
    return reply.model_copy(update={"catalog": services.catalog().fingerprint})


def _carry_out(services: Services, command: Command, caller: str | None) -> Reply:
    by = Actor(caller=caller, author=getattr(command, "author", None))
    match command:
        case Start():
            return _start(services, command)
        case Find():
            return _find(services, command)
        case Selftest():
            return start_selftest(services, _image(services, command.image), command)
        case Rerun():
            limits = _waiting(services.catalog().limits, command.capacity_wait)
            run = find_run(services.store, command.run_id)
            again, joined = rerun(services, run, limits, failed=command.failed, by=by)
            return Reply(run_id=again.id, joined=joined)
        case Cancel():
            return _cancel(services, find_run(services.store, command.run_id), by)
        case Waive():
            return waive(services, find_run(services.store, command.run_id), command, caller)
        case Revoke():
            return revoke(services, find_run(services.store, command.run_id), command, by)
        case Release():
            move = release(services, _image(services, command.image), command, by)
            return Reply(run_id=move.run_id, move=move)
        case Accept():
            return accept(services, find_run(services.store, command.run_id), command, caller)
        case Record():
            return record_session(services, _image(services, command.image), command, caller)
    assert_never(command)


def _start(services: Services, command: Start) -> Reply:
    plans = DigestPlans(services, _image(services, command.image))
    if command.image.tag or command.only or command.suite:
        return _start_tag(services, plans, _own_tag(services, plans, command.image.tag), command)
    # A bare digest gets the plans of all its tags, and the reply is about the worst.
    replies = [
        Reply(run_id=run.id, joined=True)
        if run
        and run.verdict
        and not (command.fresh or was_stopped(services, run, CANCELLED, SUPERSEDED))
        else _start_tag(services, plans, tag, command)
        for tag, run in _worst_first(services, plans)
    ]
    return replies[0]


def _start_tag(services: Services, plans: DigestPlans, tag: str | None, command: Start) -> Reply:
    record, plan = plans.record, plans.to_start(tag, command.only, command.suite)
    if plan is None:
        raise _no_rule(record, tag)
    changes: dict[str, object] = {"limits": _waiting(plan.limits, command.capacity_wait)}
    if plan.promote_to and tag and tag not in record.tags:
        warning = f"no promotion: the tag {tag} is not on this digest"
        changes |= {"promote_to": None, "warnings": (*plan.warnings, warning)}
    plan = plan.model_copy(update=changes)
    start = start_fresh if command.fresh else start_or_join
    run, joined = start(services, plan, record.pushed_at)
    if run.verdict and run.is_open:
        conclude(services, run.id)
    elif not (joined or run.partial):
        refresh(services, record.repository, record.digest)
    warnings = plan.warnings
    if command.capacity_wait and run.limits.capacity_wait != command.capacity_wait:
        warnings += (f"run {run.id} had begun already, and keeps its own capacity_wait",)
    return Reply(run_id=run.id, joined=joined, warnings=warnings)


def _find(services: Services, command: Find) -> Reply:
    plans = DigestPlans(services, _image(services, command.image))
    if tag := _own_tag(services, plans, command.image.tag):
        if plans.plan(tag) is None:
            raise _no_rule(plans.record, tag)
        run = plans.run(tag)
    else:
        run = _worst_first(services, plans)[0][1]
    decision = decide_now(services, plans, [tag] if tag else []) if command.decide else None
    home = services.settings.regions[services.settings.home]
    return Reply(
        run_id=run.id if run else None,
        blockers=decision.blockers if decision else None,
        digest=plans.record.digest,
        sessions=services.catalog().config.sessions(plans.record.repository),
        home=Protection.model_validate(home, from_attributes=True),
    )


def _own_tag(services: Services, plans: DigestPlans, tag: str | None) -> str | None:
    """The tag itself, or the one that earned it if the gate gave it."""
    as_only_tag = plans.record.model_copy(update={"tags": (tag,) if tag else ()})
    return next(judged_tags(services, as_only_tag), tag)


def _worst_first(services: Services, plans: DigestPlans) -> list[tuple[str | None, Run | None]]:
    """Each of the digest's tags that a rule takes, with the latest run of its plan."""
    tags: list[str | None] = [*dict.fromkeys(judged_tags(services, plans.record))] or [None]
    runs = [(tag, plans.run(tag)) for tag in tags if plans.plan(tag)]
    if not runs:
        raise _no_rule(plans.record, None)

    @cache
    def badness(run_id: str) -> tuple[int, int]:
        result = read_result(services.store, run_id, services.clock.now())
        order = {Verdict.FAILED: 0, None: 1, Verdict.INCONCLUSIVE: 3, Verdict.PASSED: 4}
        return order[result.standing], -len(result.cases)

    return sorted(runs, key=lambda each: badness(each[1].id) if each[1] else (2, 0))


def _no_rule(record: ImageRecord, tag: str | None) -> UsageError:
    tags = tag or ", ".join(record.tags) or "an image with no tag"
    return UsageError(f"no rule of the repository {record.repository} matches {tags}")


def _waiting(limits: RunLimits, capacity_wait: float | None) -> RunLimits:
    return limits.model_copy(update={"capacity_wait": capacity_wait}) if capacity_wait else limits


def _image(services: Services, ref: ImageRef) -> ImageRecord:
    catalog = services.catalog()
    if ref.repository not in catalog.repositories:
        raise UsageError(
            f'the deployed gate does not watch the repository "{ref.repository}". '
            f"It watches: {', '.join(catalog.repositories)}"
        )
    name = f"{ref.repository}@{ref.digest}" if ref.digest else f"{ref.repository}:{ref.tag}"
    record = services.images.find(ref)
    if record is None:
        raise UsageError(f"{name} is not in ECR in {services.settings.home}. Push it first")
    if not record.runnable:
        raise UsageError(f"{name} is a signature, an attestation or a cache layer, not an image")
    return record


def _cancel(services: Services, run: Run, by: Actor) -> Reply:
    if run.verdict:
        return Reply(run_id=run.id, warnings=(f"run {run.id} had ended already: {run.verdict}",))

    def record_who() -> None:
        current = get_run(services.store, run.id)
        if current.verdict is None and current.cancelled_by is None:
            services.store.commit(replace(current, cancelled_by=by))

    retry_on_conflict(record_who)
    cancel(services, run.id, CANCELLED)
    return Reply(run_id=run.id)


def start_selftest(services: Services, record: ImageRecord, command: Selftest) -> Reply:
    catalog = services.catalog()
    rules = catalog.config.repositories.get(record.repository, ())
    matched = match_rule(rules, command.image.tag, record.tags)
    traits = Traits(toolkit=matched[0].traits.toolkit if matched else None)
    config = catalog.config.model_copy(
        update={
            # No rule of the team's applies, since one could choose more expensive instances.
            "repositories": {record.repository: (Rule(traits=traits),)},
            "budget": min(command.budget, catalog.config.budget),
            "capacity_wait": min(_CAPACITY_WAIT, catalog.config.capacity_wait),
            "fail_fast": False,
        }
    )
    plan = plan_for(
        catalog.model_copy(update={"config": config}),
        record,
        command.image.tag,
        suite=command.suite,
        cpu_stands_in=services.settings.cpu_stands_in,
    )
    assert plan  # the default rule takes every tag
    return Reply(run_id=start_or_join(services, plan, record.pushed_at)[0].id)
