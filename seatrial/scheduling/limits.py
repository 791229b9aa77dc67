"""The numbers of the state machines and schedules, for the stacks and for whatever plays them."""

from dataclasses import dataclass

from seatrial.domain.errors import Conflict, Unavailable

CASES_AT_ONCE = 40
REAP_MINUTES = 5
SWEEP_MINUTES = 15

FIRST_PAUSE = 1  # seconds
BACKOFF_RATE = 2


@dataclass(frozen=True)
class Retry:
    """Each pause is drawn between nothing and the backoff, which stops at `longest_pause`."""

    errors: tuple[str, ...]
    attempts: int  # after the first
    longest_pause: int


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
DEATHS = Retry(
    ("Lambda.Unknown", "Sandbox.Timedout", "Runtime.ExitError", "States.Timeout"),
    attempts=2,
    longest_pause=5,
)
STEP_RETRIES = (CONFLICTS, OUTAGES, THROTTLES, DEATHS)
