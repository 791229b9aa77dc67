"""Picks the log lines that most likely say why a job went wrong. It never decides a verdict."""

import re
from collections import deque

from seatrial.evidence.wording import clipped, one_line

_TAIL_LINES = 60
_LEAD_UP_LINES = 30

_CRASH, _EXCEPTION, _COMPLAINT, _CONSEQUENCE, _NOTHING = range(5)  # likeliest cause first
_KINDS = {
    _CRASH: re.compile(r"terminate called |Segmentation fault|Illegal instruction"),
    _EXCEPTION: re.compile(r"(Error|Exception): +\S|No module named"),
    _COMPLAINT: re.compile(
        r"^mpirun: |not found|No such file|out of memory|Killed|[Uu]nrecognized|unable to|[Ff]atal"
    ),
}
# A peer's broken connection, or a launcher's summary.
_SECOND_HAND = re.compile(
    r"by peer|Broken pipe|SignalException|DistNetworkError|ChildFailedError|AlgorithmError"
)
# Source lines in a traceback, and what the toolkit logs on a good day.
_NOISE = re.compile(r"\b(raise|except) |sagemaker\S+ +INFO |Warning")
# mpirun tags every write, so its tags turn up in the middle of lines.
_TAG = re.compile(r"\[[\w,:-]+\]<std(out|err)>:|^\[rank\d+\]: ")
_BARE_EXCEPTION = re.compile(r"[\w.]+(Error|Exception):?")
_MPIRUN_FRAME = "-" * 74
# The toolkit lists the job's whole environment between these lines, which would fill the excerpt.
_LISTING_START, _LISTING_END = "Training Env:", "Invoking script with the following command:"
_LONGEST_LISTING = 1000


class Excerpt:
    """Takes a log's lines one at a time, and keeps its end and its likeliest cause."""

    def __init__(self) -> None:
        self.cause = ""
        self._kind = _NOTHING
        self._lead_up: list[str] = []
        self._since_cause = 0
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._listing_left = 0
        self._in_frame = False
        self._unfinished = ""

    def add(self, line: str) -> None:
        line = line[:1000].rstrip()
        if self._listing_left and line != _LISTING_END:
            self._listing_left -= 1
            return
        self._listing_left = _LONGEST_LISTING if line == _LISTING_START else 0
        self._in_frame ^= line == _MPIRUN_FRAME
        self._tail.append(line)
        self._since_cause += 1
        message = self._framed_message() or self._rejoined(_TAG.sub("", line))
        if (kind := _kind_of(message)) < self._kind:
            self.cause, self._kind, self._since_cause = one_line(message), kind, 0
            self._lead_up = list(self._tail)[-_LEAD_UP_LINES:]

    def _framed_message(self) -> str | None:
        """Open MPI frames its complaints in dashes, and their first two lines give the gist."""
        if self._in_frame and len(self._tail) >= 3 and self._tail[-3] == _MPIRUN_FRAME:
            return f"mpirun: {self._tail[-2]} {self._tail[-1]}"
        return None

    def _rejoined(self, line: str) -> str:
        """The toolkit logs each read as a line, which can part an exception from its message."""
        if self._unfinished.endswith(":"):
            line = f"{self._unfinished} {line}"
        elif line.startswith(":"):
            line = self._unfinished + line
        self._unfinished = line if _BARE_EXCEPTION.fullmatch(line) else ""
        return line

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


def _kind_of(message: str) -> int:
    for kind, pattern in _KINDS.items():
        if pattern.search(message) and not _NOISE.search(message):
            return _CONSEQUENCE if _SECOND_HAND.search(message) else kind
    return _NOTHING
