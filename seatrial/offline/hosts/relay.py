"""Carries connections from a job's private network to this machine, through a Unix socket.

`serving` is the outer half. Run as a program, this file is the inner half; in a container it runs
on the image's own Python, which may be 3.8.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "s3"
PORT = 9000


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _carry(client: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with suppress(OSError), client, connect() as server:
        answers = threading.Thread(target=_pump, args=(server, client), daemon=True)
        answers.start()
        _pump(client, server)
        answers.join()


def _accept(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with suppress(OSError):
        while True:
            client, _ = listener.accept()
            threading.Thread(target=_carry, args=(client, connect), daemon=True).start()


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """Another name for `path`, as a socket's address may have only 107 bytes."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


@contextmanager
def serving(path: Path, target: tuple[str, int]) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as listener:
        with _short(path) as address:
            listener.bind(address)
        path.chmod(0o666)  # a container's user is not ours; the job's folder keeps others out
        listener.listen()
        threading.Thread(
            target=_accept, args=(listener, lambda: socket.create_connection(target)), daemon=True
        ).start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)  # wakes the thread


def main(path: Path) -> None:
    with _short(path) as address:

        def connect() -> socket.socket:
            outside = socket.socket(socket.AF_UNIX)
            outside.connect(address)
            return outside

        _accept(socket.create_server(("", PORT)), connect)  # every address here is private


if __name__ == "__main__":
    main(Path(sys.argv[1]))
