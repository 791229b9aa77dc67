"""One seeded trial: pushes, faults and interference, and then calm until nothing is left to do."""

import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from benchmarks.chaos.audit import Audit
from benchmarks.chaos.faults import Faults
from benchmarks.chaos.faulty import faulty_services
from benchmarks.chaos.removals import Safeguard, without_mend, write_after_create
from benchmarks.chaos.truth import Truth
from benchmarks.world.machines import Crash, Execution
from benchmarks.world.world import REGIONS, World
from seatrial.config.catalog import Catalog
from seatrial.domain.errors import Conflict, Unavailable
from seatrial.domain.run import Run
from seatrial.planning.project import load_project
from seatrial.scheduling.limits import REAP_MINUTES, SWEEP_MINUTES
from seatrial.workflow.control import control
from seatrial.workflow.reap import reap
from seatrial.workflow.shared.commands import Cancel, Rerun, Waive

_REPOSITORY = "trainer"
_STORM = 1500  # seconds in which things go wrong
_LONGEST_CALM = 8 * 3600


@dataclass(frozen=True)
class Report:
    seed: int
    violations: list[str]
    faults: Counter[str]
    verdicts: Counter[str]
    jobs: int


@cache
def _catalog() -> Catalog:
    return load_project(Path(__file__).with_name("gate") / "seatrial.yaml", sdk=True).catalog


def _drawn_catalog(rng: random.Random) -> Catalog:
    terms = {
        "capacity_wait": rng.choice((300, 1200)),
        "budget": rng.choice((10, 16, 30, 150)),
        "daily_budget": rng.choice((20, 45, 500, 500)),
        "fail_fast": rng.random() < 0.2,
    }
    catalog = _catalog()
    return catalog.model_copy(update={"config": catalog.config.model_copy(update=terms)})


class Trial:
    def __init__(
        self,
        seed: int,
        without: Safeguard | None = None,
        trace: Callable[[str], None] | None = None,
    ) -> None:
        self._seed, self._without = seed, without
        self._rng = rng = random.Random(seed)
        self._truth = Truth(rng)
        self.world = world = World(_drawn_catalog(rng), self._truth.conditions, self._truth.outputs)
        start = world.clock.now()
        down_at = start + rng.uniform(0, _STORM / 2)
        outage = {rng.choice(REGIONS): (down_at, down_at + rng.uniform(30, _STORM / 2))}
        self._faults = Faults(
            world.clock,
            rng,
            rate=rng.choice((0.003, 0.02, 0.06, 0.15)),
            calm_at=start + _STORM,
            outages=outage if rng.random() < 0.3 else {},
            trace=trace or (lambda line: None),
        )
        self._audit = Audit(world, self._truth, self._faults)
        world.services = faulty_services(world, self._faults)
        if without == "write-ahead":
            world.services = write_after_create(world.services)
        world.machines.on_end = self._execution_ended

    def run(self) -> Report:
        with without_mend(self._without):
            return self._run()

    def _run(self) -> Report:
        world, rng = self.world, self._rng
        world.schedule(reap_every=None, sweep_every=SWEEP_MINUTES * 60)
        world.clock.every(REAP_MINUTES * 60, lambda: world.invoke("reap", self._reaper_turn))
        for image in range(rng.choice((1, 1, 2))):
            for tag in rng.sample(
                [f"pr-{image}", f"v{image}-gpu", f"alias-{image}"], rng.randint(1, 2)
            ):
                world.clock.after(rng.uniform(0, 200), partial(self._push, tag, f"image {image}"))
        for _ in range(rng.choice((0, 0, 1, 2))):
            world.clock.after(rng.uniform(0, 500), self._interfere)
        if rng.random() < 0.3:
            world.clock.after(rng.uniform(0, _STORM), self._waive_and_rerun)

        world.clock.run(_STORM)
        for _ in range(_LONGEST_CALM // 300):
            world.clock.run(300)
            if self._audit.is_at_rest():
                break
        verdicts = Counter(str(run.verdict) for run in world.store.all(Run))
        jobs = len(world.sagemaker.jobs())
        return Report(self._seed, self._audit.violations(), self._faults.injected, verdicts, jobs)

    def _push(self, tag: str, content: str) -> None:
        digest = self.world.images.push(_REPOSITORY, tag, content)
        self._audit.pushed(_REPOSITORY, digest, tag)
        self._deliver(tag, partial(self.world.push_event, _REPOSITORY, tag, digest))

    def _execution_ended(self, execution: Execution) -> None:
        if execution.status == "SUCCEEDED" or self._without == "reaper":
            return

        def send(delay: float) -> None:
            self.world.clock.after(delay, partial(self.world.execution_ended, execution))

        self._deliver(f"{execution.run_id} {execution.status}", send)

    def _deliver(self, event: str, send: Callable[[float], None]) -> None:
        faults, rng = self._faults, self._rng
        if faults.strikes("lost event", event, 0.2):
            return
        send(rng.uniform(0, 300) if faults.strikes("reordered event", event, 0.2) else 0)
        while faults.strikes("duplicate event", event, 0.3):
            send(rng.choice((0, rng.uniform(0, 300))))

    def _interfere(self) -> None:
        """What an operator, or Step Functions itself, may do to a run."""
        world, rng = self.world, self._rng
        if not world.machines.runs:
            return
        run = rng.choice(list(world.machines.runs.values()))
        kind = rng.choice(("abort", "abort", "abort of a case", "redrive", "cancel", "rerun"))
        self._faults.strikes(kind, run.run_id, 1)
        if kind == "abort":
            world.machines.abort(run, rng.choice(("ABORTED", "TIMED_OUT")), rng.random() < 0.7)
        elif kind == "abort of a case" and run.children:
            world.machines.abort(rng.choice(run.children))
        elif kind == "redrive":
            world.machines.restart(run.run_id)
        elif kind in ("cancel", "rerun"):
            command = Cancel(run_id=run.run_id) if kind == "cancel" else Rerun(run_id=run.run_id)
            world.invoke("control", lambda: control(world.services, command))

    def _waive_and_rerun(self) -> None:
        """Each command is sent once, as the command line would."""
        world = self.world
        for run in world.store.all(Run)[-1:]:
            self._faults.strikes("waiver", run.id, 1)
            for case_id in run.case_ids:
                waiver = Waive(run_id=run.id, case_id=case_id, reason="r", author="a", until=2e9)
                self._audit.passes.waiving(run.image.digest or "", waiver)
                with suppress(Unavailable, Conflict, Crash):
                    control(world.services, waiver)
                self._audit.passes.waiving(run.image.digest or "", waiver)  # a step can stall
            world.invoke("control", partial(control, world.services, Rerun(run_id=run.id)))

    def _reaper_turn(self) -> None:
        with self._audit.reaper_turn():
            if self._without != "reaper":
                reap(self.world.services)
