"""The next move for a case. The state machine holds no policy: it is all here."""

from collections.abc import Sequence, Set

from seatrial.model.attempt import Attempt, Outcome, Request
from seatrial.model.memory import Memory
from seatrial.model.run import CaseRun
from seatrial.model.timings import Timings
from seatrial.placement.moves import Ask, Choose, GiveUp, Judge, Move, Record, Stop, Wait
from seatrial.placement.search import search
from seatrial.placement.situation import Situation

_DEFAULT_TIMINGS = Timings()
# A long job's end may be seen late by this share of its time, which keeps its history short.
_LATENESS = 0.02


def decide(
    case: CaseRun,
    attempts: Sequence[Attempt],
    memory: Memory,
    now: float,
    *,
    timings: Timings = _DEFAULT_TIMINGS,
    seen: Set[int] = frozenset(),
) -> Move:
    """`seen` holds the numbers of the attempts that were observed just now."""
    situation = Situation(case, attempts, memory, now, timings, seen)
    if case.draft or case.assessment:
        return _wind_down(situation)
    started = [attempt for attempt in attempts if attempt.contends]
    for attempt in started:
        if attempt.number == case.chosen:
            return _follow(situation, attempt)
    return _choose(situation, started) if started else search(situation)


def _choose(situation: Situation, started: list[Attempt]) -> Move:
    first = min(started, key=lambda attempt: (attempt.started_at, attempt.number))
    patient = situation.now - (first.noticed_at or 0) < situation.timings.sibling_patience
    unknown = (request for request in situation.requests if request.started_at is None)
    if patient and any(map(situation.is_in_doubt, unknown)):
        return Wait(situation.fastest_poll)
    return Choose(first)


def _follow(situation: Situation, chosen: Attempt) -> Move:
    for rival in situation.requests:
        if rival is not chosen:
            return Stop(rival, Outcome.PENDING if situation.is_stuck(rival) else Outcome.OUTRUN)
    if chosen.outcome is Outcome.INTERRUPTED:
        return GiveUp(f"the job in {chosen.region} was cut short: {chosen.detail}")
    if chosen.outcome:
        return Judge(chosen)

    now, timings = situation.now, situation.timings
    started_at = chosen.started_at or now
    allowed = (situation.case.case.timeout + timings.overrun_patience) * max(chosen.executions, 1)
    if now > started_at + allowed:
        return GiveUp(f"{chosen.job} in {chosen.region} was not seen to end, long past its timeout")
    if chosen.request is Request.DUE:
        due = situation.next_ask(chosen)
        return Ask(chosen) if due <= now else Wait(due - now)
    # A rival's stop may have been throttled, and then it is billed until the next one is sent.
    fresh = now - (chosen.noticed_at or 0) < timings.sibling_patience
    if fresh and len(situation.live) > 1:
        return Wait(situation.fastest_poll)
    leisurely = (now - started_at) * _LATENESS
    return Wait(max(situation.poll(started_at), situation.fastest_poll, leisurely))


def _wind_down(situation: Situation) -> Move:
    for request in situation.requests:
        return Stop(request, Outcome.PENDING if situation.is_stuck(request) else Outcome.CANCELLED)
    since = situation.now - situation.timings.stop_patience
    if any((attempt.stopping_since or 0) > since for attempt in situation.live):
        return Wait(situation.timings.poll)
    return Record()
