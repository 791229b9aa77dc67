"""A whole deployment: ports, machines, and the rules that connect them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from benchmarks.world.artifacts import JobOutputs, MemoryArtifacts
from benchmarks.world.clock import Process, VirtualClock
from benchmarks.world.images import MemoryImages
from benchmarks.world.machines import Crash, Execution, Machines
from benchmarks.world.store import MemoryStore
from seatrial.aws.names import Names
from seatrial.aws.workloads import SageMakerWorkloads
from seatrial.config.catalog import Catalog
from seatrial.domain.job import Job
from seatrial.domain.result import Result
from seatrial.domain.settings import RegionResources, Settings
from seatrial.domain.timings import Timings
from seatrial.offline.sagemaker.region import Conditions
from seatrial.offline.sagemaker.service import SageMaker
from seatrial.workflow.intake import intake
from seatrial.workflow.reap import reap, reap_execution
from seatrial.workflow.shared.services import Services
from seatrial.workflow.sweep import sweep

REGIONS = ("us-west-2", "us-east-1", "us-east-2")
ACCOUNT = "123456789012"
EVENT_SECONDS = 0.5  # assumed, for EventBridge to deliver
_EVENT_RETRY_PAUSES = (60, 120, None)  # Lambda's own, for an asynchronous invocation


def settings_for(regions: Sequence[str] = REGIONS, timings: Timings | None = None) -> Settings:
    names = Names("seatrial")
    sites = {
        region: RegionResources(
            region=region,
            registry=f"{ACCOUNT}.dkr.ecr.{region}.amazonaws.com",
            bucket=names.bucket(ACCOUNT, region),
            isolated_role=names.role_arn("isolated-job", "aws", ACCOUNT, region),
            network_role=names.role_arn("network-job", "aws", ACCOUNT, region),
            pipeline_role=names.role_arn("pipeline", "aws", ACCOUNT, region),
        )
        for region in regions
    }
    return Settings(name=names.gate, regions=sites, timings=timings or Timings())


class MemoryAnnouncer:
    def __init__(self) -> None:
        self.results: list[Result] = []

    def announce(self, result: Result) -> None:
        self.results.append(result)


class World:
    """Steps get whatever `services` is when they run: replace it to wrap their ports."""

    def __init__(
        self,
        catalog: Catalog,
        conditions: Conditions | None = None,
        outputs_of: Callable[[Job], JobOutputs] = lambda job: JobOutputs(),
        settings: Settings | None = None,
    ) -> None:
        self.catalog = catalog
        self.clock = VirtualClock()
        self.sagemaker = SageMaker(self.clock, conditions)
        self.store = MemoryStore()
        self.images = MemoryImages(self.clock)
        self.artifacts = MemoryArtifacts(outputs_of)
        self.announcer = MemoryAnnouncer()
        self.machines = Machines(self.clock, lambda: self.services)
        self.machines.on_end = self.execution_ended
        self.services: Services = Services(
            settings=settings or settings_for(),
            catalog=lambda: self.catalog,
            clock=self.clock,
            store=self.store,
            workloads=SageMakerWorkloads(self.sagemaker.client),
            images=self.images,
            artifacts=self.artifacts,
            executions=self.machines,
            announcer=self.announcer,
        )

    def push(
        self, repository: str, tag: str, content: str = "", labels: Mapping[str, str] | None = None
    ) -> str:
        """Store an image and raise its event. Returns the digest."""
        digest = self.images.push(repository, tag, content or tag, labels)
        self.push_event(repository, tag, digest)
        return digest

    def push_event(self, repository: str, tag: str, digest: str, delay: float = 0) -> None:
        detail = {
            "action-type": "PUSH",
            "result": "SUCCESS",
            "repository-name": repository,
            "image-digest": digest,
            "image-tag": tag,
        }
        self.invoke("intake", lambda: intake(self.services, detail), delay)

    def execution_ended(self, execution: Execution) -> None:
        if execution.status != "SUCCEEDED":
            ids = execution.run_id, execution.case_id
            self.invoke("reap", lambda: reap_execution(self.services, *ids, execution.status))

    def schedule(self, *, reap_every: float | None, sweep_every: float | None) -> None:
        """They go on for ever, so `clock.run` then needs a limit."""
        if reap_every:
            self.clock.every(reap_every, lambda: self.invoke("reap", lambda: reap(self.services)))
        if sweep_every:
            self.clock.every(sweep_every, lambda: self.invoke("sweep", self._sweep))

    def invoke(self, step: str, call: Callable[[], Any], delay: float = 0) -> None:
        """As EventBridge invokes a Lambda: soon, and twice more if it fails."""

        def tries() -> Process:
            for pause in _EVENT_RETRY_PAUSES:
                self.machines.invocations[step] += 1
                try:
                    call()
                    return
                except (Exception, Crash) as error:
                    if pause is None:
                        self.machines.errors.append(error)
                        return
                yield pause

        self.clock.spawn(tries(), EVENT_SECONDS + delay)

    def _sweep(self) -> list[str]:
        return sweep(self.services)
