"""Puts a result where the command line asked for it."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from seatrial.cli.messages import say_step
from seatrial.domain.errors import UsageError
from seatrial.domain.result import Result
from seatrial.domain.verdict import Verdict
from seatrial.report.document import as_json
from seatrial.report.html import as_html
from seatrial.report.junit import as_junit
from seatrial.report.lines import console
from seatrial.report.markdown import as_markdown
from seatrial.report.terminal import print_result

_STANDARD_OUTPUT = Path("-")

_Format = Callable[[Result, str | None], str]


@dataclass(frozen=True)
class Reports:
    """The reports asked for. Their paths are checked before a run starts and costs anything."""

    json: bool = False
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None

    def __post_init__(self) -> None:
        paths = [path for path, _ in self._files()] + [_STANDARD_OUTPUT] * self.json
        for path in paths:
            if paths.count(path) > 1:
                where = "standard output" if path == _STANDARD_OUTPUT else path
                raise UsageError(f"two reports would go to {where}. Give each its own file.")
            if path != _STANDARD_OUTPUT:
                require_writable(path)

    def write(self, result: Result, again: str | None) -> None:
        taken = self.json or any(path == _STANDARD_OUTPUT for path, _ in self._files())
        passed = result.standing is Verdict.PASSED
        print_result(console(stderr=taken), result, None if passed else again)
        if self.json:
            sys.stdout.write(as_json(result))
        for path, render in self._files():
            if path == _STANDARD_OUTPUT:
                sys.stdout.write(render(result, again))
            else:
                write_file(path, render(result, again))

    def _files(self) -> list[tuple[Path, _Format]]:
        asked = [(self.junit, as_junit), (self.markdown, as_markdown), (self.html, as_html)]
        return [(path, render) for path, render in asked if path]


def exit_code(result: Result) -> int:
    """The exit code of the run's standing. A run that still goes on is inconclusive."""
    return (result.standing or Verdict.INCONCLUSIVE).exit_code


def require_writable(path: Path, *, folder: bool = False) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    if nearest.is_dir() != (folder or nearest != path):
        raise UsageError(
            f"cannot write {path}: {nearest} is {'a' if nearest.is_dir() else 'not a'} folder."
        )
    if not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write {path}: {nearest} is read-only.")


def write_file(path: Path, text: str, *, quiet: bool = False) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from None
    if not quiet:
        say_step(f"Wrote {path}")
