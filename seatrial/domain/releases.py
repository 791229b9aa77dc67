"""A repository's history as users and their programs see it. Fields are only ever added."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from seatrial.domain.changes import Changes
from seatrial.domain.image import Image
from seatrial.domain.value import Value
from seatrial.domain.verdict import RanOn, Verdict


class ReleaseCase(Value):
    verdict: Verdict = Field(description="A failure in any run, else a pass. Waivers do not count.")
    run_id: str = Field(description="The run that gave it.")
    instance_type: str
    instance_count: int
    metrics: dict[str, float] = {}


class Release(Value):
    """One digest, with all its runs."""

    image: Image
    pushed_at: datetime
    verdict: Verdict
    partial: bool = Field(description="It has had only partial runs.")
    run_ids: tuple[str, ...] = Field(description="Oldest first.")
    cases: dict[str, ReleaseCase]


class Trend(Value):
    """A metric by release, on the instance type and count that measured it last."""

    line: str
    case: str
    metric: str
    values: tuple[float, ...] = Field(description="Oldest first.")
    digests: tuple[str | None, ...] = Field(description="One for each value.")

    @property
    def last_change(self) -> float | None:
        """The last step, as a share of the value before it."""
        if len(self.values) < 2 or not self.values[-2]:
            return None
        return (self.values[-1] - self.values[-2]) / abs(self.values[-2])


class Break(Value):
    """The first release at which some cases failed."""

    cases: tuple[str, ...]
    image: Image
    run_id: str
    last_passed_in: str | None = Field(description="Null if they passed in no run that was read.")
    still_failing: tuple[str, ...] = Field(
        description="Those of `cases` that have not passed since."
    )
    changes: Changes | None = Field(None, description="Since `last_passed_in`.")


class Flaky(Value):
    """One definition of a case that both passed and failed on one digest."""

    case: str
    image: Image
    passed_in: tuple[str, ...]
    failed_in: tuple[str, ...]


class Line(Value):
    """Releases that follow one another."""

    name: str
    ran_on: RanOn
    releases: tuple[Release, ...] = Field(description="In the order of their pushes.")
    trends: tuple[Trend, ...]
    breaks: tuple[Break, ...]


class History(Value):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    repository: str
    case: str | None = Field(description="The case or glob that was asked for.")
    runs: int = Field(description="How many were read.")
    more: bool = Field(description="There are older runs than those.")
    lines: tuple[Line, ...] = Field(description="The one with the latest push first.")
    flaky: tuple[Flaky, ...]
