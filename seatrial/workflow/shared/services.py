"""Everything outside the process that a step can use."""

from collections.abc import Callable
from dataclasses import dataclass

from seatrial.config.catalog import Catalog
from seatrial.domain.ports import Announcer, Artifacts, Executions, Images, Store, Timer, Workloads
from seatrial.domain.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    catalog: Callable[[], Catalog]  # read on first use
    clock: Timer
    store: Store
    workloads: Workloads
    images: Images
    artifacts: Artifacts
    executions: Executions
    announcer: Announcer
