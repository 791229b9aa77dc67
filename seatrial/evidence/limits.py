"""How much evidence is read before it is refused. docs/reference/checks.md states these figures."""

import time
from dataclasses import dataclass, field

import regex

from seatrial.domain.text import quoted

MB = 1000**2
GB = 1000**3


class Unreadable(Exception):
    """Evidence is damaged, or past a limit. That says nothing about the image."""


@dataclass(frozen=True)
class Limits:
    archive_bytes: int = 20 * GB  # of one archive, unpacked
    archive_members: int = 200_000
    member_header_bytes: int = 64_000
    json_file_bytes: int = 1 * MB
    json_bytes: int = 8 * MB  # in one archive
    json_depth: int = 32
    log_lines: int = 1_000_000
    log_characters: int = 100 * MB
    checkpoint_objects: int = 100_000
    search_seconds: float = 2  # one regular expression on one text
    all_searches_seconds: float = 60
    reading_seconds: float = 600


@dataclass
class Meter:
    """Enforces one assessment's time limits."""

    limits: Limits
    _began: float = field(default_factory=time.monotonic)
    _searched: float = 0
    _compiled: dict[str, regex.Pattern[str]] = field(default_factory=dict)

    def check_time(self) -> None:
        if time.monotonic() - self._began > self.limits.reading_seconds:
            raise Unreadable(f"reading took more than the limit of {self.limits.reading_seconds} s")

    def search(self, pattern: str, text: str, start: int = 0) -> regex.Match[str] | None:
        if pattern not in self._compiled:
            self._compiled[pattern] = regex.compile(pattern)
        began = time.monotonic()
        try:
            match = self._compiled[pattern].search(text, start, timeout=self.limits.search_seconds)
        except TimeoutError:
            raise Unreadable(
                f"the regular expression {quoted(pattern)} took more than the limit of "
                f"{self.limits.search_seconds} s on one line. Simplify it"
            ) from None
        self._searched += time.monotonic() - began
        if self._searched > self.limits.all_searches_seconds:
            raise Unreadable(
                "the regular expressions together took more than the limit of "
                f"{self.limits.all_searches_seconds} s. Simplify them, or log less"
            )
        return match
