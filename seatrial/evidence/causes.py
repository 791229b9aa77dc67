"""Picks the log line that most likely says why a job went wrong. It never decides a verdict."""

import re
from dataclasses import dataclass

from seatrial.evidence.wording import one_line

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
_PREFIX = re.compile(r"^(\[[^]]*\](<std(out|err)>)?: ?)+")


@dataclass
class Cause:
    line: str = ""
    _doubt: int = len(_KINDS) + 1

    def consider(self, line: str) -> None:
        line = line[:1000]
        for kind, pattern in enumerate(_KINDS[: self._doubt]):
            if pattern.search(line) and not _NOISE.search(line):
                doubt = len(_KINDS) if _CONSEQUENCE.search(line) else kind
                if doubt < self._doubt:
                    self.line, self._doubt = one_line(_PREFIX.sub("", line)), doubt
                return
