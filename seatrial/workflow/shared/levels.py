"""Accepts what a case measured in one run as the level for later images of its line."""

from seatrial.comparison.summaries import case_summary
from seatrial.domain.errors import UsageError
from seatrial.domain.history import AcceptedLevel
from seatrial.domain.run import CaseRun, Run
from seatrial.workflow.shared.commands import Accept, Reply
from seatrial.workflow.shared.services import Services


def accept(services: Services, run: Run, command: Accept, caller: str | None) -> Reply:
    store = services.store
    case = store.get(CaseRun, run.id, command.case_id) if command.case_id in run.case_ids else None
    if case is None:
        raise UsageError(
            f'run {run.id} has no case "{command.case_id}". It has: {", ".join(run.case_ids)}'
        )
    measured = case_summary(case)
    if not (run.line and measured.metrics.keys() & case.definition.compared_metrics):
        raise UsageError(
            f"{command.case_id} has measured no metric with `better` in run {run.id}, "
            "so there is no level to accept."
        )
    store.put(
        AcceptedLevel(
            line=run.line,
            ran_on=run.ran_on,
            case_id=command.case_id,
            run_id=run.id,
            pushed_at=run.pushed_at,
            case=measured,
            reason=command.reason,
            author=command.author,
            caller=caller,
            created_at=services.clock.now(),
        )
    )
    return Reply(run_id=run.id)
