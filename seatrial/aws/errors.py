"""Turns botocore's errors into the two that steps know."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions

from seatrial.domain.errors import Refused, SeatrialError, Unavailable

_PASSING_CODES = frozenset(
    {
        "ProvisionedThroughputExceededException",
        "RequestLimitExceeded",
        "RequestTimeout",
        "SlowDown",
        "Throttled",
        "Throttling",
        "ThrottlingException",
        "TooManyRequestsException",
        "TransactionConflictException",
        "TransactionInProgressException",
    }
)
_NO_ANSWER = (
    exceptions.ChecksumError,
    exceptions.ConnectionError,
    exceptions.FlexibleChecksumError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)


def translate(error: exceptions.ClientError) -> SeatrialError:
    code = error.response.get("Error", {}).get("Code", "")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if code in _PASSING_CODES or status == 429 or status >= 500:
        return Unavailable(str(error))
    return Refused(code, error.response.get("Error", {}).get("Message") or str(error))


@contextmanager
def translated() -> Iterator[None]:
    """Raises `Unavailable` for what may pass, throttling included, and `Refused` for a plain no."""
    try:
        yield
    except exceptions.ClientError as error:
        raise translate(error) from error
    except _NO_ANSWER as error:
        raise Unavailable(str(error)) from error


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """As `translated`, but a refusal with one of these codes only ends the block."""
    try:
        with translated():
            yield
    except Refused as refusal:
        if refusal.code not in codes:
            raise
