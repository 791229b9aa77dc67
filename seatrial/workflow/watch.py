"""Watch: look at every open attempt of a case, then make the next move."""

from seatrial.domain.attempt import LASTING_REFUSALS, SHORTAGES, Attempt, Outcome, Request
from seatrial.domain.capacity import Hint, HintKind
from seatrial.domain.errors import CapacityError
from seatrial.scheduling import moves
from seatrial.scheduling.state import overdue_at
from seatrial.workflow.shared import hints, tracking
from seatrial.workflow.shared.advance import advance, to_output
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.step_output import StepOutput
from seatrial.workflow.shared.waiting import held_back

_SETBACKS = SHORTAGES | LASTING_REFUSALS | {Outcome.QUOTA_BUSY}


def watch(services: Services, run_id: str, case_id: str, tasks_run: int) -> StepOutput:
    state = CaseState.load(services, run_id, case_id)
    if wait := held_back(state, tasks_run):
        return to_output(state, tasks_run, wait)
    watched = state.open_attempts
    seen = {attempt.number for attempt in watched if tracking.refresh(state, attempt)}
    for number in sorted(seen):
        _remember_if_overdue(state, state.attempt(number))
    move = advance(state, seen)

    if isinstance(move, moves.Launch):
        for before in watched:
            after = state.attempt(before.number)
            outcome = after.stopping or after.outcome
            if outcome in _SETBACKS and not before.stopping:
                raise CapacityError(f"{after.region}: {after.detail or outcome}")
    return to_output(state, tasks_run, move)


def _remember_if_overdue(state: CaseState, attempt: Attempt) -> None:
    """A shortage often shows only as a job that stays pending."""
    if attempt.request is not Request.ACCEPTED or attempt.started_at is not None:
        return
    timings = state.services.settings.timings
    if attempt.outcome or attempt.stopping or state.now < overdue_at(attempt, timings):
        return
    key = Hint.key_of(state.case.definition.instance_type, attempt.region, HintKind.SHORTAGE)
    known = state.services.store.get(Hint, *key)
    if known is None or state.now - known.at > timings.overdue:
        hints.remember(state, attempt.region, HintKind.SHORTAGE)
