"""Reads a job's logs in one pass, in bounded memory, and checks them."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from seatrial.domain.expect import Metric
from seatrial.domain.host_faults import fault_in_text
from seatrial.domain.job import PartialLogs
from seatrial.domain.ports import Evidence
from seatrial.domain.text import listed, one_line, quoted, unescaped
from seatrial.evidence.conditions import out_of_bounds
from seatrial.evidence.excerpt import Excerpt
from seatrial.evidence.limits import MB, Meter, Unreadable
from seatrial.evidence.placeholders import Placeholders
from seatrial.evidence.results import CheckResults

_KEPT_POINTS = 1000
_KEPT_LINES, _KEPT_LENGTH = 10_000, 200  # of the log's end, in which split lines are looked for
_TOOLKIT = "sagemaker-training-toolkit"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CURSOR_MOVE = re.compile(r"(?:[\r\x08]|\x1b\[[\d;?]*[A-Za-z])+")
_MID_WORD = re.compile(r"(?<=\w)\w")


@dataclass
class Series:
    """A metric's values. Past `_KEPT_POINTS`, ever fewer of them are kept."""

    last: float | None = None
    _points: list[float] = field(default_factory=list)
    _seen: int = 0
    _stride: int = 1

    def add(self, text: str | None) -> None:
        try:
            self.last = float(text or "")
        except ValueError:
            self.last = float("nan")
        if self._seen % self._stride == 0:
            self._points.append(self.last)
        self._seen += 1
        if len(self._points) > _KEPT_POINTS:
            self._points, self._stride = self._points[::2], self._stride * 2

    @property
    def curve(self) -> list[float]:
        skipped_last = (self._seen - 1) % self._stride
        return (
            [*self._points, self.last] if skipped_last and self.last is not None else self._points
        )


@dataclass
class Logs:
    """What the logs showed. Only a `complete` reading can prove that something is absent."""

    complete: bool = False
    missing: str = ""  # says which logs have not arrived, if any
    host_fault: str = ""
    lines: int = 0
    first_matches: dict[str, str] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    split: set[str] = field(default_factory=set)  # patterns that match only across lines
    excerpt: Excerpt = field(default_factory=Excerpt)

    @property
    def matched_any(self) -> bool:
        measured = any(each.last is not None for each in self.series.values())
        return measured or bool(self.first_matches)

    def read(self, evidence: Evidence, placeholders: Placeholders, meter: Meter) -> None:
        try:
            self._read(evidence, placeholders, meter)
        except PartialLogs as partial:
            # An image's own command may be silent on a host. The toolkit never is.
            self.missing = "" if placeholders.case.launcher == "image" else str(partial)
        if not (self.lines or evidence.job.could_not_start):
            self.missing = "the job has no log lines"
        self.complete = not self.missing

    def _read(self, evidence: Evidence, placeholders: Placeholders, meter: Meter) -> None:
        expect, limits = placeholders.case.expect, meter.limits
        markers = [expect.marker.log] if expect.marker else []
        patterns = placeholders.patterns([*expect.logs, *expect.not_in_logs, *markers])
        # A pattern that was copied from CloudWatch has SageMaker's escapes in it too.
        unmatched = {pattern: unescaped(pattern) for pattern in patterns}
        metrics = {name: unescaped(metric.regex) for name, metric in expect.metrics.items()}
        self.series = {name: Series() for name in metrics}
        characters = 0
        end: deque[str] = deque(maxlen=_KEPT_LINES)
        for line in map(unescaped, evidence.logs()):
            self.lines += 1
            characters += len(line)
            if self.lines > limits.log_lines or characters > limits.log_characters:
                raise Unreadable(
                    f"they pass the limit of {limits.log_lines:,} lines "
                    f"or {limits.log_characters / MB:g} MB"
                )
            meter.check_time()
            drawn = _as_drawn(line)
            self.excerpt.add(drawn[-1])
            end.append(drawn[-1][:_KEPT_LENGTH])
            self.host_fault = self.host_fault or fault_in_text("\n".join(drawn))
            as_written = [] if drawn == [line] else [line]
            for pattern, regex in list(unmatched.items()):
                for text in (*drawn, *as_written):
                    if meter.search(regex, text):
                        self.first_matches[pattern] = one_line(text)
                        del unmatched[pattern]
                        break
            for name, regex in metrics.items():
                values = [*_values(regex, drawn, meter)] or _values(regex, as_written, meter)
                for value in values:
                    self.series[name].add(value)
        if any(_TOOLKIT in line for line in end):
            unseen = [m.regex for n, m in expect.metrics.items() if self.series[n].last is None]
            lines = [line for line in end if line]
            self.split = {p for p in (*unmatched, *unseen) if _is_split(unescaped(p), lines, meter)}


def _is_split(regex: str, lines: Sequence[str], meter: Meter) -> bool:
    """Whether neighbouring lines match once they are joined, and only if a space joins them.

    The toolkit logs each chunk that it reads as a line, and `print(a, b)` writes in pieces.
    """
    neighbours = (lines[at : at + count] for at in range(len(lines)) for count in (2, 3))
    return any(
        meter.search(regex, " ".join(each)) and not meter.search(regex, "\0".join(each))
        for each in neighbours
    )


def _as_drawn(line: str) -> list[str]:
    """The texts that a terminal would show for a line, in turn: a progress bar has many."""
    return [text for text in _CURSOR_MOVE.split(_COLOUR.sub("", line)) if text.strip()] or [""]


def _values(regex: str, texts: list[str], meter: Meter) -> Iterator[str | None]:
    """Every match's group. After a text's first match, `loss=` does not match in `val_loss=`."""
    for text in texts:
        start = 0
        while start <= len(text) and (match := meter.search(regex, text, start)):
            if match[0] and not (start and _MID_WORD.match(text, match.start())):
                yield match[1]
            start = max(match.end(), match.start() + 1)


def check_logs(logs: Logs, placeholders: Placeholders, results: CheckResults) -> None:
    expect = placeholders.case.expect
    for template in expect.not_in_logs:
        name = f"not in logs: {template}"
        patterns = placeholders.patterns([template])
        if found := [logs.first_matches[each] for each in patterns if each in logs.first_matches]:
            results.failed(name, f"a log line matches {quoted(template)}: {found[0]}")
        elif logs.missing:
            results.lacks_logs(logs.missing, template)
        elif logs.complete:
            results.passed(name, f"in none of {logs.lines:,} lines")
    if not (logs.complete or logs.missing):
        return
    for template in expect.logs:
        patterns = placeholders.patterns([template])
        missing = [each for each in patterns if each not in logs.first_matches]
        if missing and logs.missing:
            results.lacks_logs(logs.missing, template)
        elif missing and logs.split.issuperset(missing):
            results.split_line(template)
        elif missing:
            detail = f"no log line matches {listed([*map(quoted, missing)], 2)}"
            results.failed(f"logs: {template}", detail, symptom=True)
        else:
            results.passed(f"logs: {template}", logs.first_matches[patterns[0]])
    for name, metric in expect.metrics.items():
        if logs.missing and logs.series[name].last is None:
            results.lacks_logs(logs.missing, metric.regex)
        elif metric.regex in logs.split:
            results.split_line(metric.regex)
        else:
            _check_metric(name, metric, logs.series[name], results)


def _check_metric(name: str, metric: Metric, series: Series, results: CheckResults) -> None:
    check = f"metric {name}"
    if series.last is None:
        detail = f"{name} was never logged: no line matches {quoted(metric.regex)}"
        results.failed(check, detail, symptom=True)
        return
    results.metrics[results.prefix + name] = series.last
    if len(series.curve) > 1:
        results.curves[results.prefix + name] = series.curve
    if complaint := out_of_bounds(series.last, metric.min, metric.max):
        results.failed(check, f"{name} is {complaint}", hint=metric.hint)
    else:
        results.passed(check, f"{series.last:g}")
