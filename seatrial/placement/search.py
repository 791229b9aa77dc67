"""Looking for capacity, while no attempt has started.

A case stays in one region until a shortage has been seen lately, and then races. Where quota is
tight it sends one request, and queues for a second only when the first is overdue.
"""

from seatrial.model.attempt import FAULTS, Attempt, Outcome, Request
from seatrial.placement import queueing, reasons
from seatrial.placement.moves import Ask, GiveUp, Launch, Move, Stop, Wait
from seatrial.placement.recall import Recall
from seatrial.placement.regions import Prospect, prospects
from seatrial.placement.situation import Situation, overdue_at

_TRIES_AFTER_A_FAULT = 2


def search(situation: Situation) -> Move:
    now, case = situation.now, situation.case
    if now < situation.began_at:
        return Wait(situation.began_at - now)
    recall = Recall(situation)
    if (turn := queueing.first_turn(situation, recall)) > now:
        return Wait(turn - now)
    if stop := _withdraw(situation, recall):
        return stop
    if now >= situation.deadline and (situation.has_asked or case.obstacles or case.over_budget):
        return _last_chance(situation)
    for request in situation.requests:
        if request.request is Request.DUE and situation.next_ask(request) <= now:
            return Ask(request)

    faults = [attempt for attempt in situation.attempts if attempt.outcome in FAULTS]
    if len(faults) > _TRIES_AFTER_A_FAULT:
        return _wait(situation, []) if situation.requests else GiveUp(reasons.faulty(faults))
    open_to_us = prospects(situation, recall)
    if not all(map(situation.is_overdue, situation.requests)):
        return _hedge(situation, recall, open_to_us)
    if not situation.requests:
        if case.over_budget and case.over_budget.lasting:
            return GiveUp(case.over_budget.reason)
        if not open_to_us:
            return GiveUp(reasons.nowhere(situation))
    return _first_request(situation, recall, open_to_us)


def _withdraw(situation: Situation, recall: Recall) -> Stop | None:
    """A request that has waited too long, or whose quota another case needs more."""
    waiting = [
        request
        for request in situation.requests
        if request.number in situation.seen and request.request is Request.ACCEPTED
    ]
    for request in waiting:
        if situation.now - request.asked_at >= situation.timings.pending_patience:
            return Stop(request, Outcome.PENDING)
    if not recall.rivals:
        return None
    on_time = [request for request in situation.requests if not situation.is_overdue(request)]
    for request in waiting:
        if request not in on_time[:1] and recall.is_wanted(request.region):
            return Stop(request, Outcome.YIELDED)
    return None


def _last_chance(situation: Situation) -> Move:
    """Out of time. A request that is out still gets as long as a healthy job needs to start."""
    patient = situation.now < situation.deadline + situation.timings.sibling_patience
    for request in situation.requests:
        if request.request is not Request.DUE and not situation.is_overdue(request):
            return Wait(situation.timings.poll)
        if patient and situation.is_in_doubt(request):
            return Wait(situation.fastest_poll)
    return GiveUp(reasons.nowhere(situation))


def _first_request(situation: Situation, recall: Recall, open_to_us: list[Prospect]) -> Move:
    """For a case that has no request out, or only overdue ones."""
    allowed = [p for p in open_to_us if queueing.may_ask(situation, recall, p)]
    for prospect in allowed:
        if prospect.ready_at <= situation.now:
            return Launch(prospect.region)
    seconds = _wait(situation, allowed).seconds
    return Wait(seconds, queueing.place(situation, recall, open_to_us))


def _hedge(situation: Situation, recall: Recall, open_to_us: list[Prospect]) -> Move:
    """For a case with a request out that is not overdue."""
    if all(request.region in recall.short for request in situation.requests):
        worth_it = open_to_us
    elif recall.is_scarce and not recall.is_tight:
        worth_it = [prospect for prospect in open_to_us if not prospect.failed_us]
    else:
        worth_it = []
    worth_it = [p for p in worth_it if not (p.doubtful or recall.is_wanted(p.region))]
    for prospect in worth_it:
        if prospect.ready_at <= situation.now:
            return Launch(prospect.region)
    return _wait(situation, worth_it)


def _wait(situation: Situation, coming: list[Prospect]) -> Wait:
    now, timings = situation.now, situation.timings
    out = [request for request in situation.requests if request.request is not Request.DUE]
    moments = [now + _interval(situation, out), situation.deadline]
    moments += [prospect.ready_at for prospect in coming]
    for request in situation.requests:
        moments.append(overdue_at(request, timings))
        if request.request is Request.DUE:
            moments.append(situation.next_ask(request))
    soonest = min(moment for moment in moments if moment > now) - now
    return Wait(max(soonest, situation.fastest_poll) if out else soonest)


def _interval(situation: Situation, out: list[Attempt]) -> float:
    """Two racers that start between polls are both billed, so they are watched closely then."""
    now, timings = situation.now, situation.timings
    ripe = [r for r in out if r.asked_at + timings.ripe <= now < overdue_at(r, timings)]
    if len(ripe) > 1 and now - situation.began_at < timings.young:
        return timings.race_poll
    return situation.poll(situation.began_at)
