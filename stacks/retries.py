"""The errors that the state machines retry, and how often."""

from dataclasses import dataclass

from aws_cdk import Duration
from aws_cdk import aws_stepfunctions as sfn

from seatrial.domain.errors import Conflict, Unavailable


@dataclass(frozen=True)
class Retry:
    """Exponential backoff from one second up to `longest_pause`, with full jitter."""

    errors: tuple[str, ...]
    attempts: int  # after the first
    longest_pause: int

    def add_to(self, task: sfn.TaskStateBase) -> None:
        task.add_retry(
            errors=list(self.errors),
            interval=Duration.seconds(1),
            backoff_rate=2,
            max_attempts=self.attempts,
            max_delay=Duration.seconds(self.longest_pause),
            jitter_strategy=sfn.JitterType.FULL,
        )


CONFLICTS = Retry((Conflict.__name__,), attempts=10, longest_pause=5)
OUTAGES = Retry(
    (
        Unavailable.__name__,
        "Lambda.ServiceException",
        "Lambda.AWSLambdaException",
        "Lambda.SdkClientException",
        "Lambda.ClientExecutionTimeoutException",
    ),
    attempts=10,
    longest_pause=120,
)
# A new account may run only ten Lambdas at once.
THROTTLES = Retry(("Lambda.TooManyRequestsException",), attempts=30, longest_pause=60)
CRASHES = Retry(
    (
        "Lambda.Unknown",
        "Sandbox.Timedout",
        "Runtime.ExitError",
        "Runtime.OutOfMemory",
        "States.Timeout",
    ),
    attempts=2,
    longest_pause=5,
)
STEP_RETRIES = (CONFLICTS, OUTAGES, THROTTLES, CRASHES)

START_FAULTS = Retry(
    (
        "StepFunctions.AWSStepFunctionsException",
        "StepFunctions.ExecutionLimitExceededException",
        "StepFunctions.SdkClientException",
    ),
    attempts=10,
    longest_pause=60,
)
