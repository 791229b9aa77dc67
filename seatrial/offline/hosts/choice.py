"""Picks the hosts for a command that names no image of its own."""

import os
from dataclasses import replace
from pathlib import Path

from seatrial.offline.hosts.container import ContainerHosts
from seatrial.offline.hosts.engine import working_engines
from seatrial.offline.hosts.job import HostJob, Hosts, HostsError, OnLog, RunningJob
from seatrial.offline.hosts.reference import ensure_reference
from seatrial.offline.hosts.sandbox import SandboxHosts
from seatrial.offline.hosts.stand_in import MARK

BASE = "SEATRIAL_REFERENCE_BASE"


class _StandInContainers(ContainerHosts):
    """Their image is not the one that was pushed, so it must not be judged or reported as that."""

    ran_on = "sandbox"

    def start(self, job: HostJob, folder: Path, on_log: OnLog) -> RunningJob:
        return super().start(replace(job, environment={**job.environment, **MARK}), folder, on_log)


def default_hosts() -> Hosts:
    hosts = SandboxHosts()
    hosts.check()
    return hosts


def demo_hosts() -> Hosts:
    """Sandbox hosts, or else containers of the reference image."""
    try:
        return default_hosts()
    except HostsError as no_sandbox:
        try:
            engine = working_engines()[0]
            return _StandInContainers.of(ensure_reference(engine, os.environ.get(BASE)))
        except HostsError as no_containers:
            raise HostsError(
                f"{no_sandbox}\nThe demo can use containers instead, but {no_containers}"
            ) from no_containers
