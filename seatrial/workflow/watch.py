"""Watch: look at every open attempt of a case, then make the next move."""

from dataclasses import replace

from seatrial.domain.attempt import LASTING_REFUSALS, SHORTAGES, AttemptState, Outcome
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
    timings = services.settings.timings
    for attempt in map(state.attempt, sorted(seen)):
        if attempt.state is AttemptState.PENDING and state.now >= overdue_at(attempt, timings):
            hints.note_overdue(state, attempt)
    move = next_move(state, seen)
    if isinstance(move, moves.Wait) and len(seen) < len(watched):
        # The event that woke the case will not come again, so it must look again by itself.
        move = replace(move, seconds=min(move.seconds, timings.poll))

    if isinstance(move, moves.Launch):
        for before in watched:
            after = state.attempt(before.number)
            if after.outcome in _SETBACKS and not before.was_stopped:
                raise CapacityError(f"{after.region}: {after.detail or after.outcome}")
    return to_output(state, tasks_run, move)
