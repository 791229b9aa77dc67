"""Taking turns at a busy quota. The oldest case goes first, so none starves."""

from seatrial.placement.moves import Queue
from seatrial.placement.recall import Recall
from seatrial.placement.regions import Prospect
from seatrial.placement.situation import Situation

# Only the head of a queue keeps asking, which holds its calls within the create rate.
_HEAD = 4


def first_turn(situation: Situation, recall: Recall) -> float:
    """Where quota is tight, the cases of a run that are hardest to place ask first."""
    if situation.attempts or not recall.is_tight:
        return 0
    easy = 2 * (not recall.short) + (situation.case.case.instance_count == 1)
    return situation.began_at + easy * situation.crowd


def may_ask(situation: Situation, recall: Recall, prospect: Prospect) -> bool:
    """Whether it is this case's turn in a region."""
    queue = [rival for rival in recall.rivals if prospect.region in rival.regions]
    if not queue or situation.now >= situation.deadline:
        return True
    if prospect.long_shot:
        return False
    ahead = [rival.since for rival in queue if rival.since < situation.began_at]
    # Cases that began together may pass each other. Later ones may not, or a stream of small
    # cases would never leave room for a large one.
    much_older = situation.began_at - situation.timings.overdue
    return len(ahead) < _HEAD and all(since > much_older for since in ahead)


def place(situation: Situation, recall: Recall, open_to_us: list[Prospect]) -> Queue | None:
    """Where a case with no request out should queue. Quota is no use where capacity is short."""
    regions = tuple(
        prospect.region
        for prospect in open_to_us
        if not prospect.long_shot
        and (prospect.quota_busy or not may_ask(situation, recall, prospect))
    )
    return Queue(recall.quota, tuple(sorted(regions))) if regions else None
