"""Asks `decide` for a case's next move, and turns that into the task's output."""

import math
from collections.abc import Set
from dataclasses import replace
from typing import Literal, TypedDict

from seatrial.domain.attempt import Outcome
from seatrial.domain.capacity import CapacityHints
from seatrial.domain.verdict import inconclusive
from seatrial.scheduling import moves
from seatrial.scheduling.decide import decide
from seatrial.store.table import WAKEUP_LIFE
from seatrial.workflow import log
from seatrial.workflow.shared import attempts, hints, quota_queue
from seatrial.workflow.shared.case_state import CaseState

NextMove = moves.Launch | moves.RetryCreate | moves.Wait | moves.Judge | moves.Record
_MoveName = Literal["launch", "wait", "judge", "record"]
_NAMES: dict[type, _MoveName] = {moves.Wait: "wait", moves.Judge: "judge", moves.Record: "record"}


class StepOutput(TypedDict):
    """What Launch, Watch and Judge return to the Case machine. All state is in the table."""

    run_id: str
    case_id: str
    turn: int  # how many tasks the execution has run
    move: _MoveName
    # For `wait`. News of the case from `since` on ends the wait, unless `wake_key` is empty.
    seconds: int
    wake_key: str
    since: str
    expires_at: str  # of the row that holds the task token. DynamoDB takes numbers as text


def next_move(state: CaseState, seen: Set[int] = frozenset()) -> NextMove:
    """Carries out the moves that any task can (choose, stop, give up), and returns the first other.

    `seen` holds the numbers of the attempts that were described just now.
    """
    timings = state.services.settings.timings
    known = hints.load(state) if state.is_searching else CapacityHints()
    while True:
        move = decide(state.case, state.attempts, known, state.now, timings=timings, seen=seen)
        if isinstance(move, moves.Choose):
            state.save(
                replace(
                    state.case,
                    chosen=move.attempt.number,
                    instance_type=move.attempt.types_of(state.case.definition)[0],
                )
            )
        elif isinstance(move, moves.Stop):
            _stop(state, move)
            if state.is_searching:
                known = hints.load(state)
        elif isinstance(move, moves.GiveUp):
            state.save(state.with_draft(inconclusive(move.reason)))
        else:
            break
    if isinstance(move, moves.Wait):
        quota_queue.keep_places(state, move.queue, move.seconds)
    elif not isinstance(move, moves.Launch):
        quota_queue.keep_places(state, None)
    return move


def _stop(state: CaseState, move: moves.Stop) -> None:
    attempt = move.attempt
    state.save(attempt.stopping(move.why, state.now))
    log.info("stopping %s in %s: %s", attempt.job, attempt.region, move.why)
    if attempt.never_created:
        attempts.refresh(state, state.attempt(attempt.number))
    attempts.send_stop(state.services, attempt)
    if move.why is Outcome.PENDING:
        hints.note_shortage(state, attempt, waited=state.now - attempt.called_at)


def to_output(state: CaseState, tasks_run: int, move: NextMove) -> StepOutput:
    seconds, wakeable = 0, False
    if isinstance(move, moves.Wait):
        # Waits are stretched where the case would otherwise outgrow its execution's history.
        timings, now = state.services.settings.timings, state.now
        paced_tasks = tasks_run - timings.unpaced_tasks
        allowed_at = (state.case.began_at or now) + paced_tasks * timings.task_interval
        seconds = max(1, math.ceil(max(move.seconds, allowed_at - now)))
        wakeable = move.wakeable and allowed_at <= now
    run_id, case_id = state.case.key
    name = _NAMES.get(type(move), "launch")
    return StepOutput(
        run_id=run_id,
        case_id=case_id,
        turn=tasks_run + 1,
        move=name,
        seconds=seconds,
        wake_key=state.case.wake_key if wakeable else "",
        since=repr(state.loaded_at),
        expires_at=str(int(state.now + WAKEUP_LIFE)),
    )
