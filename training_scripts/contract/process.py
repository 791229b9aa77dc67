"""Writes down what the PyTorch toolkit handed to a plain script, and meets the other hosts."""

from __future__ import annotations

import json
import os
import socket
import sys
import tempfile
import time
from pathlib import Path

import job
import torch

_PORT = 7777
_PATIENCE = 300
_PREFIXES = ("SM_", "MASTER_", "NCCL_")


def meet(host: str, hosts: list[str]) -> list[str]:
    """The hosts that reached the first by its name, and that it resolves in turn."""
    if host != hosts[0]:
        with _connect(hosts[0]) as first:
            first.sendall(f"{host}\n".encode())
            return json.loads(first.makefile().readline())
    with socket.create_server(("", _PORT)) as server:
        server.settimeout(_PATIENCE)
        peers = [server.accept()[0] for _ in hosts[1:]]
    met = sorted([host, *(peer.makefile().readline().strip() for peer in peers)])
    for name in met:
        socket.gethostbyname(name)
    for peer in peers:
        with peer:
            peer.sendall(f"{json.dumps(met)}\n".encode())
    return met


def _connect(host: str) -> socket.socket:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return socket.create_connection((host, _PORT), timeout=_PATIENCE)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _decoded(name: str) -> object:
    return json.loads(os.environ.get(name, "null"))


def main() -> None:
    roll = Path(tempfile.gettempdir(), "contract-processes")
    with roll.open("a") as file:
        file.write(f"{os.getpid()}\n")
    resources = job.resources()
    host, hosts = resources["current_host"], sorted(resources["hosts"])
    cargo = Path(os.environ.get("SM_CHANNEL_TRAINING", "/nowhere"), "cargo.txt")
    evidence = {
        "host": host,
        "hosts": hosts,
        "met": meet(host, hosts),
        "processes": len(roll.read_text().split()),
        "interface": resources["network_interface_name"],
        "arguments": sys.argv[1:],
        "hyperparameters": _decoded("SM_HPS"),
        "told_hosts": _decoded("SM_HOSTS"),
        "cargo": cargo.read_text().strip() if cargo.exists() else None,
        "environment": {k: v for k, v in os.environ.items() if k.startswith(_PREFIXES)},
        "libraries": {"torch": torch.__version__},
    }
    job.leave(f"{host}.json", evidence)


if __name__ == "__main__":
    main()
