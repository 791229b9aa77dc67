"""The gate that a command talks to."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from seatrial.cli.images import NamedImage, parse_image
from seatrial.cli.messages import warn
from seatrial.cli.options import CONFIG_VARIABLE, DEFAULT_CONFIG
from seatrial.cli.remote import Remote, reach
from seatrial.config.loading import load_config
from seatrial.domain.errors import UsageError
from seatrial.domain.image import ImageRef
from seatrial.domain.result import Result
from seatrial.domain.verdict import Verdict
from seatrial.report.wording import image_name
from seatrial.store.results import find_run, read_result
from seatrial.workflow.shared.commands import Command, Find, Reply


@dataclass(frozen=True)
class ChosenGate:
    remote: Remote
    flags: tuple[str, ...]  # what chose it, for the commands that are suggested

    def send(self, command: Command) -> Reply:
        reply = self.remote.send(command)
        for warning in reply.warnings:
            warn(warning)
        return reply

    def own(self, image: NamedImage) -> ImageRef:
        """The image's name within this gate's registry. A URI must name that very registry."""
        account = self.remote.account
        image.require_region(account.home)
        if image.account:
            image.require_account(account.caller.account)
        return image.ref

    def latest_run_id(self, image: NamedImage) -> str | None:
        return self.send(Find(image=self.own(image))).run_id

    def run_id(self, name: str) -> str:
        """The id of the run that a whole id, the start of one, or an image names."""
        if ":" not in name:
            return find_run(self.remote.store, name).id
        if run_id := self.latest_run_id(parse_image(name)):
            return run_id
        raise UsageError(f"{name} has no run. Start one with: {self.command('run', name)}")

    def result(self, run_id: str) -> Result:
        return read_result(self.remote.store, run_id, time.time())

    def command(self, *words: str) -> str:
        return shlex.join(["seatrial", *words, *self.flags])

    def again(self, result: Result) -> str | None:
        """The command that runs again what did not pass."""
        verdicts = {case.verdict for case in result.cases if not case.waived}
        if result.verdict is None:
            return None
        if Verdict.FAILED in verdicts:
            return self.command("rerun", result.run_id, "--failed")
        if Verdict.INCONCLUSIVE in verdicts:
            return self.command("rerun", result.run_id)
        return None if result.partial else self.command("run", image_name(result.image))


@contextmanager
def chosen_gate(config: Path, name: str | None = None) -> Iterator[ChosenGate]:
    if name:
        with reach(name, None) as remote:
            yield ChosenGate(remote, ("--gate", name))
        return
    loaded = load_config(config)
    with reach(loaded.name, loaded.home) as remote:
        yield ChosenGate(remote, config_flags(config))


def config_flags(config: Path) -> tuple[str, ...]:
    implied = Path(os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)
    return () if config == implied else ("--config", str(config))
