"""The process that owns one job's hosts, and takes them down whatever becomes of its parent.

It reads a `Script` as one line of JSON. A further line, a number of seconds, stops the job with
that grace. The end of its input means that the parent is gone. It writes JSON lines: `ready` or
`error`, then `log` for each line of output, then `ended`. It starts often, so it imports little.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, TypedDict

_GRACE_AFTER_A_FAILURE = 2.0
_LONGEST_LINE = 256 * 1024  # CloudWatch's limit on an event
_KILLED = 128 + signal.SIGKILL


class Script(TypedDict):
    setup: list[list[str]]
    """Run in order. If one fails, no host starts."""
    hosts: dict[str, list[str]]
    """For each host, the command whose output and exit code are the host's."""
    companions: list[list[str]]
    """Run for as long as the hosts do."""
    cleanup: list[list[str]]
    """All are run, however the job ended."""


# A host's name and exit code, or None and the grace of a request to stop.
_Events = SimpleQueue[tuple[str, int] | tuple[None, float]]
_one_writer = threading.Lock()


def _tell(*message: object) -> None:
    data = f"{json.dumps(message)}\n".encode()
    with _one_writer, suppress(BrokenPipeError):
        while data:
            data = data[os.write(sys.stdout.fileno(), data) :]


def _spawn(command: list[str], output: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def _signal(process: "subprocess.Popen[bytes]", number: int) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)


def _forward(host: str, output: IO[bytes]) -> None:
    while line := output.readline(_LONGEST_LINE):
        _tell("log", host, line.decode(errors="replace").rstrip("\r\n"))


def _await_exit(host: str, process: "subprocess.Popen[bytes]", events: _Events) -> None:
    code = process.wait()
    events.put((host, code if code >= 0 else 128 - code))


def _await_orders(events: _Events) -> None:
    # Unbuffered, because a thread that holds the lock of sys.stdin would block the exit.
    while order := os.read(sys.stdin.fileno(), 4096):
        events.put((None, min(map(float, order.split()))))
    events.put((None, 0.0))


def _set_up(commands: list[list[str]]) -> None:
    for command in commands:
        process = _spawn(command, subprocess.PIPE)
        output = process.communicate()[0].decode(errors="replace").strip()
        if process.returncode:
            raise OSError(f"{os.path.basename(command[0])} {command[1]}: {output}")


def _outcome(
    hosts: dict[str, "subprocess.Popen[bytes]"], events: _Events
) -> tuple[str | None, int, bool]:
    """Waits for the end. Returns the first host to fail, its code, and whether it was stopped."""
    running = set(hosts)
    failed, exit_code, stopped = None, 0, False
    deadline: float | None = None
    while running:
        try:
            event = events.get(timeout=deadline and max(deadline - time.monotonic(), 0))
        except Empty:
            return failed, exit_code or _KILLED, stopped
        if event[0] is None:
            stopped, grace = failed is None or stopped, event[1]
        else:
            running.remove(event[0])
            if not event[1] or failed:
                continue
            failed, exit_code = event
            if stopped:
                continue
            grace = _GRACE_AFTER_A_FAILURE  # SageMaker ends a job at its first failed host
        if deadline is None:
            for host in running:
                _signal(hosts[host], signal.SIGTERM)
        deadline = min(deadline or float("inf"), time.monotonic() + grace)
    return failed, exit_code, stopped


def _run(script: Script, events: _Events) -> tuple[str | None, int, bool]:
    companions = []
    hosts = {}
    forwarders = []
    try:
        for command in script["companions"]:
            companions.append(_spawn(command, subprocess.DEVNULL))
        for host, command in script["hosts"].items():
            hosts[host] = _spawn(command, subprocess.PIPE)
        _tell("ready")
        for host, process in hosts.items():
            threading.Thread(target=_await_exit, args=(host, process, events), daemon=True).start()
            forwarder = threading.Thread(target=_forward, args=(host, process.stdout), daemon=True)
            forwarder.start()
            forwarders.append(forwarder)
        return _outcome(hosts, events)
    finally:
        for process in [*hosts.values(), *companions]:
            _signal(process, signal.SIGKILL)
            process.wait()
        for forwarder in forwarders:
            forwarder.join(timeout=30)


def main() -> None:
    script: Script = json.loads(sys.stdin.readline())
    events: _Events = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: events.put((None, 0.0)))
    threading.Thread(target=_await_orders, args=(events,), daemon=True).start()
    last: tuple[object, ...]
    try:
        _set_up(script["setup"])
        last = ("ended", *_run(script, events))
    except OSError as error:
        last = ("error", str(error))
    finally:
        for command in script["cleanup"]:
            with suppress(OSError):
                _spawn(command, subprocess.DEVNULL).wait()
    _tell(*last)


if __name__ == "__main__":
    main()
