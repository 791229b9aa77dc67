"""The create call of an attempt whose row is already written, and what its answer means."""

from dataclasses import replace

from seatrial.domain.attempt import Attempt, Request
from seatrial.domain.errors import Conflict, Refused, Unavailable
from seatrial.domain.job import JobRequest
from seatrial.scheduling.endings import Ending
from seatrial.scheduling.refusals import Refusal, is_throttling, read_refusal
from seatrial.workflow import log
from seatrial.workflow.shared import tracking
from seatrial.workflow.shared.case_state import CaseState

_SHORTEST_PENDING_LIMIT = 1800  # SageMaker's minimum


def create(state: CaseState, attempt: Attempt) -> Refusal | None:
    """Returns the refusal if the region said no, and the attempt has been closed for it."""
    try:
        state.services.workloads.create(_job_request(state, attempt))
    except Unavailable as error:
        # The row stays in flight. Watch finds the job, or asks again once the lease has ended.
        log.warning("no answer to creating %s in %s: %s", attempt.job, attempt.region, error)
        return None
    except Refused as error:
        if is_throttling(error.code, error.message):
            state.save(replace(attempt, request=Request.DUE, detail="SageMaker throttled it"))
            return None
        return _refused(state, attempt, read_refusal(error.code, error.message))
    log.info("created %s in %s", attempt.job, attempt.region)
    _accepted(state, attempt)
    return None


def _job_request(state: CaseState, attempt: Attempt) -> JobRequest:
    settings, case = state.services.settings, state.case
    ours = {"seatrial:gate": settings.name, "seatrial:run": case.run_id}
    # We stop a pending job first. SageMaker's limit is for when the gate is not there to do it.
    pending_limit = settings.timings.pending_timeout + settings.timings.max_backoff
    return JobRequest(
        workload=attempt.workload,
        case=case.definition,
        image=case.image,
        site=settings.regions[attempt.region],
        tags=settings.tags | ours,
        pending_limit=max(int(pending_limit), _SHORTEST_PENDING_LIMIT),
    )


def _accepted(state: CaseState, attempt: Attempt) -> None:
    try:
        state.save(replace(attempt, request=Request.ACCEPTED, detail=""))
    except Conflict:
        # If the case was abandoned meanwhile, that stop came too early and found nothing.
        current = state.services.store.get(Attempt, *attempt.key)
        if current and current.stopping:
            tracking.send_stop(state.services, attempt)
        raise


def _refused(state: CaseState, attempt: Attempt, refusal: Refusal) -> Refusal | None:
    observation = None
    if attempt.lost or attempt.jobs:
        # The quota that is said to be busy may be held by our own job, from the unanswered call.
        try:
            observation = state.services.workloads.observe(attempt.workload)
        except (Unavailable, Refused):
            return None
        if observation and not observation.unfinished:
            _accepted(state, attempt)
            return None
    ran = len(observation.jobs) if observation else 0
    ending = Ending(refusal.outcome, refusal.detail, ran)
    tracking.close(state, attempt, observation or tracking.NOTHING, ending)
    return refusal
