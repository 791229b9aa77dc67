"""What the command line asks of a deployed gate's control function, and its reply."""

from typing import Annotated, Literal

from pydantic import Field

from seatrial.config.catalog import Suite
from seatrial.domain.image import ImageRef
from seatrial.domain.value import Value


class Start(Value):
    """Start or join the run for an image."""

    action: Literal["start"] = "start"
    image: ImageRef
    only: tuple[str, ...] = ()  # case globs
    capacity_wait: float | None = Field(None, gt=0, le=12 * 3600)
    suite: Suite | None = None  # run this instead; its packages are already in the home bucket


class Find(Value):
    """The latest run of a tag's whole plan, or the worst among a digest's tags. Starts nothing."""

    action: Literal["find"] = "find"
    image: ImageRef


class Rerun(Value):
    action: Literal["rerun"] = "rerun"
    run_id: str
    failed: bool = False
    capacity_wait: float | None = Field(None, gt=0, le=12 * 3600)


class Cancel(Value):
    action: Literal["cancel"] = "cancel"
    run_id: str


class Waive(Value):
    action: Literal["waive"] = "waive"
    run_id: str  # names the digest
    case_id: str
    reason: str = Field(min_length=1, max_length=1000)
    author: str = Field(min_length=1, max_length=200)
    until: float


Command = Annotated[Start | Find | Rerun | Cancel | Waive, Field(discriminator="action")]


class Reply(Value):
    run_id: str | None = None  # None when Find finds nothing
    joined: bool = False
    catalog: str = ""  # the fingerprint of the deployed suites and rules
    warnings: tuple[str, ...] = ()
    error: str | None = None  # a usage error, for exit code 2
