"""Picks the log lines that most likely say why a job went wrong. It never decides a verdict."""

import re
from collections import deque

from seatrial.evidence.wording import clipped, one_line

_TAIL_LINES = 60
_LEAD_UP_LINES = 30

# Likeliest first. A peer's broken connection and a launcher's summary are mostly consequences.
_KINDS = (
    re.compile(r"terminate called after throwing|Segmentation fault|Illegal instruction"),
    re.compile(r"(Error|Exception): +\S|No module named"),
    re.compile(r"not found|No such file|out of memory|Killed|[Uu]nrecognized|unable to|[Ff]atal"),
)
_CONSEQUENCE = re.compile(
    r"by peer|Broken pipe|SignalException|DistNetworkError|ChildFailedError|AlgorithmError"
)
# Source lines in a traceback, and what the toolkit logs on a good day.
_NOISE = re.compile(r"\b(raise|except) |[Ss]tatus file|Warning|^\s*(SM_|\")")
# mpirun tags every write, so its tags turn up in the middle of lines.
_TAG = re.compile(r"\[[\w,:-]+\]<std(out|err)>:|^\[rank\d+\]: ")


class Excerpt:
    """Takes a log's lines one at a time, and keeps its end and its likeliest cause."""

    def __init__(self) -> None:
        self.cause = ""
        self._doubt = len(_KINDS) + 1
        self._lead_up: list[str] = []
        self._since_cause = 0
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)

    def add(self, line: str) -> None:
        line = line[:1000].rstrip()
        self._tail.append(line)
        self._since_cause += 1
        bare = _TAG.sub("", line)
        doubt = _doubt_of(bare)
        if doubt < self._doubt:
            self.cause, self._doubt, self._since_cause = one_line(bare), doubt, 0
            self._lead_up = list(self._tail)[-_LEAD_UP_LINES:]

    @property
    def last_line(self) -> str | None:
        return next((line for line in reversed(self._tail) if line), None)

    @property
    def lines(self) -> list[str]:
        """Hosts are read one after another, so the cause is often far from the end."""
        lines = list(self._tail)
        if self.cause and self._since_cause >= _TAIL_LINES:
            end = lines[_LEAD_UP_LINES + 1 :]
            lines = [*self._lead_up, f"… {self._since_cause - len(end):,} lines …", *end]
        return [clipped(line, 400) for line in lines]


def _doubt_of(line: str) -> int:
    for kind, pattern in enumerate(_KINDS):
        if pattern.search(line) and not _NOISE.search(line):
            return len(_KINDS) if _CONSEQUENCE.search(line) else kind
    return len(_KINDS) + 1
