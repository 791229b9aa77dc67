"""A case as a plan freezes it: everything needed to run and judge it, and nothing to look up."""

import hashlib
import json
from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from seatrial.model.expect import Expect
from seatrial.model.image import Accelerator, Image
from seatrial.model.value import Value

Launcher = Literal[
    "process",
    "torch_distributed",
    "mpi",
    "pytorch_ddp",
    "smdataparallel",
    "pytorch_xla",
    "chainer",
    "model_trainer",
    "image",
]

MAX_CASES_IN_A_RUN = 500
# Billed past the runtime limit at worst: the two minutes' grace after SIGTERM, and the upload.
_BILLED_PAST_TIMEOUT = 600


class Package(Value):
    """A folder as a deterministic .tar.gz, known by its hash."""

    sha256: str
    unpacked: bool = False  # staged as loose files, for a channel that is not a source archive


class Case(Value):
    id: str
    accelerator: Accelerator  # what the instance type has, and so what the ranks must have used
    instance_type: str
    instance_count: int = 1
    processes_per_host: int = 1
    launcher: Launcher = "process"
    source: Package | None = None
    entry_point: str | None = None
    hyperparameters: dict[str, JsonValue] = {}
    environment: dict[str, str] = {}
    timeout: int = 1800  # seconds, for each job
    network: bool = False
    expect: Expect = Expect()
    hourly_price: float = 0  # US dollars for all of its instances; not part of the definition

    @property
    def world_size(self) -> int:
        return self.instance_count * self.processes_per_host

    @property
    def executions(self) -> int:
        """How many pipeline executions run, one after another. 0 for a plain job."""
        return 0

    @property
    def packages(self) -> tuple[Package, ...]:
        """All that must be staged in a region before the case can run there."""
        return (self.source,) if self.source else ()

    @property
    def needs_aws(self) -> str | None:
        """Why the case cannot run offline, if it cannot."""
        return None

    def unfit(self, region: str) -> str | None:
        """Why the definition rules a region out (its `regions`, or no data there), if it does."""
        return None

    @property
    def max_cost(self) -> float:
        """The most that one attempt can cost, in US dollars."""
        seconds = (self.timeout + _BILLED_PAST_TIMEOUT) * max(self.executions, 1)
        return self.hourly_price * seconds / 3600

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the definition. Defaults are left out, so a new field changes no old hash."""
        definition = self.model_dump(mode="json", exclude={"hourly_price"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


class NotSelected(Value):
    id: str
    reason: str


class Terms(Value):
    """The configuration that a run keeps, whatever is deployed while it goes on."""

    regions: tuple[str, ...]
    capacity_wait: float  # seconds
    budget: float
    daily_budget: float
    fail_fast: bool = False


class Plan(Value):
    image: Image
    terms: Terms
    cases: tuple[Case, ...] = ()
    not_selected: tuple[NotSelected, ...] = ()
    partial: bool = False  # narrowed or altered by hand, so it never stands as the image's pass
    promote_to: str | None = None  # the tag that a complete pass on AWS gives the digest
    why_empty: str = ""  # for a plan with no cases: the cause, and how to mend it
    warnings: tuple[str, ...] = ()
