"""Watch: look at every open attempt of a case, then make the next move."""

from seatrial.domain.attempt import LASTING_REFUSALS, SHORTAGES, Attempt, AttemptState, Outcome
from seatrial.domain.capacity import Hint, HintKind
from seatrial.domain.errors import CapacityError
from seatrial.scheduling import moves
from seatrial.scheduling.state import overdue_at
from seatrial.workflow.shared import attempts, hints
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.next_move import StepOutput, next_move, to_output
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.waiting import held_back

_SETBACKS = SHORTAGES | LASTING_REFUSALS | {Outcome.QUOTA_BUSY}


def watch(services: Services, run_id: str, case_id: str, tasks_run: int) -> StepOutput:
    state = CaseState.load(services, run_id, case_id)
    if wait := held_back(state, tasks_run):
        return to_output(state, tasks_run, wait)
    watched = state.live_attempts
    seen = {attempt.number for attempt in watched if attempts.refresh(state, attempt)}
    for number in sorted(seen):
        _hint_if_overdue(state, state.attempt(number))
    move = next_move(state, seen)

    if isinstance(move, moves.Launch):
        for before in watched:
            after = state.attempt(before.number)
            if after.outcome in _SETBACKS and not before.was_stopped:
                raise CapacityError(f"{after.region}: {after.detail or after.outcome}")
    return to_output(state, tasks_run, move)


def _hint_if_overdue(state: CaseState, attempt: Attempt) -> None:
    """Records a shortage for a job that stays pending, which is often the only sign of one."""
    timings = state.services.settings.timings
    if attempt.state is not AttemptState.PENDING or state.now < overdue_at(attempt, timings):
        return
    key = Hint.key_of(state.case.definition.instance_type, attempt.region, HintKind.SHORTAGE)
    known = state.services.store.get(Hint, *key)
    if known is None or state.now - known.at > timings.overdue:
        hints.put(state, attempt.region, HintKind.SHORTAGE)
