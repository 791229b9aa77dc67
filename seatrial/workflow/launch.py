"""Launch: make one create call, for a new attempt or for one that is due."""

import re
from dataclasses import replace

from seatrial.aws.names import Names
from seatrial.domain.attempt import Attempt, Outcome, Request
from seatrial.domain.errors import CapacityError, OverBudget, Refused, Unavailable
from seatrial.domain.image import Replica
from seatrial.domain.run import Obstacle
from seatrial.scheduling import budget, moves
from seatrial.scheduling.limits import CASES_AT_ONCE
from seatrial.workflow import log
from seatrial.workflow.shared.advance import advance, to_output
from seatrial.workflow.shared.case_state import CaseState
from seatrial.workflow.shared.create import create
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.step_output import StepOutput
from seatrial.workflow.shared.waiting import held_back

_LONGEST_JOB_NAME = 63
_NO_REPLICA = {
    Replica.ON_ITS_WAY: "the image's replica has not arrived",
    Replica.NOT_COMING: "the image is not in this region, and no replica is coming: ECR copies "
    "only what is pushed after its rule was made. Push a new tag, or start a replication backfill",
}


def launch(services: Services, run_id: str, case_id: str, tasks_run: int) -> StepOutput:
    state = CaseState.load(services, run_id, case_id)
    if wait := held_back(state, tasks_run):
        return to_output(state, tasks_run, wait)
    if state.case.began_at is None and state.is_searching:
        place = state.case.position if state.case.position < CASES_AT_ONCE else 0
        state.save(
            replace(state.case, began_at=state.now + place * services.settings.timings.stagger)
        )

    move = advance(state)
    if isinstance(move, moves.Launch):
        attempt = _open_attempt(state, move.region)
    elif isinstance(move, moves.RetryCreate):
        attempt = _claim(state, move.attempt)
    else:
        return to_output(state, tasks_run, move)

    if attempt and (refusal := create(state, attempt)):
        raise CapacityError(f"{attempt.region}: {refusal.detail}")
    return to_output(state, tasks_run, advance(state))


def _claim(state: CaseState, due: Attempt) -> Attempt:
    # The case row is part of the commit, so that a verdict bars this call too.
    claimed = replace(due, request=Request.IN_FLIGHT, asked_at=state.now, asks=due.asks + 1)
    state.save(claimed, state.case)
    return state.attempt(due.number)


def _open_attempt(state: CaseState, region: str) -> Attempt | None:
    """Writes the attempt's row, or else what stands in its way."""
    if obstacle := _prepare(state, region):
        log.info("passing over %s: %s", region, obstacle.reason)
        state.save(replace(state.case, obstacles={**state.case.obstacles, region: obstacle}))
        return None

    case, now = state.case, state.now
    hedge = any(not attempt.hedge for attempt in state.open_attempts)
    charges = budget.reservation(case, now, hedge=hedge)
    repeated = _repeated_quota_refusal(state, region)
    number = repeated.number if repeated else case.attempts + 1
    attempt = Attempt(
        revision=repeated.revision if repeated else 0,
        run_id=case.run_id,
        case_id=case.definition.id,
        number=number,
        region=region,
        job=_job_name(state, number),
        executions=case.definition.executions,
        hedge=hedge,
        hourly_price=case.definition.hourly_price,
        reserved=budget.worst_case(case),
        counters=tuple(charge.counter for charge in charges),
        created_at=now,
        asked_at=now,
    )
    try:
        counted = replace(case, attempts=max(case.attempts, number), over_budget=None)
        state.save(attempt, counted, charges=charges)
    except OverBudget as error:
        charge = next(charge for charge in charges if charge.counter == error.counter)
        refusal = budget.refusal(state.services.store, case, charge, now, hedge=hedge)
        state.save(replace(case, over_budget=refusal))
        return None
    return state.attempt(number)


def _repeated_quota_refusal(state: CaseState, region: str) -> Attempt | None:
    """A row to use again, so that hours in a queue do not leave thousands. It never had a job."""
    last_two = [attempt for attempt in state.attempts if attempt.region == region][-2:]
    refused = [a for a in last_two if a.outcome is Outcome.QUOTA_BUSY and not (a.lost or a.jobs)]
    return refused[1] if len(refused) == 2 and not refused[1].executions else None


def _prepare(state: CaseState, region: str) -> Obstacle | None:
    """Confirms the image, and stages the scripts, in a region."""
    services, case = state.services, state.case
    if region not in services.settings.regions:
        return Obstacle(reason="it is no longer configured", at=state.now, lasting=True)
    earlier = [attempt for attempt in state.attempts if attempt.region == region]
    if earlier and earlier[-1].outcome is not Outcome.PULL_ERROR:
        return None
    try:
        replica = services.images.replica(case.image.repository, case.image.digest or "", region)
        if replica is not Replica.PRESENT:
            lasting = replica is Replica.NOT_COMING
            return Obstacle(reason=_NO_REPLICA[replica], at=state.now, lasting=lasting)
        for package in case.definition.packages:
            services.artifacts.stage(package, region)
    except Unavailable as error:
        return Obstacle(reason=f"it did not answer: {error}", at=state.now, lasting=False)
    except Refused as error:
        return Obstacle(reason=str(error), at=state.now, lasting=True)
    return None


def _job_name(state: CaseState, number: int) -> str:
    """Run, position and number make it unique. The case's id is there for people, if it fits."""
    case = state.case
    prefix = Names(state.services.settings.name).prefix_for(case.definition.network)
    head, tail = f"{prefix}{case.run_id}-{case.position}", f"-{number}"
    words = re.sub(r"[^a-z0-9]+", "-", f"-{case.definition.id.lower()}")
    return head + words[: _LONGEST_JOB_NAME - len(head) - len(tail)].rstrip("-") + tail
