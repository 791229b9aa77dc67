"""Reads a job's logs in one pass, in bounded memory, and checks them."""

from dataclasses import dataclass, field

from seatrial.evidence.conditions import out_of_bounds
from seatrial.evidence.excerpt import Excerpt
from seatrial.evidence.findings import Findings
from seatrial.evidence.limits import MB, Meter, Unreadable
from seatrial.evidence.placeholders import Placeholders
from seatrial.evidence.wording import listed, one_line, quoted
from seatrial.model.expect import Metric
from seatrial.model.ports import Evidence

_KEPT_POINTS = 1000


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
    lines: int = 0
    first_matches: dict[str, str] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    excerpt: Excerpt = field(default_factory=Excerpt)

    @property
    def matched_any(self) -> bool:
        measured = any(each.last is not None for each in self.series.values())
        return measured or bool(self.first_matches)

    def read(self, evidence: Evidence, placeholders: Placeholders, meter: Meter) -> None:
        expect, limits = placeholders.case.expect, meter.limits
        markers = [expect.marker.log] if expect.marker else []
        unmatched = set(placeholders.patterns([*expect.logs, *expect.not_in_logs, *markers]))
        self.series = {name: Series() for name in expect.metrics}
        characters = 0
        for line in evidence.logs():
            self.lines += 1
            characters += len(line)
            if self.lines > limits.log_lines or characters > limits.log_characters:
                raise Unreadable(
                    f"they pass the limit of {limits.log_lines:,} lines "
                    f"or {limits.log_characters / MB:g} MB"
                )
            meter.check_time()
            self.excerpt.add(line)
            for pattern in [each for each in unmatched if meter.search(each, line)]:
                self.first_matches[pattern] = one_line(line)
                unmatched.remove(pattern)
            for name, metric in expect.metrics.items():
                if match := meter.search(metric.regex, line):
                    self.series[name].add(match[1])
        self.complete = True


def check_logs(logs: Logs, placeholders: Placeholders, findings: Findings) -> None:
    expect = placeholders.case.expect
    for template in expect.not_in_logs:
        name = f"not in logs: {template}"
        patterns = placeholders.patterns([template])
        if found := [logs.first_matches[each] for each in patterns if each in logs.first_matches]:
            findings.failed(name, f"a log line matches {quoted(template)}: {found[0]}")
        elif logs.complete and not logs.lines:
            findings.unreadable.append(f"the job left no logs to search for {quoted(template)}")
        elif logs.complete:
            findings.passed(name, f"in none of {logs.lines:,} lines")
    if not logs.complete:
        return
    for template in expect.logs:
        patterns = placeholders.patterns([template])
        if missing := [quoted(each) for each in patterns if each not in logs.first_matches]:
            detail = f"no log line matches {listed(missing, 2)}"
            findings.failed(f"logs: {template}", detail, symptom=True)
        else:
            findings.passed(f"logs: {template}", logs.first_matches[patterns[0]])
    for name, metric in expect.metrics.items():
        _check_metric(name, metric, logs.series[name], findings)


def _check_metric(name: str, metric: Metric, series: Series, findings: Findings) -> None:
    check = f"metric {name}"
    if series.last is None:
        detail = f"{name} was never logged: no line matches {quoted(metric.regex)}"
        findings.failed(check, detail, symptom=True)
        return
    findings.metrics[findings.prefix + name] = series.last
    if len(series.curve) > 1:
        findings.curves[findings.prefix + name] = series.curve
    if complaint := out_of_bounds(series.last, metric.min, metric.max):
        findings.failed(check, f"{name} is {complaint}", hint=metric.hint)
    else:
        findings.passed(check, f"{series.last:g}")
