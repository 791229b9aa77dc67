"""Which regions a case can still ask, when, and in what order."""

from dataclasses import dataclass

from seatrial.model.attempt import FAULTS, LASTING_REFUSALS, SHORTAGES, Attempt, Outcome
from seatrial.placement.recall import Recall
from seatrial.placement.situation import Situation


@dataclass(frozen=True, slots=True)
class Prospect:
    region: str
    ready_at: float
    doubtful: bool  # it refused another case lately, so it is asked last and only in need
    quota_busy: bool  # that was its last answer to this case
    last_asked: float


def prospects(situation: Situation, recall: Recall) -> list[Prospect]:
    """The regions with no request out that are not ruled out, best first."""
    case = situation.case
    histories: dict[str, list[Attempt]] = {region: [] for region in case.terms.regions}
    for attempt in situation.attempts:
        histories[attempt.region].append(attempt)
    found = []
    for region, history in histories.items():
        last = history[-1] if history else None
        obstacle = case.obstacles.get(region)
        if (obstacle and obstacle.lasting) or case.case.unfit(region):
            continue
        if last and (last.outcome in LASTING_REFUSALS or not (last.outcome or last.stopping)):
            continue
        ready_at = max(_rested_at(situation, history), _affordable_at(situation))
        if obstacle:
            ready_at = max(ready_at, obstacle.at + situation.poll(situation.began_at))
        found.append(
            Prospect(
                region=region,
                ready_at=ready_at,
                doubtful=region in recall.refusing and not history,
                quota_busy=last is not None and last.outcome is Outcome.QUOTA_BUSY,
                last_asked=last.created_at if last else 0,
            )
        )
    # The sort is stable, so the configured order breaks ties.
    found.sort(
        key=lambda p: (p.doubtful, p.region in recall.short, p.region in recall.busy, p.last_asked)
    )
    return found


def _rested_at(situation: Situation, history: list[Attempt]) -> float:
    if not history:
        return 0
    timings, last = situation.timings, history[-1]
    outcome = last.stopping or last.outcome
    if outcome is Outcome.QUOTA_BUSY:
        return last.asked_at + situation.poll(situation.began_at)
    if outcome is Outcome.YIELDED:
        return (last.stopping_since or 0) + timings.slow_poll
    if outcome in SHORTAGES or outcome in FAULTS:
        setbacks = sum((a.stopping or a.outcome) is not Outcome.QUOTA_BUSY for a in history)
        # From its creation: a request that queued for ten minutes has waited long enough.
        rest: float = timings.backoff * 2 ** min(setbacks - 1, 10)
        return last.created_at + min(rest, timings.max_backoff)
    return 0


def _affordable_at(situation: Situation) -> float:
    refusal = situation.case.over_budget
    if refusal is None:
        return 0
    timings = situation.timings
    return refusal.at + (timings.max_backoff if situation.requests else timings.backoff)
