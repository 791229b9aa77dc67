"""Control: what the command line asks of a deployed gate."""

from dataclasses import replace
from typing import assert_never

from seatrial.domain.actor import Actor
from seatrial.domain.errors import UsageError
from seatrial.domain.image import ImageRecord, ImageRef
from seatrial.domain.plan import RunLimits
from seatrial.domain.run import Run
from seatrial.domain.verdict import Verdict
from seatrial.store.results import find_run, get_run
from seatrial.workflow.conclude import cancel
from seatrial.workflow.shared.case_state import retry_on_conflict
from seatrial.workflow.shared.commands import (
    Accept,
    Cancel,
    Command,
    Find,
    Reply,
    Rerun,
    Selftest,
    Start,
    Waive,
)
from seatrial.workflow.shared.digests import TagResult, digest_results, plan_of, tag_result
from seatrial.workflow.shared.fresh import start_fresh
from seatrial.workflow.shared.levels import accept
from seatrial.workflow.shared.rerun import rerun
from seatrial.workflow.shared.runs import start_or_join
from seatrial.workflow.shared.selftest import start_selftest
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.waivers import waive


def control(services: Services, command: Command, caller: str | None = None) -> Reply:
    """`caller` is the ARN of the command's sender, if AWS has authenticated one."""
    try:
        reply = _carry_out(services, command, caller)
    except UsageError as error:
        reply = Reply(error=str(error))
    return reply.model_copy(update={"catalog": services.catalog().fingerprint})


def _carry_out(services: Services, command: Command, caller: str | None) -> Reply:
    match command:
        case Start():
            return _start(services, command)
        case Find():
            return _find(services, command.image)
        case Selftest():
            return start_selftest(services, _image(services, command.image), command)
        case Rerun():
            limits = _waiting(services.catalog().limits, command.capacity_wait)
            run = find_run(services.store, command.run_id)
            by = Actor(caller=caller, author=command.author)
            again, joined = rerun(services, run, limits, failed=command.failed, by=by)
            return Reply(run_id=again.id, joined=joined)
        case Cancel():
            by = Actor(caller=caller, author=command.author)
            return _cancel(services, find_run(services.store, command.run_id), by)
        case Waive():
            return waive(services, find_run(services.store, command.run_id), command, caller)
        case Accept():
            return accept(services, find_run(services.store, command.run_id), command, caller)
    assert_never(command)


def _start(services: Services, command: Start) -> Reply:
    record = _image(services, command.image)
    if command.image.tag or command.only or command.suite:
        return _start_tag(services, record, command.image.tag, command)
    # A bare digest gets the plans of all its tags, and the reply is about the worst.
    results = _results(services, record, None)
    replies = [
        Reply(run_id=each.result.run_id, joined=True)
        if each.result and each.result.verdict and not command.fresh
        else _start_tag(services, record, each.tag, command)
        for each in results
    ]
    return replies[0]


def _start_tag(services: Services, record: ImageRecord, tag: str | None, command: Start) -> Reply:
    plan = plan_of(services, record, tag, command.only, command.suite)
    if plan is None:
        raise _no_rule(record, tag)
    changes: dict[str, object] = {"limits": _waiting(plan.limits, command.capacity_wait)}
    if plan.promote_to and tag and tag not in record.tags:
        # Otherwise whoever may start a run could release any digest, by naming a release tag.
        warning = f"no promotion: the tag {tag} is not on this digest"
        changes |= {"promote_to": None, "warnings": (*plan.warnings, warning)}
    plan = plan.model_copy(update=changes)
    start = start_fresh if command.fresh else start_or_join
    run, joined = start(services, plan, record.pushed_at)
    warnings = plan.warnings
    if command.capacity_wait and run.limits.capacity_wait != command.capacity_wait:
        warnings += (f"run {run.id} had begun already, and keeps its own capacity_wait",)
    return Reply(run_id=run.id, joined=joined, fresh=command.fresh, warnings=warnings)


def _find(services: Services, ref: ImageRef) -> Reply:
    record = _image(services, ref)
    worst = _results(services, record, ref.tag)[0]
    warnings = []
    if ref.tag:
        warnings = [
            f"as {each.tag}, this digest failed: see run {each.result.run_id}"
            for each in digest_results(services, record)[:1]
            if each.result and each.result.standing is Verdict.FAILED
            if not (worst.result and worst.result.standing is Verdict.FAILED)
        ]
    elif worst.tag and not worst.result:
        warnings = [f"the digest's tag {worst.tag} has no run of its plan"]
    return Reply(run_id=worst.result.run_id if worst.result else None, warnings=tuple(warnings))


def _results(services: Services, record: ImageRecord, tag: str | None) -> list[TagResult]:
    """The tag's result or, with no tag, those of all the digest's tags, worst first."""
    results = [tag_result(services, record, tag)] if tag else digest_results(services, record)
    if not any(results):
        raise _no_rule(record, tag)
    return list(filter(None, results))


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
    cancel(services, run.id, "cancelled")
    return Reply(run_id=run.id)
