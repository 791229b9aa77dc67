"""Watch: look at every open attempt of a case, then make the next move."""

from seatrial.model.attempt import LASTING_REFUSALS, SHORTAGES, Attempt, Outcome, Request
from seatrial.model.errors import CapacityError
from seatrial.model.memory import Hint, Topic
from seatrial.model.ports import Gate
from seatrial.model.turn import Turn
from seatrial.placement import moves
from seatrial.placement.situation import overdue_at
from seatrial.steps import memory, tracking
from seatrial.steps.advance import advance, hand_on
from seatrial.steps.state import CaseState
from seatrial.steps.waiting import held_back

_SETBACKS = SHORTAGES | LASTING_REFUSALS | {Outcome.QUOTA_BUSY}


def watch(gate: Gate, run_id: str, case_id: str, turn: int) -> Turn:
    state = CaseState.load(gate, run_id, case_id)
    if wait := held_back(state, turn):
        return hand_on(state, turn, wait)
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
    return hand_on(state, turn, move)


def _remember_if_overdue(state: CaseState, attempt: Attempt) -> None:
    """A shortage often shows only as a job that stays pending."""
    if attempt.request is not Request.ACCEPTED or attempt.started_at is not None:
        return
    timings = state.gate.settings.timings
    if attempt.outcome or attempt.stopping or state.now < overdue_at(attempt, timings):
        return
    key = Hint.key_of(state.case.case.instance_type, attempt.region, Topic.SHORTAGE)
    known = state.gate.ledger.get(Hint, *key)
    if known is None or state.now - known.at > timings.overdue:
        memory.remember(state, attempt.region, Topic.SHORTAGE)
