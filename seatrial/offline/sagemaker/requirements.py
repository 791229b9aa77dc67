"""Finds the packages that a job will ask pip for. A job here has no internet, so they go first."""

import io
import json
import re
import tarfile
from collections.abc import Callable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

from seatrial.aws.launchers import CODE_CHANNEL, DRIVERS_CHANNEL
from seatrial.offline.hosts.job import HostJob


def required_packages(job: HostJob, fetch: Callable[[str], bytes]) -> tuple[str, ...]:
    """The named packages in the job's requirements file. `fetch` reads an S3 URI."""
    if not job.relay or "PIP_NO_INDEX" in job.environment:
        return ()  # on AWS too, pip would reach no index
    packages = []
    for line in _requirements(job, fetch).decode("utf-8-sig", errors="replace").splitlines():
        # Options, paths and URLs are left to the job's own pip.
        with suppress(InvalidRequirement):
            requirement = Requirement(re.split(r"(?:^|\s)(?:#|--hash|\\$)", line)[0].strip())
            if not (requirement.url or requirement.name.endswith((".whl", ".tar.gz"))):
                packages.append(str(requirement))
    return tuple(packages)


def _requirements(job: HostJob, fetch: Callable[[str], bytes]) -> bytes:
    source = job.hyperparameters.get("sagemaker_submit_directory", "").strip('"')
    name = "requirements.txt" if source else None
    if source.startswith("s3://"):
        return _member(fetch(source), "requirements.txt")
    if drivers := job.channels.get(DRIVERS_CHANNEL):
        with suppress(OSError, ValueError):
            name = json.loads((drivers.folder / "sourcecode.json").read_text()).get("requirements")
    if not name or CODE_CHANNEL not in job.channels:
        return b""
    folder = job.channels[CODE_CHANNEL].folder.resolve()
    if (file := (folder / name).resolve()).is_file() and file.is_relative_to(folder):
        return file.read_bytes()
    return b"".join(_member(each.read_bytes(), name) for each in folder.glob("*.tar.gz"))


def _member(archive: bytes, name: str) -> bytes:
    with suppress(tarfile.TarError, KeyError), tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if member.name.removeprefix("./") == name and (content := tar.extractfile(member)):
                return content.read()
    return b""
