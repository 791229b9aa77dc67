"""Control: what the command line asks of a deployed gate."""

from typing import assert_never

from seatrial.model.case import Plan, Terms
from seatrial.model.catalog import Catalog, Suite
from seatrial.model.commands import Cancel, Command, Find, Reply, Rerun, Start, Waive
from seatrial.model.digest import Waiver
from seatrial.model.errors import UsageError
from seatrial.model.image import ImageRecord, ImageRef
from seatrial.model.ports import Gate
from seatrial.model.run import Run
from seatrial.steps.rerun import rerun
from seatrial.steps.results import find_run
from seatrial.steps.runs import latest_run, plan_id, start_or_join
from seatrial.steps.verdicts import settle_the_rest
from seatrial.suites.select import plan_for


def control(gate: Gate, catalog: Catalog, command: Command) -> Reply:
    try:
        reply = _carry_out(gate, catalog, command)
    except UsageError as error:
        reply = Reply(error=str(error))
    return reply.model_copy(update={"catalog": catalog.fingerprint})


def _carry_out(gate: Gate, catalog: Catalog, command: Command) -> Reply:
    match command:
        case Start():
            return _start(gate, catalog, command)
        case Find():
            plan = _plan(gate, catalog, _image(gate, catalog, command.image), command.image.tag)
            run = latest_run(gate.ledger, plan_id(plan))
            return Reply(run_id=run.id if run else None)
        case Rerun():
            terms = _waiting(catalog.terms, command.capacity_wait)
            run = find_run(gate.ledger, command.run_id)
            again, joined = rerun(gate, run, terms, failed=command.failed)
            return Reply(run_id=again.id, joined=joined)
        case Cancel():
            return _cancel(gate, find_run(gate.ledger, command.run_id))
        case Waive():
            return _waive(gate, find_run(gate.ledger, command.run_id), command)
    assert_never(command)


def _start(gate: Gate, catalog: Catalog, command: Start) -> Reply:
    record = _image(gate, catalog, command.image)
    plan = _plan(gate, catalog, record, command.image.tag, command.only, command.suite)
    terms = _waiting(plan.terms, command.capacity_wait)
    run, joined = start_or_join(gate, plan.model_copy(update={"terms": terms}), record.pushed_at)
    warnings = plan.warnings
    if command.capacity_wait and run.terms.capacity_wait != command.capacity_wait:
        warnings += (f"run {run.id} had begun already, and keeps its own capacity_wait",)
    return Reply(run_id=run.id, joined=joined, warnings=warnings)


def _waiting(terms: Terms, capacity_wait: float | None) -> Terms:
    return terms.model_copy(update={"capacity_wait": capacity_wait}) if capacity_wait else terms


def _image(gate: Gate, catalog: Catalog, ref: ImageRef) -> ImageRecord:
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
        raise UsageError(f"{name} is a signature or an attestation, not an image")
    return record


def _plan(
    gate: Gate,
    catalog: Catalog,
    record: ImageRecord,
    tag: str | None,
    only: tuple[str, ...] = (),
    suite: Suite | None = None,
) -> Plan:
    stand_in = gate.settings.cpu_stands_in
    plan = plan_for(catalog, record, tag, only=only, suite=suite, cpu_stands_in=stand_in)
    if plan is None:
        tags = tag or ", ".join(record.tags) or "an image with no tag"
        raise UsageError(f"no rule of the repository {record.repository} matches {tags}")
    if plan.promote_to and tag and tag not in record.tags:
        # Otherwise whoever may start a run could release any digest, by naming a release tag.
        warning = f"no promotion: the tag {tag} is not on this digest"
        return plan.model_copy(update={"promote_to": None, "warnings": (*plan.warnings, warning)})
    return plan


def _cancel(gate: Gate, run: Run) -> Reply:
    """The executions see the verdicts at their next turn, and end by themselves."""
    if run.verdict:
        return Reply(run_id=run.id, warnings=(f"run {run.id} had ended already: {run.verdict}",))
    settle_the_rest(gate, run.id, "cancelled")
    return Reply(run_id=run.id)


def _waive(gate: Gate, run: Run, command: Waive) -> Reply:
    now = gate.clock.now()
    if command.case_id not in run.case_ids:
        raise UsageError(
            f'run {run.id} has no case "{command.case_id}". It has: {", ".join(run.case_ids)}'
        )
    if command.until <= now:
        raise UsageError("the waiver's expiry is in the past")
    waiver = Waiver(
        digest=run.image.digest or "",
        case_id=command.case_id,
        reason=command.reason,
        author=command.author,
        created_at=now,
        until=command.until,
    )
    gate.ledger.note(waiver)
    return Reply(run_id=run.id)
