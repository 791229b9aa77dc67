"""The engine's commands that set up, run and remove one job's containers."""

import itertools
import os
import secrets
import shutil
from ipaddress import IPv4Network
from pathlib import Path

from seatrial.offline.hosts import relay
from seatrial.offline.hosts.engine import Engine, LocalImage, local_gpus
from seatrial.offline.hosts.job import HostJob
from seatrial.offline.hosts.layout import TOOLS, Layout
from seatrial.offline.hosts.supervisor import Script

# Addresses are fixed and names go in /etc/hosts, since Podman's DNS server is optional.
# A process takes subnets in turn, from a random start that keeps it clear of other processes.
_SUBNETS = 4096
_subnet_numbers = itertools.count(secrets.randbelow(_SUBNETS))


def _next_subnet() -> IPv4Network:
    high, low = divmod(next(_subnet_numbers) % _SUBNETS, 256)
    return IPv4Network(f"10.{208 + high}.{low}.0/24")


def gets_gpus(job: HostJob) -> bool:
    wanted = 0 if job.has_neuron_cores else job.instance_count * job.devices_per_host
    return wanted > 0 and local_gpus() >= wanted


class Containers:
    def __init__(self, engine: Engine, image: LocalImage, layout: Layout) -> None:
        self._engine = engine
        self._image = image
        self._layout = layout
        self._network = f"seatrial-{secrets.token_hex(6)}"
        self._subnet = _next_subnet()
        members = [*layout.job.hosts, *([relay.HOST] if layout.job.relay else [])]
        self._addresses = {host: self._subnet[number] for number, host in enumerate(members, 2)}

    def script(self) -> Script:
        job, program = self._layout.job, self._engine.program
        network = [program, "network", "create", "--internal", f"--subnet={self._subnet}"]
        network += ["--disable-dns"] if self._engine.is_podman else []
        setup = [[*network, self._network]]
        if job.relay:
            setup += [self._create_relay(), [program, "start", self._name(relay.HOST)]]
        setup += [self._create_host(index, host) for index, host in enumerate(job.hosts)]
        everything = map(self._name, self._addresses)
        cleanup = [[program, "rm", "--force", "--volumes", name] for name in everything]
        cleanup.append([program, "network", "rm", self._network])
        if os.geteuid() != 0:
            cleanup.append(self._reclaim_files())
        # An attached client hands SIGTERM on to the container's first process.
        hosts = {host: [program, "start", "--attach", self._name(host)] for host in job.hosts}
        return Script(setup=setup, hosts=hosts, companions=[], cleanup=cleanup)

    def _name(self, host: str) -> str:
        return f"{self._network}-{host}"

    def _options(self, mounts: dict[str, Path]) -> list[str]:
        options = ["--pull=never", "--log-driver=none", "--security-opt=label=disable"]
        options += ["--http-proxy=false"] if self._engine.is_podman else []
        return options + [f"--volume={source}:{target}" for target, source in mounts.items()]

    def _create(self, host: str, mounts: dict[str, Path]) -> list[str]:
        command = [self._engine.program, "create", f"--name={self._name(host)}", "--stop-timeout=0"]
        command += [f"--network={self._network}", f"--ip={self._addresses[host]}"]
        command += [f"--add-host={name}:{address}" for name, address in self._addresses.items()]
        command.append(f"--hostname={host}")
        return command + self._options(mounts)

    def _create_host(self, index: int, host: str) -> list[str]:
        job = self._layout.job
        command = self._create(host, {TOOLS: self._layout.tools, **self._layout.mounts(host)})
        variables = self._layout.variables()
        if gets_gpus(job):
            first = index * job.devices_per_host
            command += self._engine.gpu_options(range(first, first + job.devices_per_host))
        else:
            variables["PATH"] = f"{TOOLS}:{variables.get('PATH', self._image.path)}"
            variables["NVIDIA_VISIBLE_DEVICES"] = "void"
        command += ["--shm-size=2g", *(f"--env={name}={v}" for name, v in variables.items())]
        if not job.entry_point:
            return [*command, self._image.id, *job.command]
        return [*command, f"--entrypoint={job.command[0]}", self._image.id, *job.command[1:]]

    def _create_relay(self) -> list[str]:
        socket = self._layout.relay_socket
        socket.parent.mkdir()
        shutil.copy(relay.__file__, socket.parent / "relay.py")
        command = self._create(relay.HOST, {TOOLS: socket.parent})
        program = [f"{TOOLS}/relay.py", f"{TOOLS}/{socket.name}"]
        return [*command, "--user=0", "--entrypoint=python3", self._image.id, *program]

    def _reclaim_files(self) -> list[str]:
        """What a container wrote may belong to a user whose files we cannot read or delete."""
        mounts = {f"{TOOLS}/{number}": path for number, path in enumerate(self._layout.written)}
        command = [self._engine.program, "run", "--rm", "--network=none", *self._options(mounts)]
        return [*command, "--user=0", "--entrypoint=chmod", self._image.id, "-R", "a+rwX", *mounts]
