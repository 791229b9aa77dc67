"""Keeps an attempt's row true to its workload, from the create call until it has ended."""

from dataclasses import replace

from seatrial.domain.attempt import Attempt, Outcome, Request
from seatrial.domain.capacity import HintKind
from seatrial.domain.errors import Refused, Unavailable
from seatrial.domain.job import Observation
from seatrial.scheduling import budget
from seatrial.scheduling.endings import Ending, read_ending
from seatrial.workflow import log
from seatrial.workflow.shared import hints
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.services import Services

NOTHING = Observation(live=False)


def refresh(state: CaseState, attempt: Attempt) -> bool:
    """Looks at an open attempt's workload and writes what changed. False if nothing was learnt."""
    if attempt.never_created:
        if attempt.stopping:
            close(state, attempt, NOTHING, Ending(attempt.stopping, attempt.detail))
        return True
    try:
        observation = state.services.workloads.observe(attempt.workload)
    except (Unavailable, Refused) as error:
        log.warning("%s in %s could not be described: %s", attempt.job, attempt.region, error)
        if attempt.stopping:
            send_stop(state.services, attempt)
        return False
    if observation is None or observation.unfinished:
        return _is_idle(state, attempt, observation)
    if observation.live:
        _is_live(state, attempt, observation)
    else:
        close(state, attempt, observation, read_ending(observation, attempt.executions))
    return True


def _is_live(state: CaseState, attempt: Attempt, observation: Observation) -> None:
    updated = _updated(state, attempt, observation)
    if attempt.request is not Request.ACCEPTED:
        updated = replace(updated, request=Request.ACCEPTED, detail="")
    if updated is not attempt:
        state.save(updated)
        _remember_start(state, attempt, updated)
    winding_down = observation.jobs and observation.jobs[-1].status == "Stopping"
    if attempt.stopping and not winding_down:
        send_stop(state.services, attempt)


def _is_idle(state: CaseState, attempt: Attempt, observation: Observation | None) -> bool:
    """Nothing runs and nothing has ended it: it does not exist, or is between executions."""
    # Until the lease ends a call may still land, and a description may not show one that did.
    settled = state.now >= attempt.asked_at + state.services.settings.timings.lease
    if attempt.stopping:
        if settled:
            close(state, attempt, observation or NOTHING, Ending(attempt.stopping, attempt.detail))
        return settled
    if attempt.request is Request.DUE:
        return True
    if observation and observation.jobs and attempt.request is Request.ACCEPTED:
        state.save(replace(_updated(state, attempt, observation), request=Request.DUE))
        return True
    if not settled:
        return False
    if attempt.request is Request.IN_FLIGHT:
        state.save(replace(attempt, request=Request.DUE, lost=True))
    else:
        outcome = Outcome.INTERRUPTED if attempt.started_at else Outcome.INTERNAL_ERROR
        close(state, attempt, NOTHING, Ending(outcome, "SageMaker no longer knows of it"))
    return True


def _updated(
    state: CaseState, attempt: Attempt, observation: Observation, *, began: bool = False
) -> Attempt:
    """The attempt with its jobs and its start; the same object if neither is news."""
    jobs = tuple(job.name for job in observation.jobs)
    if len(jobs) > len(attempt.jobs):
        attempt = replace(attempt, jobs=jobs)
    if attempt.started_at is None:
        started_at = observation.started_at
        if started_at is None and (began or any(job.trained for job in observation.jobs)):
            started_at = state.now  # SageMaker may leave TrainingStartTime out
        if started_at is not None:
            attempt = replace(attempt, started_at=started_at, noticed_at=state.now)
    return attempt


def _remember_start(state: CaseState, before: Attempt, after: Attempt) -> None:
    if before.started_at is None and after.started_at is not None:
        hints.remember(state, after.region, HintKind.SUCCESS)


def close(state: CaseState, attempt: Attempt, observation: Observation, ending: Ending) -> None:
    """Writes the outcome and releases the reservation in one commit, and so only once."""
    if attempt.stopping:
        ending = Ending(attempt.stopping, attempt.detail)
    cost = sum(job.billed_seconds for job in observation.jobs) * attempt.hourly_price / 3600
    last_end = observation.jobs[-1].ended_at if observation.jobs else None
    began = ending.ran > 0 or ending.outcome in (Outcome.INTERRUPTED, Outcome.HOST_FAULT)
    closed = replace(
        _updated(state, attempt, observation, began=began),
        outcome=ending.outcome,
        detail=ending.detail[:1024],
        ran=ending.ran,
        cost=cost,
        undeleted=attempt.executions > 0,
        ended_at=last_end or state.now,
    )
    state.save(closed, charges=budget.release_budget(attempt, cost))
    log.info("%s in %s ended: %s", attempt.job, attempt.region, ending.outcome)
    _remember_start(state, attempt, closed)
    if observation.jobs:
        hints.remember(state, attempt.region, HintKind.QUOTA_FREED)
    if not attempt.stopping:
        hints.remember_outcome(state, attempt, ending.outcome, ending.detail)
    if closed.undeleted:
        delete_pipeline(state, state.attempt(attempt.number))


def delete_pipeline(state: CaseState, attempt: Attempt) -> None:
    try:
        state.services.workloads.clean(attempt.workload)
    except Unavailable as error:
        log.warning("%s in %s is not deleted yet: %s", attempt.job, attempt.region, error)
        return
    except Refused as error:
        # Asking again would not help, and an idle pipeline is not billed.
        log.error("%s in %s cannot be deleted: %s", attempt.job, attempt.region, error)
    state.save(replace(attempt, undeleted=False))


def marked(attempt: Attempt, why: Outcome, now: float) -> Attempt:
    """Commit this before `send_stop`: an attempt that we stopped must never be judged."""
    return replace(attempt, stopping=why, stopping_since=now)


def send_stop(services: Services, attempt: Attempt) -> bool:
    """False if the region did not answer. The row stays open, so the stop will be sent again."""
    if attempt.never_created:
        return True
    try:
        services.workloads.stop(attempt.workload)
    except (Unavailable, Refused) as error:
        log.warning("%s in %s is not stopped yet: %s", attempt.job, attempt.region, error)
        return isinstance(error, Refused)
    return True
