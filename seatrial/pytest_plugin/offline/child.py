"""The offline process. It prints one line of JSON, and serves until its standard input closes."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from seatrial.cli.messages import say_step
from seatrial.config.catalog import Catalog
from seatrial.config.gate import Config
from seatrial.config.loading import load_config
from seatrial.config.rule import Rule
from seatrial.model.errors import UsageError
from seatrial.model.image import ImageRef
from seatrial.offline.emulator.process import Emulator
from seatrial.offline.hosts.choice import default_hosts
from seatrial.offline.hosts.container import ContainerHosts
from seatrial.offline.sagemaker.scenario import load_scenario
from seatrial.offline.sdk import sdk_variables
from seatrial.offline.session import OfflineGate
from seatrial.offline.variables import applied, offline_variables
from seatrial.planning.project import Project, for_offline
from seatrial.pytest_plugin.offline.parent import GATE_VARIABLE, OfflineSettings

_REGIONS = ("us-west-2", "us-east-1")  # where there is no configuration


def main(settings: OfflineSettings) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with TemporaryDirectory(prefix="seatrial-") as scratch:
            folder = Path(scratch)
            serving = _gate(settings, settings.image, folder) if settings.image else _bare(folder)
            with serving as variables:
                print(json.dumps({"variables": variables}), flush=True)
                sys.stdin.read()
    except UsageError as error:
        print(json.dumps({"error": str(error)}), flush=True)


@contextmanager
def _bare(scratch: Path) -> Iterator[dict[str, str]]:
    emulator = Emulator(_REGIONS[0])
    variables = offline_variables(_REGIONS[0], emulator.url, emulator.url)
    with (
        applied(variables),
        emulator.running(scratch, emulator.url),
        sdk_variables(emulator) as sdk,
    ):
        yield variables | sdk


@contextmanager
def _gate(settings: OfflineSettings, image: ImageRef, scratch: Path) -> Iterator[dict[str, str]]:
    project = _project(settings.config, image.repository)
    scenario = load_scenario(settings.scenario) if settings.scenario else None
    container = ContainerHosts.of(settings.container) if settings.container else None
    gate = OfflineGate(project, container or default_hosts(), scratch, scenario)
    with applied(gate.variables), gate.running(say_step), sdk_variables(gate.emulator) as sdk:
        labels = container.image.labels if container else {}
        digest = image.digest or (container.image.digest if container else None)
        gate.push(image.repository, image.tag or "", labels, digest=digest, quiet=True)
        yield gate.variables | sdk | {GATE_VARIABLE: gate.names.gate}


def _project(path: Path | None, repository: str) -> Project:
    """The configuration's regions, limits and traits, without its suites."""
    plain = {repository: (Rule(),)}
    config = load_config(path) if path else Config(regions=_REGIONS, repositories=plain)
    rules = (plain | config.repositories)[repository]
    bare = tuple(rule.model_copy(update={"suites": None}) for rule in rules)
    config = for_offline(config).model_copy(update={"repositories": {repository: bare}})
    return Project(config, Catalog(config=config, suites={}), {})


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        main(OfflineSettings.model_validate_json(sys.argv[1]))
