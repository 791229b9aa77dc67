"""Gives a waiver, which excuses one verdict of one case on one digest for a while."""

from dataclasses import replace

from seatrial.model.commands import Reply, Waive
from seatrial.model.digest import Waiver
from seatrial.model.errors import UsageError
from seatrial.model.ports import Gate
from seatrial.model.run import CaseRun, Run
from seatrial.model.verdict import Verdict
from seatrial.steps.conclude import conclude
from seatrial.steps.results import get_run
from seatrial.steps.standing import DigestRecord
from seatrial.steps.state import despite_conflicts


def waive(gate: Gate, run: Run, command: Waive) -> Reply:
    ledger, now, digest = gate.ledger, gate.clock.now(), run.image.digest or ""
    case = ledger.get(CaseRun, run.id, command.case_id) if command.case_id in run.case_ids else None
    if case is None:
        raise UsageError(
            f'run {run.id} has no case "{command.case_id}". It has: {", ".join(run.case_ids)}'
        )
    if command.until <= now:
        raise UsageError("the waiver's expiry is in the past")
    verdict = DigestRecord(ledger, digest, run.ran_on, now).standing(case).verdict
    waiver = Waiver(
        digest=digest,
        case_id=command.case_id,
        reason=command.reason,
        author=command.author,
        created_at=now,
        until=command.until,
        # Nobody can excuse a failure that they have not seen.
        verdict=verdict if verdict is Verdict.FAILED else Verdict.INCONCLUSIVE,
        fingerprint=case.case.fingerprint,
    )

    def store_and_reopen() -> Run:
        """A run that is not announced stays open, so the reaper announces it if this step dies."""
        current = get_run(ledger, run.id)
        same_moment = ledger.get(Waiver, *waiver.key)
        revision = same_moment.revision if same_moment else 0
        ledger.commit(replace(waiver, revision=revision), replace(current, announced=False))
        return current

    if despite_conflicts(store_and_reopen).verdict:
        conclude(gate, run.id)
    if verdict is waiver.verdict:
        return Reply(run_id=run.id)
    state = "has passed" if verdict else "has no verdict yet"
    warning = f"{case.case.id} {state}, so the waiver covers it only if it ends as inconclusive"
    return Reply(run_id=run.id, warnings=(warning,))
