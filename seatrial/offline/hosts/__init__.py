"""Runs a training job on this machine as SageMaker would, one host for each instance."""

from seatrial.offline.hosts.job import (
    Channel,
    HostJob,
    Hosts,
    HostsError,
    JobResult,
    Relay,
    RunningJob,
)

__all__ = ["Channel", "HostJob", "Hosts", "HostsError", "JobResult", "Relay", "RunningJob"]
