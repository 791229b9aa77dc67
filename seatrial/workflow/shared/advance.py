"""Carries out `decide`'s moves until one needs another task, or time."""

import math
from collections.abc import Set
from dataclasses import replace

from seatrial.domain.attempt import Outcome
from seatrial.domain.capacity import CapacityHints, HintKind
from seatrial.domain.verdict import inconclusive
from seatrial.scheduling import moves
from seatrial.scheduling.decide import decide
from seatrial.workflow import log
from seatrial.workflow.shared import hints, tracking
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.step_output import Move, StepOutput

Next = moves.Launch | moves.RetryCreate | moves.Wait | moves.Judge | moves.Record


def advance(state: CaseState, seen: Set[int] = frozenset()) -> Next:
    timings = state.services.settings.timings
    known = hints.load(state) if state.is_searching else CapacityHints()
    while True:
        move = decide(state.case, state.attempts, known, state.now, timings=timings, seen=seen)
        if isinstance(move, moves.Choose):
            state.save(replace(state.case, chosen=move.attempt.number))
        elif isinstance(move, moves.Stop):
            _stop(state, move)
            if state.is_searching:
                known = hints.load(state)
        elif isinstance(move, moves.GiveUp):
            state.save(state.with_draft(inconclusive(move.reason)))
        else:
            break
    if isinstance(move, moves.Wait):
        hints.hold_place(state, known, move.queue, move.seconds)
    elif not isinstance(move, moves.Launch):
        hints.hold_place(state, known, None, 0)
    return move


def _stop(state: CaseState, move: moves.Stop) -> None:
    attempt = move.attempt
    state.save(tracking.marked(attempt, move.why, state.now))
    log.info("stopping %s in %s: %s", attempt.job, attempt.region, move.why)
    if attempt.never_created:
        tracking.refresh(state, state.attempt(attempt.number))
    tracking.send_stop(state.services, attempt)
    if move.why is Outcome.PENDING:
        hints.remember(state, attempt.region, HintKind.SHORTAGE)


def to_output(state: CaseState, tasks_run: int, move: Next) -> StepOutput:
    """What the task returns to the Case machine."""
    name: Move
    seconds = 0
    if isinstance(move, moves.Wait):
        name, seconds = "wait", _paced(state, tasks_run, move.seconds)
    elif isinstance(move, moves.Judge):
        name = "judge"
    else:
        name = "record" if isinstance(move, moves.Record) else "launch"
    run_id, case_id = state.case.key
    return StepOutput(
        run_id=run_id, case_id=case_id, turn=tasks_run + 1, move=name, seconds=seconds
    )


def _paced(state: CaseState, tasks_run: int, seconds: float) -> int:
    """Stretches the waits of a case that would otherwise outgrow its execution's history."""
    timings, now = state.services.settings.timings, state.now
    allowed_at = (state.case.began_at or now) + (
        tasks_run - timings.unpaced_tasks
    ) * timings.task_interval
    return max(1, math.ceil(max(seconds, allowed_at - now)))
