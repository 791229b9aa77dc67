"""A run on a gate that is deployed on this machine for as long as the run lasts."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.cli.gate import GateClient, config_flags, connect
from seatrial.cli.images import NamedImage, local_plan, unseen_record
from seatrial.cli.messages import say_step, warn
from seatrial.cli.request import Request, start
from seatrial.model.result import Result
from seatrial.model.verdict import Verdict
from seatrial.offline.hosts.choice import chosen_hosts
from seatrial.offline.hosts.container import ContainerHosts
from seatrial.offline.session import offline_gate
from seatrial.planning.project import load_project


@dataclass(frozen=True)
class OfflineRun:
    request: Request
    config: Path
    suite_file: Path | None
    scenario: Path | None
    container: str | None
    python: Path | None

    @contextmanager
    def started(self) -> Iterator[tuple[GateClient, str]]:
        """Checks the plan, deploys and starts the run. Yields the gate and the run's id."""
        hosts = chosen_hosts(self.container, self.python)
        image = hosts.image if isinstance(hosts, ContainerHosts) else None
        labels = dict(image.labels) if image else {}
        self._check_plan(labels)
        ref = self.request.image.ref
        digest = image.digest if image else ref.digest
        if ref.digest not in (None, digest):
            warn(f"{self.container} is run, and its digest is {digest}, not {ref.digest}.")
        with (
            offline_gate(self.config, scenario=self.scenario, hosts=hosts, progress=say_step) as up,
            connect(self.config) as gate,
        ):
            quiet = not self.request.is_plain
            digest = up.push(ref.repository, ref.tag or "", labels, digest=digest, quiet=quiet)
            pushed = NamedImage(ref.model_copy(update={"digest": digest}) if ref.digest else ref)
            yield gate, start(gate, replace(self.request, image=pushed))

    def again(self, result: Result) -> str | None:
        """The same command, narrowed to what did not pass. None if it would run no case."""
        if not result.cases:
            return None
        unpassed = [case.id for case in result.cases if case.verdict is not Verdict.PASSED]
        only = unpassed if 0 < len(unpassed) < len(result.cases) else self.request.only
        flags = [("--container", self.container), ("--python", self.python)]
        flags += [("--scenario", self.scenario)]
        flags += [("--suite", self.suite_file), *(("--case", glob) for glob in only)]
        words = [str(word) for flag, value in flags if value for word in (flag, value)]
        image = str(self.request.image)
        return shlex.join(
            ["seatrial", "run", image, "--offline", *config_flags(self.config), *words]
        )

    def _check_plan(self, labels: dict[str, str]) -> None:
        image, suite = self.request.image, self.request.suite
        catalog = load_project(self.config, offline=True).catalog
        image.require_region(catalog.config.home)
        if image.account:
            warn("offline, no registry is read: only the repository and the tag of the URI count.")
        record, instead = unseen_record(image.ref, labels), suite.suite if suite else None
        local_plan(catalog, record, image.ref.tag, self.request.only, instead, offline=True)
