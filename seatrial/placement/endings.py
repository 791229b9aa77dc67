"""What it means when a workload has ended, and we did not stop it."""

from dataclasses import dataclass

from seatrial.model.attempt import RAN, Outcome
from seatrial.model.job import Job, Observation
from seatrial.placement.refusals import is_throttling, read_refusal

# A job writes part of its own FailureReason, after `AlgorithmError: `. So only prefixes count.
_BEFORE_TRAINING = (
    ("CapacityError", Outcome.CAPACITY_ERROR),
    ("InsufficientCapacityError", Outcome.INSUFFICIENT_CAPACITY),
    ("ClientError: Cannot pull", Outcome.PULL_ERROR),
    ("ClientError: CannotPull", Outcome.PULL_ERROR),
    ("ClientError: CannotStart", Outcome.FAILED),
    ("ClientError", Outcome.REJECTED),
)
# A ClientError is about the account (roles, keys, buckets), unless the job outgrew its instance.
_AFTER_TRAINING_BEGAN = (
    ("ClientError: Please use an instance type with more memory", Outcome.FAILED),
    ("ClientError: Out of Memory", Outcome.FAILED),
    ("ClientError", Outcome.INTERRUPTED),
    ("InternalServerError", Outcome.INTERRUPTED),
    ("CapacityError", Outcome.INTERRUPTED),
    ("InsufficientCapacityError", Outcome.INTERRUPTED),
)


@dataclass(frozen=True, slots=True)
class Ending:
    outcome: Outcome
    detail: str
    ran: int = 0  # how many of its jobs left evidence


def read_ending(observation: Observation, executions: int) -> Ending:
    ran = 0
    for job in observation.jobs:
        outcome, detail = _read_job(job)
        ran += outcome in RAN
        if outcome is not Outcome.COMPLETED:
            return Ending(outcome, detail, ran)
    failure = observation.failure
    if ran >= max(executions, 1):
        return Ending(Outcome.INTERRUPTED if failure else Outcome.COMPLETED, failure, ran)
    if "CreateTrainingJob" in failure and not is_throttling("", failure):
        refusal = read_refusal("", failure)
        return Ending(refusal.outcome, refusal.detail, ran)
    shortage = failure.startswith(("CapacityError", "InsufficientCapacityError"))
    outcome = Outcome.CAPACITY_ERROR if shortage else Outcome.INTERNAL_ERROR
    return Ending(outcome, failure or "the pipeline ended without a job", ran)


def _read_job(job: Job) -> tuple[Outcome, str]:
    reason = job.failure_reason
    if job.status == "Completed":
        return Outcome.COMPLETED, ""
    if job.status != "Failed":
        return _read_stop(job)
    if reason.startswith("AlgorithmError"):
        return Outcome.FAILED, reason
    for prefix, outcome in _AFTER_TRAINING_BEGAN if job.trained else _BEFORE_TRAINING:
        if reason.startswith(prefix):
            return outcome, reason
    return Outcome.FAILED if job.trained else Outcome.INTERNAL_ERROR, reason or "no reason given"


def _read_stop(job: Job) -> tuple[Outcome, str]:
    if job.started_at is None and not job.trained:
        return Outcome.PENDING_TIMEOUT, "it was stopped while it waited for capacity"
    if job.secondary_status != "MaxRuntimeExceeded":
        return Outcome.INTERRUPTED, "it was stopped, and not by Seatrial"
    if job.trained:
        return Outcome.TIMED_OUT, "it ran past its timeout"
    return Outcome.INTERNAL_ERROR, "its timeout passed before training began"
