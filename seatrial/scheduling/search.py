"""Looking for capacity, while no attempt has started.

A case stays in one region until a shortage has been seen lately, and then races. Where quota is
tight it sends one request, and queues for a second only when the first is overdue.
"""

from seatrial.domain.attempt import FAULTS, Attempt, AttemptState, Outcome
from seatrial.scheduling import queueing, reasons
from seatrial.scheduling.capacity import CapacityView
from seatrial.scheduling.moves import GiveUp, Launch, Move, RetryCreate, Stop, Wait
from seatrial.scheduling.regions import RegionCandidate, region_candidates
from seatrial.scheduling.state import PlacementState, overdue_at

_TRIES_AFTER_A_FAULT = 2


def search(state: PlacementState) -> Move:
    now, case = state.now, state.case
    if now < state.began_at:
        return Wait(state.began_at - now)
    capacity = CapacityView(state)
    if (turn := queueing.first_turn(state, capacity)) > now:
        return Wait(turn - now)
    if stop := _withdraw(state, capacity):
        return stop
    if now >= state.deadline and (state.has_asked or case.obstacles or case.over_budget):
        return _last_chance(state)
    for request in state.requests:
        if request.state is AttemptState.CREATE_DUE and state.next_ask(request) <= now:
            return RetryCreate(request)

    faults = [attempt for attempt in state.attempts if attempt.outcome in FAULTS]
    if len(faults) > _TRIES_AFTER_A_FAULT:
        return _wait(state, []) if state.requests else GiveUp(reasons.faulty(faults))
    candidates = region_candidates(state, capacity)
    if not all(map(state.is_overdue, state.requests)):
        return _hedge(state, capacity, candidates)
    if not state.requests:
        if case.over_budget and case.over_budget.lasting:
            return GiveUp(case.over_budget.reason)
        if not candidates:
            return GiveUp(reasons.nowhere(state))
    return _first_request(state, capacity, candidates)


def _withdraw(state: PlacementState, capacity: CapacityView) -> Stop | None:
    """A stop for a request that has waited too long, or whose quota another case needs more."""
    waiting = [
        request
        for request in state.requests
        if request.number in state.seen and request.state is AttemptState.PENDING
    ]
    for request in waiting:
        if state.now - request.called_at >= state.timings.pending_timeout:
            return Stop(request, Outcome.PENDING)
    if not capacity.rivals:
        return None
    on_time = [request for request in state.requests if not state.is_overdue(request)]
    for request in waiting:
        if request not in on_time[:1] and capacity.is_wanted(request.region):
            return Stop(request, Outcome.YIELDED)
    return None


def _last_chance(state: PlacementState) -> Move:
    """The move after the deadline. A live request still gets the time of a healthy start."""
    patient = state.now < state.deadline + state.timings.rival_timeout
    for request in state.requests:
        if request.state is not AttemptState.CREATE_DUE and not state.is_overdue(request):
            return Wait(state.timings.poll)
        if patient and state.is_in_doubt(request):
            return Wait(state.fastest_poll)
    return GiveUp(reasons.nowhere(state))


def _first_request(
    state: PlacementState, capacity: CapacityView, candidates: list[RegionCandidate]
) -> Move:
    """Launches in the best region, or waits. Any live request is overdue."""
    allowed = [p for p in candidates if queueing.may_ask(state, capacity, p)]
    for candidate in allowed:
        if candidate.ready_at <= state.now:
            return Launch(candidate.region)
    seconds = _wait(state, allowed).seconds
    return Wait(seconds, queueing.place(state, capacity, candidates))


def _hedge(
    state: PlacementState, capacity: CapacityView, candidates: list[RegionCandidate]
) -> Move:
    """Launches in a further region if a shortage makes that worthwhile, or else waits."""
    if all(request.region in capacity.short for request in state.requests):
        worth_it = candidates
    elif capacity.is_scarce and not capacity.is_tight:
        worth_it = [candidate for candidate in candidates if not candidate.failed_us]
    else:
        worth_it = []
    worth_it = [p for p in worth_it if not (p.doubtful or capacity.is_wanted(p.region))]
    for candidate in worth_it:
        if candidate.ready_at <= state.now:
            return Launch(candidate.region)
    return _wait(state, worth_it)


def _wait(state: PlacementState, coming: list[RegionCandidate]) -> Wait:
    now, timings = state.now, state.timings
    out = [request for request in state.requests if request.state is not AttemptState.CREATE_DUE]
    moments = [now + _interval(state, out), state.deadline]
    moments += [candidate.ready_at for candidate in coming]
    for request in state.requests:
        moments.append(overdue_at(request, timings))
        if request.state is AttemptState.CREATE_DUE:
            moments.append(state.next_ask(request))
    soonest = min(moment for moment in moments if moment > now) - now
    return Wait(max(soonest, state.fastest_poll) if out else soonest)


def _interval(state: PlacementState, out: list[Attempt]) -> float:
    """The poll interval. It is short while two requests could start, since both would be billed."""
    now, timings = state.now, state.timings
    earliest_start = [
        r for r in out if r.called_at + timings.earliest_start <= now < overdue_at(r, timings)
    ]
    if len(earliest_start) > 1 and now - state.began_at < timings.fast_poll_window:
        return timings.race_poll
    return state.poll(state.began_at)
