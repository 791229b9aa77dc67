"""A running job, as seen from the process that started its supervisor."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from seatrial.offline.hosts import supervisor
from seatrial.offline.hosts.job import HostJob, HostsError, JobResult, OnLog, RunningJob
from seatrial.offline.hosts.layout import Layout
from seatrial.offline.hosts.relay import serving

PYTHON = (sys.executable, "-I", "-S")
"""Starts one of this package's small programs quickly."""


class SupervisedJob:
    def __init__(
        self,
        script: supervisor.Script,
        layout: Layout,
        on_log: OnLog,
        *,
        within: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """Starts the job, with its supervisor as the argument of the command `within`."""
        self._layout = layout
        self._on_log = on_log
        self._outcome: JobResult | Exception | None = None
        self._ended = threading.Event()
        self._one_writer = threading.Lock()
        with ExitStack() as resources:
            if relay := layout.job.relay:
                layout.relay_socket.parent.mkdir(exist_ok=True)
                resources.enter_context(serving(layout.relay_socket, (relay.host, relay.port)))
            # In a session of its own, so that Ctrl-C leaves it alive to clean up.
            self._process = resources.enter_context(
                subprocess.Popen(
                    [*within, *PYTHON, supervisor.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=variables,
                    start_new_session=True,
                )
            )
            self._order(json.dumps(script))
            self._next_message()
            self._resources = resources.pop_all()
        threading.Thread(target=self._follow, name=layout.job.name, daemon=True).start()

    def wait(self, timeout: float | None = None) -> JobResult | None:
        if not self._ended.wait(timeout):
            return None
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def stop(self, grace: float = 5.0) -> None:
        self._order(str(grace))

    def _order(self, line: str) -> None:
        assert self._process.stdin
        with self._one_writer, suppress(BrokenPipeError, ValueError):  # it has ended already
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def _next_message(self) -> list[Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if line.startswith(b"["):
            message: list[Any] = json.loads(line)
            if message[0] != "error":
                return message
            cause = message[1]
        else:
            output = (line + self._process.stdout.read()).decode(errors="replace").strip()
            cause = output or "their supervisor was killed"
        raise HostsError(f"could not run the hosts of {self._layout.job.name}: {cause}")

    def _follow(self) -> None:
        try:
            with suppress(BrokenPipeError), self._resources:  # an order that came too late
                while (message := self._next_message())[0] == "log":
                    self._on_log(message[1], message[2])
            self._outcome = self._layout.collect(*message[1:])
        except OSError as error:
            self._outcome = HostsError(f"could not collect {self._layout.job.name}: {error}")
        except Exception as error:
            self._outcome = error
        finally:
            self._ended.set()


def try_out(job: HostJob, start: Callable[[Layout, OnLog], RunningJob]) -> tuple[int, str]:
    """Runs a brief job to its end, for its exit code and its output."""
    output: list[str] = []
    with tempfile.TemporaryDirectory(prefix="seatrial-") as folder:
        running = start(Layout(job, Path(folder).resolve()), lambda _, line: output.append(line))
        try:
            result = running.wait()
        except KeyboardInterrupt:
            running.stop(0)
            running.wait()
            raise
    assert result
    return result.exit_code, " ".join(output)
