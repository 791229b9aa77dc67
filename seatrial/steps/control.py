"""Control: what the command line asks of a deployed gate."""

from typing import assert_never

from seatrial.model.case import Terms
from seatrial.model.commands import Cancel, Command, Find, Reply, Rerun, Start, Waive
from seatrial.model.errors import UsageError
from seatrial.model.image import ImageRecord, ImageRef
from seatrial.model.ports import Gate
from seatrial.model.run import Run
from seatrial.model.verdict import Verdict
from seatrial.steps.digests import TagResult, digest_results, plan_of, tag_result
from seatrial.steps.rerun import rerun
from seatrial.steps.results import find_run
from seatrial.steps.runs import start_or_join
from seatrial.steps.verdicts import settle_the_rest
from seatrial.steps.waivers import waive


def control(gate: Gate, command: Command) -> Reply:
    try:
        reply = _carry_out(gate, command)
    except UsageError as error:
        reply = Reply(error=str(error))
    return reply.model_copy(update={"catalog": gate.catalog().fingerprint})


def _carry_out(gate: Gate, command: Command) -> Reply:
    match command:
        case Start():
            return _start(gate, command)
        case Find():
            return _find(gate, command.image)
        case Rerun():
            terms = _waiting(gate.catalog().terms, command.capacity_wait)
            run = find_run(gate.ledger, command.run_id)
            again, joined = rerun(gate, run, terms, failed=command.failed)
            return Reply(run_id=again.id, joined=joined)
        case Cancel():
            return _cancel(gate, find_run(gate.ledger, command.run_id))
        case Waive():
            return waive(gate, find_run(gate.ledger, command.run_id), command)
    assert_never(command)


def _start(gate: Gate, command: Start) -> Reply:
    record = _image(gate, command.image)
    if command.image.tag or command.only or command.suite:
        return _start_tag(gate, record, command.image.tag, command)
    # A bare digest gets the plans of all its tags, and the reply is about the worst.
    results = _results(gate, record, None)
    replies = [
        Reply(run_id=each.result.run_id, joined=True)
        if each.result and each.result.verdict
        else _start_tag(gate, record, each.tag, command)
        for each in results
    ]
    return replies[0]


def _start_tag(gate: Gate, record: ImageRecord, tag: str | None, command: Start) -> Reply:
    plan = plan_of(gate, record, tag, command.only, command.suite)
    if plan is None:
        raise _no_rule(record, tag)
    changes: dict[str, object] = {"terms": _waiting(plan.terms, command.capacity_wait)}
    if plan.promote_to and tag and tag not in record.tags:
        # Otherwise whoever may start a run could release any digest, by naming a release tag.
        warning = f"no promotion: the tag {tag} is not on this digest"
        changes |= {"promote_to": None, "warnings": (*plan.warnings, warning)}
    plan = plan.model_copy(update=changes)
    run, joined = start_or_join(gate, plan, record.pushed_at)
    warnings = plan.warnings
    if command.capacity_wait and run.terms.capacity_wait != command.capacity_wait:
        warnings += (f"run {run.id} had begun already, and keeps its own capacity_wait",)
    return Reply(run_id=run.id, joined=joined, warnings=warnings)


def _find(gate: Gate, ref: ImageRef) -> Reply:
    record = _image(gate, ref)
    worst = _results(gate, record, ref.tag)[0]
    warnings = []
    if ref.tag:
        warnings = [
            f"as {each.tag}, this digest failed: see run {each.result.run_id}"
            for each in digest_results(gate, record)[:1]
            if each.result and each.result.standing is Verdict.FAILED
            if not (worst.result and worst.result.standing is Verdict.FAILED)
        ]
    elif worst.tag and not worst.result:
        warnings = [f"the digest's tag {worst.tag} has no run of its plan"]
    return Reply(run_id=worst.result.run_id if worst.result else None, warnings=tuple(warnings))


def _results(gate: Gate, record: ImageRecord, tag: str | None) -> list[TagResult]:
    """That of the tag or, without one, those of all the digest's tags. The worst comes first."""
    results = [tag_result(gate, record, tag)] if tag else digest_results(gate, record)
    if not any(results):
        raise _no_rule(record, tag)
    return list(filter(None, results))


def _no_rule(record: ImageRecord, tag: str | None) -> UsageError:
    tags = tag or ", ".join(record.tags) or "an image with no tag"
    return UsageError(f"no rule of the repository {record.repository} matches {tags}")


def _waiting(terms: Terms, capacity_wait: float | None) -> Terms:
    return terms.model_copy(update={"capacity_wait": capacity_wait}) if capacity_wait else terms


def _image(gate: Gate, ref: ImageRef) -> ImageRecord:
    catalog = gate.catalog()
    if ref.repository not in catalog.repositories:
        raise UsageError(
            f'the deployed gate does not watch the repository "{ref.repository}". '
            f"It watches: {', '.join(catalog.repositories)}"
        )
    name = f"{ref.repository}@{ref.digest}" if ref.digest else f"{ref.repository}:{ref.tag}"
    record = gate.images.find(ref)
    if record is None:
        raise UsageError(f"{name} is not in ECR in {gate.settings.home}. Push it first")
    if not record.runnable:
        raise UsageError(f"{name} is a signature, an attestation or a cache layer, not an image")
    return record


def _cancel(gate: Gate, run: Run) -> Reply:
    """The executions see the verdicts at their next turn, and end by themselves."""
    if run.verdict:
        return Reply(run_id=run.id, warnings=(f"run {run.id} had ended already: {run.verdict}",))
    settle_the_rest(gate, run.id, "cancelled")
    return Reply(run_id=run.id)
