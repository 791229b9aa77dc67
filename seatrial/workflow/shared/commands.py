"""What the command line asks of a deployed gate's control function, and its reply."""

import json
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from seatrial.config.catalog import Suite
from seatrial.domain.image import ImageRef
from seatrial.domain.value import Value

PROOF = "proof"  # the key in a payload


class Start(Value):
    """Start or join the run for an image."""

    action: Literal["start"] = "start"
    image: ImageRef
    only: tuple[str, ...] = ()  # case globs
    capacity_wait: float | None = Field(None, gt=0, le=12 * 3600)
    suite: Suite | None = None  # run this instead; its packages are already in the home bucket
    fresh: bool = False  # reuse no verdict


class Find(Value):
    """The latest run of a tag's whole plan, or the worst among a digest's tags. Starts nothing."""

    action: Literal["find"] = "find"
    image: ImageRef


class Selftest(Value):
    """Start a partial run of the selftest's suite, whose packages are in the home bucket."""

    action: Literal["selftest"] = "selftest"
    image: ImageRef
    suite: Suite
    budget: float = Field(gt=0, le=1)


class Recorded(Value):
    """A command whose sender is recorded. Its payload may carry a proof of who that is."""

    run_id: str
    author: str | None = Field(None, min_length=1, max_length=200)


class Rerun(Recorded):
    action: Literal["rerun"] = "rerun"
    failed: bool = False
    capacity_wait: float | None = Field(None, gt=0, le=12 * 3600)


class Cancel(Recorded):
    action: Literal["cancel"] = "cancel"


class Waive(Recorded):
    """The run names the digest."""

    action: Literal["waive"] = "waive"
    case_id: str
    reason: str = Field(min_length=1, max_length=1000)
    author: str = Field(min_length=1, max_length=200)
    until: float


class Accept(Recorded):
    """The run's metrics become the level for later images of its line."""

    action: Literal["accept"] = "accept"
    case_id: str
    reason: str = Field(min_length=1, max_length=1000)
    author: str = Field(min_length=1, max_length=200)


Command = Annotated[
    Start | Find | Selftest | Rerun | Cancel | Waive | Accept, Field(discriminator="action")
]


class Reply(Value):
    run_id: str | None = None  # None when Find finds nothing
    joined: bool = False
    fresh: bool = False  # repeats the command's, which an older gate ignores
    catalog: str = ""  # the fingerprint of the deployed suites and rules
    warnings: tuple[str, ...] = ()
    error: str | None = None  # a usage error, for exit code 2


def subject_of(gate: str, payload: Mapping[str, object]) -> str:
    """What a proof is for, so that it serves no other command and no other gate."""
    return json.dumps([gate, {k: v for k, v in payload.items() if k != PROOF}], sort_keys=True)
