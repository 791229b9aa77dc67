"""Classifies the errors with which SageMaker refuses to create a job."""

import html
import re
from dataclasses import dataclass

from seatrial.domain.attempt import Outcome

_THROTTLED = frozenset(
    {"Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded"}
)
_QUOTA = re.compile(
    r"service limit '(?P<name>[^']+)' is (?P<limit>\d+).*?request delta of (?P<delta>\d+)", re.S
)
_ANY_LIMIT = re.compile("ResourceLimitExceeded|SAGEMAKER_RESOURCE_LIMIT")


@dataclass(frozen=True, slots=True)
class Refusal:
    outcome: Outcome
    detail: str
    limit: int | None = None  # the size of a busy quota


def is_throttling(code: str, message: str) -> bool:
    return code in _THROTTLED or "Rate exceeded" in message


def read_refusal(code: str, message: str) -> Refusal:
    """Classifies a refusal. A pipeline's step reports the message alone, so `code` may be empty."""
    if "is not available in this region" in message or "Unsupported instance type" in message:
        return Refusal(Outcome.NOT_OFFERED, "the instance type is not offered here")
    if quota := _QUOTA.search(html.unescape(message)):
        stated = f'the quota "{quota["name"]}" is {quota["limit"]}'
        if int(quota["delta"]) > int(quota["limit"]):
            return Refusal(Outcome.QUOTA_TOO_SMALL, f"{stated}; it needs to be {quota['delta']}")
        return Refusal(Outcome.QUOTA_BUSY, f"{stated}, and other jobs hold it", int(quota["limit"]))
    if code == "ResourceLimitExceeded" or _ANY_LIMIT.search(message):
        # Wording that we do not know: waiting costs nothing, and dropping the region could.
        return Refusal(Outcome.QUOTA_BUSY, message)
    return Refusal(Outcome.REJECTED, f"{code}: {message}" if code else message)
