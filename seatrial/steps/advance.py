"""Carries out `decide`'s moves until one needs another task, or time."""

import math
from collections.abc import Set
from dataclasses import replace

from seatrial.model.attempt import Outcome
from seatrial.model.memory import Memory, Topic
from seatrial.model.turn import Move, Turn
from seatrial.model.verdict import inconclusive
from seatrial.placement import moves
from seatrial.placement.decide import decide
from seatrial.steps import log, memory, tracking
from seatrial.steps.state import CaseState

Next = moves.Launch | moves.Ask | moves.Wait | moves.Judge | moves.Record


def advance(state: CaseState, seen: Set[int] = frozenset()) -> Next:
    timings = state.gate.settings.timings
    known = memory.recall(state) if state.is_searching else Memory()
    while True:
        move = decide(state.case, state.attempts, known, state.now, timings=timings, seen=seen)
        if isinstance(move, moves.Choose):
            state.save(replace(state.case, chosen=move.attempt.number))
        elif isinstance(move, moves.Stop):
            _stop(state, move)
            if state.is_searching:
                known = memory.recall(state)
        elif isinstance(move, moves.GiveUp):
            state.save(state.with_draft(inconclusive(move.reason)))
        else:
            break
    if isinstance(move, moves.Wait):
        memory.hold_place(state, known, move.queue, move.seconds)
    elif not isinstance(move, moves.Launch):
        memory.hold_place(state, known, None, 0)
    return move


def _stop(state: CaseState, move: moves.Stop) -> None:
    attempt = move.attempt
    state.save(tracking.marked(attempt, move.why, state.now))
    log.info("stopping %s in %s: %s", attempt.job, attempt.region, move.why)
    if attempt.never_created:
        tracking.refresh(state, state.attempt(attempt.number))
    tracking.send_stop(state.gate, attempt)
    if move.why is Outcome.PENDING:
        memory.remember(state, attempt.region, Topic.SHORTAGE)


def hand_on(state: CaseState, turn: int, move: Next) -> Turn:
    """What the task returns to the Case machine."""
    name: Move
    seconds = 0
    if isinstance(move, moves.Wait):
        name, seconds = "wait", _paced(state, turn, move.seconds)
    elif isinstance(move, moves.Judge):
        name = "judge"
    else:
        name = "record" if isinstance(move, moves.Record) else "launch"
    run_id, case_id = state.case.key
    return Turn(run_id=run_id, case_id=case_id, turn=turn + 1, move=name, seconds=seconds)


def _paced(state: CaseState, turn: int, seconds: float) -> int:
    """Stretches the waits of a case that would otherwise outgrow its execution's history."""
    timings, now = state.gate.settings.timings, state.now
    allowed_at = (state.case.began_at or now) + (turn - timings.free_turns) * timings.turn_interval
    return max(1, math.ceil(max(seconds, allowed_at - now)))
