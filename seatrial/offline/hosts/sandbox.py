"""Hosts made of unprivileged Linux namespaces, with a Python environment in place of the image.

A job has a user, process and network namespace, which holds a bridge and ends with its supervisor.
Within it, each host has a network namespace on that bridge, and a root that bubblewrap puts
together from this machine's /usr, the environment and the host's own folders.
"""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path
from typing import Literal

from seatrial.offline.environments import BuildError, Environment, cache_folder, ensure
from seatrial.offline.environments.training import (
    MOUNT,
    PACKAGES_MOUNT,
    PATH_FILE,
    SITE_PACKAGES,
    with_packages,
)
from seatrial.offline.hosts import relay, stand_in
from seatrial.offline.hosts.job import HostJob, HostsError, OnLog, RunningJob
from seatrial.offline.hosts.layout import TOOLS, Layout
from seatrial.offline.hosts.own_environment import BYTECODE, HOST_TOOLS, OwnEnvironment
from seatrial.offline.hosts.supervised import PYTHON, SupervisedJob, try_out
from seatrial.offline.hosts.supervisor import Script

_UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc")
_PACKAGES = {"unshare": "util-linux", "nsenter": "util-linux", "ip": "iproute2"}
_BRIDGE = IPv4Address("10.77.0.1")
_HOME = "/home/trainer"
# sshd as user 0 wants to switch to other users, and the namespace has only one.
_USER_ID = "1000"

_NOT_ALLOWED = """\
this machine does not allow the namespaces that sandbox hosts need ({cause}). Do one of these:
  on Ubuntu 24.04 and later: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  on other systems: sudo sysctl user.max_user_namespaces=15000
  in a container: start it with --privileged
  or install Podman or Docker, and give `seatrial run --offline` an image with --container"""

_SSHD_CONFIG = """\
HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/key.pub
PidFile none
StrictModes no
PasswordAuthentication no
PermitUserEnvironment yes
PerSourcePenalties no
"""


@dataclass(frozen=True)
class _Software:
    """What a host has in place of an image. Folders are by the path at which it sees them."""

    tools: Environment  # has bubblewrap and OpenSSH
    tools_mount: str
    variables: dict[str, str]
    commands: dict[str, str]  # each as a line for a shell
    readable: dict[str, Path]
    writable: dict[str, Path] = field(default_factory=dict)


class SandboxHosts:
    """They run the user's own environment if they are given one, and else a stand-in."""

    ran_on: Literal["sandbox"] = "sandbox"

    def __init__(self, own: OwnEnvironment | None = None) -> None:
        self.own_environment = own is not None
        self._own = own
        self._proven: set[Environment | OwnEnvironment] = set()

    def check(self) -> None:
        if sys.platform != "linux":
            raise HostsError("sandbox hosts need Linux. Run Seatrial in a Linux virtual machine.")
        for program, package in _PACKAGES.items():
            if not shutil.which(program, path=_path()):
                raise HostsError(f"sandbox hosts need the program `{program}`: install {package}.")
        links = "ip link add type bridge && ip link add type veth && unshare --user true"
        trial = subprocess.run(
            [*_UNSHARE, "sh", "-c", links], env={"PATH": _path()}, capture_output=True, text=True
        )
        if trial.returncode:
            raise HostsError(_NOT_ALLOWED.format(cause=trial.stderr.strip()))

    def prepare(self, job: HostJob) -> None:
        own = self._own_for(job)
        software = _own_software(own) if own else _stand_in_software(job)
        if (own or software.tools) in self._proven:
            return
        # A host that cannot start looks like a failed job, and must not be held against an image.
        trial = HostJob("trial", job.instance_type, entry_point=("python", "-c", ""))
        exit_code, output = try_out(trial, lambda layout, log: _start(layout, software, log))
        if exit_code and own:
            raise HostsError(f"{own.python} does not start in the sandbox: {output}")
        if exit_code:
            raise HostsError(_NOT_ALLOWED.format(cause=output))
        self._proven.add(own or software.tools)

    def _own_for(self, job: HostJob) -> OwnEnvironment | None:
        return OwnEnvironment.at(Path(job.python)) if job.python else self._own

    def start(self, job: HostJob, folder: Path, on_log: OnLog) -> RunningJob:
        if own := self._own_for(job):
            return _start(Layout(job, folder.resolve()), _own_software(own), on_log)
        layout = Layout(stand_in.adapted(job, stand_in.recipe_for(job)), folder.resolve())
        return _start(layout, _stand_in_software(job), on_log)


def _stand_in_software(job: HostJob) -> _Software:
    recipe = stand_in.recipe_for(job)
    environment = ensure(recipe)
    variables = stand_in.VARIABLES | stand_in.toolkit_variables(recipe)
    readable = {}
    if added := _added_packages(job, environment):
        readable[PACKAGES_MOUNT] = added / "added" / SITE_PACKAGES
        readable[f"{_HOME}/.local/{SITE_PACKAGES}/{PATH_FILE}"] = added / PATH_FILE
    commands = {"train": "python -m sagemaker_training.cli.train"}
    return _Software(environment, MOUNT, variables, commands, readable)


def _own_software(own: OwnEnvironment) -> _Software:
    bytecode = cache_folder() / "bytecode"
    bytecode.mkdir(parents=True, exist_ok=True)
    return _Software(
        tools=ensure(HOST_TOOLS),
        tools_mount=str(HOST_TOOLS.mounted_at),
        variables=own.variables,
        commands=dict.fromkeys(("python", "python3"), shlex.quote(str(own.python))),
        readable={str(folder): folder for folder in own.folders},
        writable={BYTECODE: bytecode},
    )


def _path() -> str:
    """`ip` is in a folder that ordinary users often lack on their PATH."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def _added_packages(job: HostJob, environment: Environment) -> Path | None:
    if not job.packages:
        return None
    try:
        return ensure(with_packages(environment, job.packages)).prefix
    except BuildError as error:
        said = [line for line in str(error).splitlines() if line.startswith("ERROR")] or [
            str(error)
        ]
        raise HostsError(
            f"{', '.join(job.packages)} could not be added to the stand-in: {said[-1]}"
        ) from error


def _start(layout: Layout, software: _Software, on_log: OnLog) -> SupervisedJob:
    layout.stage()
    layout.list_stand_in_devices()
    sshd = f"{software.tools_mount}/bin/sshd -e -f /etc/ssh/sshd_config"
    for name, command in {**software.commands, "sshd": sshd}.items():
        layout.add_tool(name, f'exec {command} "$@"')
    _write_etc(layout)
    key = layout.folder / "etc/ssh/key"
    keygen = str(software.tools.bin / "ssh-keygen")
    inner_relay = [*PYTHON, relay.__file__, str(layout.relay_socket)]
    script = Script(
        setup=[
            [keygen, "-q", "-t", "ed25519", "-N", "", "-f", str(key)],
            *_network(layout),
        ],
        hosts={host: _host(layout, host, software) for host in layout.job.hosts},
        companions=[inner_relay] if layout.job.relay else [],
        cleanup=[],
    )
    return SupervisedJob(script, layout, on_log, within=_UNSHARE, variables={"PATH": _path()})


def _addresses(job: HostJob) -> dict[str, IPv4Address]:
    return {host: _BRIDGE + number for number, host in enumerate(job.hosts, start=1)}


def _write_etc(layout: Layout) -> None:
    names = {"localhost": "127.0.0.1", relay.HOST: _BRIDGE, **_addresses(layout.job)}
    files = {
        "hosts": "".join(f"{address} {name}\n" for name, address in names.items()),
        "nsswitch.conf": "hosts: files\n",
        "passwd": f"trainer:x:{_USER_ID}:{_USER_ID}::{_HOME}:/bin/sh\n",
        "group": f"trainer:x:{_USER_ID}:\n",
        "ssh/sshd_config": _SSHD_CONFIG,
    }
    (layout.folder / "etc/ssh").mkdir(parents=True)
    for name, text in files.items():
        (layout.folder / "etc" / name).write_text(text)


def _network(layout: Layout) -> list[list[str]]:
    bridge = f"ip link add br0 up type bridge && ip address add {_BRIDGE}/16 dev br0"
    commands = [["sh", "-c", bridge]]
    for host, address in _addresses(layout.job).items():
        namespace = layout.folder / host / "net"
        namespace.touch()
        inside = (
            f"ip link add eth0 type veth peer name {host} netns 1; ip link set lo up; "
            f"ip address add {address}/16 dev eth0; ip link set eth0 up; "
            "echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start"  # for sshd
        )
        commands.append(["unshare", f"--net={namespace}", "sh", "-ec", inside])
        commands.append(["ip", "link", "set", host, "master", "br0", "up"])
    return commands


def _host(layout: Layout, host: str, software: _Software) -> list[str]:
    own = layout.folder / host
    readable = {software.tools_mount: software.tools.prefix, TOOLS: layout.tools}
    readable |= software.readable
    image_variables = {"HOME": _HOME, "USER": "trainer"} | software.variables
    _write_home(own, image_variables)
    writable = {
        "/tmp": own / "tmp",
        _HOME: own / "home",
        "/etc/environment": own / "home/.ssh/environment",
        **layout.mounts(host),
        **software.writable,
    }
    # bubblewrap would die of SIGTERM and take the host with it, so only the job hears that signal.
    command = ["env", "--ignore-signal=TERM", "nsenter", f"--net={own / 'net'}"]
    command += [str(software.tools.bin / "bwrap"), "--die-with-parent", "--hostname", host]
    command += ["--unshare-user", "--unshare-pid", "--unshare-uts", "--unshare-ipc"]
    command += ["--uid", _USER_ID, "--gid", _USER_ID, "--chdir", "/", *_system(layout)]
    # In this order, since the user's environment may be under /tmp.
    for option, mounts in (("--bind", writable), ("--ro-bind", readable)):
        for target, source in mounts.items():
            command += [option, str(source), target]
    for name, value in (image_variables | layout.variables()).items():
        command += ["--setenv", name, value]
    return [*command, "/usr/bin/env", "--default-signal=TERM", *layout.job.command]


def _write_home(own: Path, image_variables: dict[str, str]) -> None:
    ssh = own / "home/.ssh"
    ssh.mkdir(parents=True)
    (own / "tmp").mkdir()
    (ssh / "config").write_text("StrictHostKeyChecking no\nLogLevel ERROR\n")
    (ssh / "config").chmod(0o600)
    (ssh / "id_ed25519").symlink_to("/etc/ssh/key")
    # Also the host's /etc/environment, which MPI workers append to for the ranks that ssh starts.
    (ssh / "environment").write_text("".join(f"{k}={v}\n" for k, v in image_variables.items()))


def _system(layout: Layout) -> list[str]:
    """This machine's programs and libraries, and nothing of its users or its configuration."""
    options = ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys"]
    shared = [path for path in Path("/usr").iterdir() if path.name not in ("sbin", "local")]
    shared += [Path("/bin"), *Path("/").glob("lib*")]
    shared += [Path("/etc/alternatives"), Path("/etc/ld.so.cache")]
    for path in shared:
        options += ["--ro-bind-try", str(path), str(path)]
    for path in (layout.folder / "etc").iterdir():
        options += ["--ro-bind", str(path), f"/etc/{path.name}"]
    return [*options, "--symlink", f"{TOOLS}/sshd", "/usr/sbin/sshd"]  # the toolkit's fixed path
