"""Turns botocore's errors into `Unavailable` and `Refused`."""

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
    """Raises `Unavailable` for a transient error, throttling included, and `Refused` for others."""
    try:
        yield
    except exceptions.ClientError as error:
        raise translate(error) from error
    except _NO_ANSWER as error:
        raise Unavailable(str(error)) from error


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """As `translated`, but swallows a refusal that has one of these error codes."""
    try:
        with translated():
            yield
    except Refused as refusal:
        if refusal.code not in codes:
            raise
