"""A training job's lines in CloudWatch Logs."""

from collections.abc import Iterator
from typing import Any

from seatrial.aws.errors import tolerating, translated
from seatrial.aws.names import JOB_LOG_GROUP
from seatrial.domain.text import unescaped


class JobLog:
    def __init__(self, client: Any, job: str) -> None:
        self._client = client
        self._prefix = f"{job}/"  # without the slash, job `a-1` would get the lines of `a-10`
        self._tokens: dict[str, str] = {}

    def read(self) -> Iterator[tuple[str, str]]:
        """The lines that have not been read yet, host by host, each with its host's name."""
        for stream in self._streams():
            host = stream.removeprefix(self._prefix).rpartition("-")[0]  # of algo-<n>-<epoch>
            for message in self._messages(stream):
                for line in unescaped(message).removesuffix("\n").split("\n"):
                    yield host, line

    def _streams(self) -> Iterator[str]:
        pages = self._client.get_paginator("describe_log_streams").paginate(
            logGroupName=JOB_LOG_GROUP, logStreamNamePrefix=self._prefix
        )
        with tolerating("ResourceNotFoundException"):  # no job has ever logged in the region
            for page in pages:
                yield from (stream["logStreamName"] for stream in page["logStreams"])

    def _messages(self, stream: str) -> Iterator[str]:
        """A stream's new messages. Only a repeated token marks its end: a page may be empty."""
        while True:
            token = self._tokens.get(stream)
            with translated():
                page = self._client.get_log_events(
                    logGroupName=JOB_LOG_GROUP,
                    logStreamName=stream,
                    startFromHead=True,
                    **({"nextToken": token} if token else {}),
                )
            yield from (event["message"] for event in page["events"])
            if page.get("nextForwardToken") in (None, token):
                return
            self._tokens[stream] = page["nextForwardToken"]
