"""What a job left in S3 and CloudWatch Logs, read a piece at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any, Literal

from seatrial.aws.errors import tolerating, translated
from seatrial.aws.job_log import JobLog
from seatrial.domain.job import Job, PartialLogs

_BUFFER_BYTES = 2**20


class JobEvidence:
    def __init__(
        self, job: Job, s3_for: Callable[[str], Any], logs_for: Callable[[str], Any]
    ) -> None:
        self.job = job
        self._s3_for = s3_for
        self._logs_for = logs_for

    @contextmanager
    def archive(self, part: Literal["model", "output"]) -> Iterator[IO[bytes] | None]:
        bucket, prefix = _folder(self.job.description["OutputDataConfig"]["S3OutputPath"])
        key = f"{prefix}{self.job.name}/output/{part}.tar.gz"
        body = None
        # Only a missing key means that the job left none. Any other refusal is not its fault.
        with tolerating("NoSuchKey"):
            body = self._s3_for(self.job.region).get_object(Bucket=bucket, Key=key)["Body"]
        if body is None:
            yield None
            return
        with closing(body):
            yield io.BufferedReader(_Download(body), _BUFFER_BYTES)

    def logs(self) -> Iterator[str]:
        log = JobLog(self._logs_for(self.job.region), self.job.name)
        hosts = set()
        for host, line in log.read():
            hosts.add(host)
            yield line
        count = self.job.description.get("ResourceConfig", {}).get("InstanceCount", 0)
        if 0 < len(hosts) < count:
            raise PartialLogs(f"only {len(hosts)} of the job's {count} hosts have logs")

    def checkpoints(self) -> Iterator[str]:
        if "CheckpointConfig" not in self.job.description:
            return
        bucket, prefix = _folder(self.job.description["CheckpointConfig"]["S3Uri"])
        paginator = self._s3_for(self.job.region).get_paginator("list_objects_v2")
        with translated():
            for page in paginator.paginate(Bucket=bucket, Prefix=prefix):
                yield from (held["Key"].removeprefix(prefix) for held in page.get("Contents", ()))


class _Download(io.RawIOBase):
    """An S3 body whose connection errors raise `Unavailable`, not a damaged archive's error."""

    def __init__(self, body: Any) -> None:
        self._body = body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with translated():
            chunk = self._body.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _folder(uri: str) -> tuple[str, str]:
    """The bucket, and the prefix with its closing slash."""
    bucket, _, prefix = f"{uri.removeprefix('s3://').rstrip('/')}/".partition("/")
    return bucket, prefix
