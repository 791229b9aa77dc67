"""Reads and writes the capacity hints and the quota queue, which all cases share."""

from seatrial.domain.attempt import SHORTAGES, Outcome
from seatrial.domain.capacity import ANY_TYPE, CapacityHints, Hint, HintKind, Waiter
from seatrial.domain.ports import Store
from seatrial.scheduling.moves import Queue
from seatrial.workflow.shared.case_state import CaseState

FOR_OUTCOME = dict.fromkeys(SHORTAGES, HintKind.SHORTAGE) | {
    Outcome.NOT_OFFERED: HintKind.NOT_OFFERED,
    Outcome.QUOTA_TOO_SMALL: HintKind.QUOTA_TOO_SMALL,
    Outcome.QUOTA_BUSY: HintKind.QUOTA_BUSY,
}
# A queue entry lasts for this many of its case's waits, so that most polls write nothing.
_WAITS_IN_AN_ENTRY = 4


def load(state: CaseState) -> CapacityHints:
    store = state.services.store
    hints = store.rows(Hint, state.case.definition.instance_type) + store.rows(Hint, ANY_TYPE)
    return CapacityHints(tuple(hints), tuple(store.rows(Waiter, ANY_TYPE)))


def put(state: CaseState, region: str, kind: HintKind, detail: str = "") -> None:
    case = state.case.definition
    spans_types = kind in (HintKind.QUOTA_FREED, HintKind.ACCELERATORS_SHORT) or (
        kind is HintKind.QUOTA_BUSY and case.instance_type not in detail
    )
    hint = Hint(
        instance_type=ANY_TYPE if spans_types else case.instance_type,
        region=region,
        topic=kind,
        at=state.now,
        instance_count=case.instance_count,
        detail=detail,
    )
    state.services.store.put(hint)
    if kind is HintKind.SHORTAGE and case.accelerator != "cpu":
        put(state, region, HintKind.ACCELERATORS_SHORT)


def delete_refusals(store: Store, instance_type: str) -> None:
    for hint in store.rows(Hint, instance_type):
        if hint.topic in (HintKind.QUOTA_TOO_SMALL, HintKind.QUOTA_BUSY, HintKind.NOT_OFFERED):
            store.delete(hint)


def update_queue(
    state: CaseState, hints: CapacityHints, queue: Queue | None, seconds: float
) -> None:
    """Takes, renews or leaves the case's place in the queue for quota."""
    case, now = state.case, state.now
    held = next((w for w in hints.waiters if (w.run_id, w.case_id) == case.key), None)
    if queue is None:
        if held:
            state.services.store.delete(held)
        return
    wait = max(seconds, state.services.settings.timings.poll)
    unchanged = held and (held.instance_type, held.regions) == (queue.instance_type, queue.regions)
    if held and unchanged and held.until > now + 2 * wait:
        return
    place = Waiter(
        run_id=case.run_id,
        case_id=case.definition.id,
        instance_type=queue.instance_type,
        regions=queue.regions,
        since=case.began_at or now,
        until=now + _WAITS_IN_AN_ENTRY * wait,
    )
    state.services.store.put(place)
