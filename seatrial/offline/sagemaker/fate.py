"""What becomes of a request for instances."""

from dataclasses import dataclass
from typing import Literal, get_args

FateName = Literal[
    "ok",
    "capacity-error",
    "insufficient-capacity",
    "pending",
    "pending-timeout",
    "quota-too-small",
    "quota-busy",
    "not-offered",
    "throttled",
    "lost-response",
    "internal-error",
    "pull-error",
]
FATE_NAMES: tuple[FateName, ...] = get_args(FateName)


@dataclass(frozen=True, slots=True)
class Fate:
    """An accepted job is Pending for `wait` seconds, and then meets its outcome.

    Its own pending limit comes first if that is shorter. Refusals take no time.
    """

    outcome: FateName = "ok"
    wait: float = 0
