"""Reads and writes the memory that all cases share."""

from seatrial.model.attempt import SHORTAGES, Attempt, Outcome
from seatrial.model.memory import ANY_TYPE, Hint, Memory, Topic, Waiter
from seatrial.model.ports import Ledger
from seatrial.placement.moves import Queue
from seatrial.steps.state import CaseState

_TOPICS = dict.fromkeys(SHORTAGES, Topic.SHORTAGE) | {
    Outcome.NOT_OFFERED: Topic.NOT_OFFERED,
    Outcome.QUOTA_TOO_SMALL: Topic.QUOTA_TOO_SMALL,
    Outcome.QUOTA_BUSY: Topic.QUOTA_BUSY,
}
# A place in a queue outlasts this many of its case's waits, so that most polls write nothing.
_WAITS_IN_A_PLACE = 4


def recall(state: CaseState) -> Memory:
    ledger = state.gate.ledger
    hints = ledger.rows(Hint, state.case.case.instance_type) + ledger.rows(Hint, ANY_TYPE)
    return Memory(tuple(hints), tuple(ledger.rows(Waiter, ANY_TYPE)))


def remember(state: CaseState, region: str, topic: Topic, detail: str = "") -> None:
    case = state.case.case
    spans_types = topic in (Topic.QUOTA_FREED, Topic.ACCELERATORS_SHORT) or (
        topic is Topic.QUOTA_BUSY and case.instance_type not in detail
    )
    hint = Hint(
        instance_type=ANY_TYPE if spans_types else case.instance_type,
        region=region,
        topic=topic,
        at=state.now,
        instance_count=case.instance_count,
        detail=detail,
    )
    state.gate.ledger.note(hint)
    if topic is Topic.SHORTAGE and case.accelerator != "cpu":
        remember(state, region, Topic.ACCELERATORS_SHORT)


def remember_outcome(state: CaseState, attempt: Attempt, outcome: Outcome, detail: str) -> None:
    if topic := _TOPICS.get(outcome):
        remember(state, attempt.region, topic, detail)


def forget_quotas(ledger: Ledger, instance_type: str) -> None:
    for hint in ledger.rows(Hint, instance_type):
        if hint.topic in (Topic.QUOTA_TOO_SMALL, Topic.QUOTA_BUSY, Topic.NOT_OFFERED):
            ledger.forget(hint)


def hold_place(state: CaseState, memory: Memory, queue: Queue | None, seconds: float) -> None:
    """Takes, renews or leaves the case's place in the queue for quota."""
    case, now = state.case, state.now
    held = next((w for w in memory.waiters if (w.run_id, w.case_id) == case.key), None)
    if queue is None:
        if held:
            state.gate.ledger.forget(held)
        return
    wait = max(seconds, state.gate.settings.timings.poll)
    unchanged = held and (held.instance_type, held.regions) == (queue.instance_type, queue.regions)
    if held and unchanged and held.until > now + 2 * wait:
        return
    place = Waiter(
        run_id=case.run_id,
        case_id=case.case.id,
        instance_type=queue.instance_type,
        regions=queue.regions,
        since=case.began_at or now,
        until=now + _WAITS_IN_A_PLACE * wait,
    )
    state.gate.ledger.note(place)
