"""Records how a pytest session ended, for the rules that require it."""

from seatrial.config.rule import require_session
from seatrial.model.digest import RecordedSession
from seatrial.model.errors import UsageError
from seatrial.model.image import ImageRecord
from seatrial.model.run import CaseRun
from seatrial.model.verdict import Verdict
from seatrial.store.results import get_run
from seatrial.workflow.protocol import Record, Reply
from seatrial.workflow.run.conclude import commit_and_reconcile
from seatrial.workflow.services import Services


def record_session(
    services: Services, image: ImageRecord, command: Record, caller: str | None
) -> Reply:
    store = services.store
    required = services.catalog().config.sessions(image.repository)
    require_session(command.name, required, image.repository)
    runs = [get_run(store, run_id) for run_id in command.run_ids]
    for run in runs:
        if (run.image.repository, run.image.digest) != (image.repository, image.digest):
            raise UsageError(f"run {run.id} tested another image than {image.digest}")
    cases = [case for run in runs for case in store.rows(CaseRun, run.id)]
    if not command.failed and not any(_is_decided(case) for case in cases):
        raise UsageError("no job of the session reached a verdict, so it records no pass")
    passed = (case.definition for case in cases if case.verdict is Verdict.PASSED)
    session = RecordedSession(
        digest=image.digest,
        repository=image.repository,
        name=command.name,
        ran_on=services.settings.ran_on,
        verdict=Verdict.FAILED if command.failed else Verdict.PASSED,
        caller=caller,
        created_at=services.clock.now(),
        arguments=command.arguments,
        counts={str(outcome): count for outcome, count in command.counts.items()},
        passed=command.passed,
        failed=command.failed,
        skipped=command.skipped,
        run_ids=command.run_ids,
        accelerators=tuple(sorted({each for case in passed for each in case.tested_accelerators})),
    )
    commit_and_reconcile(services, runs[-1], session)
    return Reply(run_id=runs[-1].id)


def _is_decided(case: CaseRun) -> bool:
    """A job that failed counts too: its test may have wanted that."""
    return case.verdict in (Verdict.PASSED, Verdict.FAILED)
