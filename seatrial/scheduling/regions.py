"""Which regions a case can still ask, when, and in what order."""

from dataclasses import dataclass
from math import inf

from seatrial.domain.attempt import FAULTS, LASTING_REFUSALS, SHORTAGES, Attempt, Outcome
from seatrial.scheduling.capacity import CapacityView
from seatrial.scheduling.state import PlacementState


@dataclass(frozen=True, slots=True)
class RegionCandidate:
    region: str
    ready_at: float
    doubtful: bool  # it refused another case lately, so it is asked last and only in need
    quota_busy: bool  # that was its last answer to this case
    failed_us: bool  # it had no capacity for this case, and has shown none since
    recent_shortage: bool  # it was short lately, so quota there is left to those who can use it
    last_asked: float


def region_candidates(state: PlacementState, capacity: CapacityView) -> list[RegionCandidate]:
    """The regions with no request out that are not ruled out, best first."""
    histories = _histories(state)
    short, affordable_at = capacity.short, _affordable_at(state)
    no_better = all(region in short or region in capacity.refusing for region in histories)
    forgiven_after = state.timings.shortage_retry if no_better else inf
    found = []
    for region, history in histories.items():
        last = history[-1] if history else None
        if last and last.outcome is None:
            continue
        ready_at = max(_rested_at(state, capacity, history), affordable_at)
        if obstacle := state.case.obstacles.get(region):
            ready_at = max(ready_at, obstacle.at + state.poll(state.began_at))
        found.append(
            RegionCandidate(
                region=region,
                ready_at=ready_at,
                doubtful=region in capacity.refusing and not history,
                quota_busy=last is not None and last.outcome is Outcome.QUOTA_BUSY,
                failed_us=region in short and last is not None and last.outcome in SHORTAGES,
                recent_shortage=short.get(region, inf) < forgiven_after,
                last_asked=last.created_at if last else 0,
            )
        )
    # The sort is stable, so the configured order breaks ties.
    found.sort(
        key=lambda p: (p.doubtful, p.recent_shortage, p.region in capacity.busy, p.last_asked)
    )
    return found


def _histories(state: PlacementState) -> dict[str, list[Attempt]]:
    """The case's attempts in each region that is not ruled out."""
    case = state.case
    histories: dict[str, list[Attempt]] = {region: [] for region in case.limits.regions}
    for attempt in state.attempts:
        histories[attempt.region].append(attempt)
    for region, history in list(histories.items()):
        obstacle = case.obstacles.get(region)
        refused = history and history[-1].outcome in LASTING_REFUSALS
        if refused or (obstacle and obstacle.lasting) or case.definition.unfit(region):
            del histories[region]
    return histories


def _rested_at(state: PlacementState, capacity: CapacityView, history: list[Attempt]) -> float:
    if not history:
        return 0
    timings, last = state.timings, history[-1]
    outcome = last.outcome
    if outcome is Outcome.QUOTA_BUSY:
        freed = capacity.freed_at.get(last.region, 0) > last.called_at
        return last.called_at + (timings.race_poll if freed else timings.quota_retry)
    if outcome is Outcome.YIELDED:
        return (last.stopping_since or 0) + timings.slow_poll
    if outcome in SHORTAGES or outcome in FAULTS:
        setbacks = sum(a.outcome is not Outcome.QUOTA_BUSY for a in history)
        # From its creation: a request that queued for ten minutes has waited long enough.
        rest: float = timings.backoff * 2 ** min(setbacks - 1, 10)
        return last.created_at + min(rest, timings.max_backoff)
    return 0


def _affordable_at(state: PlacementState) -> float:
    refusal = state.case.over_budget
    if refusal is None:
        return 0
    timings = state.timings
    return refusal.at + (timings.max_backoff if state.requests else timings.backoff)
