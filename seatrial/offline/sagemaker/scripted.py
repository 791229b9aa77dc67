"""The outcomes that a scenario or a simulation can give a request for instances."""

from dataclasses import dataclass
from typing import Literal, get_args

OutcomeName = Literal[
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
OUTCOME_NAMES: tuple[OutcomeName, ...] = get_args(OutcomeName)
Phase = Literal["pending", "starting", "training"]


@dataclass(frozen=True, slots=True)
class ScriptedOutcome:
    """An accepted job is Pending for `wait` seconds, and then meets its outcome.

    Its own pending limit comes first if that is shorter. Refusals take no time.
    """

    outcome: OutcomeName | Literal["refused", "failed", "stopped"] = "ok"
    wait: float = 0
    # The last three outcomes replay an exact message of SageMaker's.
    text: str = ""  # the error's message, the FailureReason, or the secondary status of the stop
    code: str = ""  # of the refusal
    during: Phase = "training"
    preparing: float = 0  # the last seconds of `wait`, in which it has its capacity already
    instance_type: str | None = None  # the one that it gets from a list; by default the first
