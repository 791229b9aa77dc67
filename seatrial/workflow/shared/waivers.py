"""Gives a waiver, which excuses one verdict of one case on one digest for a while."""

from dataclasses import replace

from seatrial.domain.digest import Waiver
from seatrial.domain.errors import UsageError
from seatrial.domain.run import CaseRun, Run
from seatrial.domain.verdict import Verdict
from seatrial.store.results import get_run
from seatrial.store.standing import DigestRecord
from seatrial.workflow.conclude import conclude
from seatrial.workflow.shared.case_state import retry_on_conflict
from seatrial.workflow.shared.commands import Reply, Waive
from seatrial.workflow.shared.services import Services


def waive(services: Services, run: Run, command: Waive, caller: str | None) -> Reply:
    store, now, digest = services.store, services.clock.now(), run.image.digest or ""
    case = store.get(CaseRun, run.id, command.case_id) if command.case_id in run.case_ids else None
    if case is None:
        raise UsageError(
            f'run {run.id} has no case "{command.case_id}". It has: {", ".join(run.case_ids)}'
        )
    if command.until <= now:
        raise UsageError("the waiver's expiry is in the past")
    verdict = DigestRecord(store, digest, run.ran_on, now).standing(case).verdict
    waiver = Waiver(
        digest=digest,
        case_id=command.case_id,
        reason=command.reason,
        author=command.author,
        caller=caller,
        run_id=run.id,
        created_at=now,
        until=command.until,
        # Nobody can excuse a failure that they have not seen.
        verdict=verdict if verdict is Verdict.FAILED else Verdict.INCONCLUSIVE,
        fingerprint=case.definition.fingerprint,
    )

    def store_and_reopen() -> Run:
        """Reopens the run with the waiver, so that the reaper announces it if this step dies."""
        current = get_run(store, run.id)
        same_moment = store.get(Waiver, *waiver.key)
        revision = same_moment.revision if same_moment else 0
        store.commit(replace(waiver, revision=revision), replace(current, announced=False))
        return current

    if retry_on_conflict(store_and_reopen).verdict:
        conclude(services, run.id)
    if verdict is waiver.verdict:
        return Reply(run_id=run.id)
    state = "has passed" if verdict else "has no verdict yet"
    warning = (
        f"{case.definition.id} {state}, so the waiver covers it only if it ends as inconclusive"
    )
    return Reply(run_id=run.id, warnings=(warning,))
