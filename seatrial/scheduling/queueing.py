"""The queue for a busy quota. The oldest case goes first, so none starves."""

from seatrial.scheduling.capacity import CapacityView
from seatrial.scheduling.moves import Queue
from seatrial.scheduling.regions import RegionCandidate
from seatrial.scheduling.state import PlacementState

# Only the head of a queue keeps asking, which holds its calls within the create rate.
_HEAD = 4


def first_turn(state: PlacementState, capacity: CapacityView) -> float:
    """When the case may first ask. Where quota is tight, cases that are hard to place go first."""
    if state.attempts or not capacity.is_tight:
        return 0
    easy = 2 * (not capacity.short) + (state.case.definition.instance_count == 1)
    return state.began_at + easy * state.crowd


def may_ask(state: PlacementState, capacity: CapacityView, candidate: RegionCandidate) -> bool:
    """Whether it is this case's turn in a region."""
    queue = [rival for rival in capacity.rivals if candidate.region in rival.regions]
    if not queue or state.now >= state.deadline:
        return True
    if candidate.recent_shortage:
        return False
    ahead = [rival.since for rival in queue if rival.since < state.began_at]
    # Cases that began together may pass each other. Later ones may not, or a stream of small
    # cases would never leave room for a large one.
    much_older = state.began_at - state.timings.overdue
    return len(ahead) < _HEAD and all(since > much_older for since in ahead)


def place(
    state: PlacementState, capacity: CapacityView, candidates: list[RegionCandidate]
) -> Queue | None:
    """The queue to join: for regions whose quota is busy, and that had no recent shortage."""
    regions = tuple(
        candidate.region
        for candidate in candidates
        if not candidate.recent_shortage
        and (candidate.quota_busy or not may_ask(state, capacity, candidate))
    )
    return Queue(capacity.quota, tuple(sorted(regions))) if regions else None
