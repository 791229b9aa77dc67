"""Reads and writes the queues in which cases wait for a busy quota."""

from collections.abc import Iterable
from dataclasses import replace

from seatrial.domain.capacity import Waiter
from seatrial.scheduling.moves import Queue
from seatrial.scheduling.queueing import head_length
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.waking import wake_case


def heads(services: Services, quota: str) -> list[Waiter]:
    """The first cases of a quota's queue. Those that have not renewed their place lose it."""
    while True:
        found = services.store.first_rows(
            Waiter, quota, head_length(len(services.settings.regions))
        )
        expired = [each for each in found if each.until <= services.clock.now()]
        if not expired:
            return found
        for waiter in expired:
            services.store.delete(waiter)


def wake_heads(services: Services, quotas: Iterable[str], region: str | None = None) -> None:
    """Wakes the first cases of these queues, or those of them that wait in one region.

    Of cases with the same needs only the first is woken. If it finds room, it wakes the next.
    """
    for quota in quotas:
        by_needs = {
            (each.instance_types, each.instance_count, each.regions): each
            for each in reversed(heads(services, quota))
            if each.wake_key and region in (None, *each.regions)
        }
        for waiter in sorted(by_needs.values(), key=lambda each: each.order):
            wake_case(services, waiter.wake_key)


def keep_places(state: CaseState, queue: Queue | None, seconds: float = 0) -> None:
    """Keeps the case in the quota queues that `queue` names, and takes it out of all others.

    Its places last for `seconds` and one poll. Behind our own jobs, `capacity_wait` pauses.
    """
    services, case, now = state.services, state.case, state.now
    places = queue.regions if queue else {}
    paused = queue is not None and queue.behind_own_jobs and not _has_a_request(state)
    left = [quota for quota in case.queued_for if quota not in places]
    for quota in left:
        services.store.delete(_waiter(state, quota, (), now))
    if set(places) != set(case.queued_for) or paused != (case.paused_at is not None):
        so_far = 0 if case.paused_at is None else now - case.paused_at
        state.save(
            replace(
                case,
                queued_for=tuple(places),
                paused_at=now if paused else None,
                paused_seconds=case.paused_seconds + so_far,
            )
        )
    until = now + seconds + services.settings.timings.event_poll
    for quota, regions in places.items():
        services.store.put(_waiter(state, quota, regions, until))
    wake_heads(services, left)


def _has_a_request(state: CaseState) -> bool:
    return any(attempt.outcome is None for attempt in state.attempts)


def _waiter(state: CaseState, quota: str, regions: tuple[str, ...], until: float) -> Waiter:
    case = state.case
    return Waiter(
        run_id=case.run_id,
        case_id=case.definition.id,
        quota=quota,
        regions=regions,
        since=case.began_at or state.now,
        until=until,
        order=case.order,
        wake_key=case.wake_key,
        instance_types=case.definition.type_choices,
        instance_count=case.definition.instance_count,
    )
