"""Turns findings into an Assessment that fits a table row, whatever the job wrote."""

import json
import math
from collections.abc import Sequence
from itertools import islice
from typing import TypeVar

from seatrial.evidence.findings import Findings
from seatrial.evidence.wording import clipped, counted, one_line
from seatrial.model.verdict import Assessment, Check, Rank, Verdict

MAX_BYTES = 90_000  # without the inventory, which has a limit of its own
_Graded = TypeVar("_Graded", Check, Rank)


def summarize(findings: Findings, log_tail: Sequence[str]) -> Assessment:
    """Evidence against the image outweighs evidence that could not be read."""
    if findings.host_fault:
        verdict, reason = Verdict.INCONCLUSIVE, f"a host was at fault: {findings.host_fault}"
    elif findings.reason:
        verdict, reason = Verdict.FAILED, findings.reason
    elif findings.unreadable:
        verdict, reason = Verdict.INCONCLUSIVE, findings.unreadable[0]
    elif len(findings.checks) == 1:
        verdict, reason = Verdict.PASSED, findings.checks[0].detail
    else:
        ranks = f" on {counted(len(findings.ranks), 'rank')}" if findings.ranks else ""
        verdict, reason = Verdict.PASSED, f"all {len(findings.checks)} checks hold{ranks}"
    room = 1024
    while True:
        assessment = _within(room, verdict, reason, findings, log_tail)
        if len(json.dumps(assessment.model_dump(mode="json"))) <= MAX_BYTES:
            return assessment.model_copy(update={"inventory": findings.inventory})
        room //= 2


def _within(
    room: int, verdict: Verdict, reason: str, findings: Findings, log_tail: Sequence[str]
) -> Assessment:
    """Keeps at most `room` checks and ranks, and a like share of all else."""
    ranks = [findings.ranks[rank] for rank in sorted(findings.ranks)]
    unread = [text for text in findings.unreadable if text != reason]
    notes = [one_line(note) for note in islice([*unread, *findings.notes], 2 + room // 16)]
    for what, count in (("checks", len(findings.checks)), ("ranks", len(ranks))):
        if count > room:
            notes.append(f"Only {room} of {count} {what} are listed, failures first.")
    length = max(room, 100)  # details are shortened before any check is left out
    metrics = ((name, value) for name, value in findings.metrics.items() if math.isfinite(value))
    return Assessment(
        verdict=verdict,
        reason=one_line(reason, 900),
        checks=tuple(
            Check(name=clipped(check.name, 200), ok=check.ok, detail=clipped(check.detail, length))
            for check in _failures_first(findings.checks, room)
        ),
        metrics={clipped(name, 100): value for name, value in islice(metrics, room)},
        curves={
            clipped(name, 100): _thinned(curve, max(2, min(200, room)))
            for name, curve in islice(findings.curves.items(), room // 16)
        },
        ranks=tuple(_failures_first(ranks, room)),
        log_tail=tuple(log_tail[max(0, len(log_tail) - room // 8) :]),
        notes=tuple(notes),
        host_fault=findings.host_fault,
        awaits_logs=findings.awaits_logs and not (findings.reason or findings.host_fault),
    )


def _failures_first(items: Sequence[_Graded], room: int) -> list[_Graded]:
    """Drops what passed before what failed, and keeps the order of the rest."""
    kept = sorted(range(len(items)), key=lambda index: items[index].ok)[:room]
    return [items[index] for index in sorted(kept)]


def _thinned(curve: Sequence[float], points: int) -> tuple[float | None, ...]:
    if len(curve) > points:
        curve = [curve[step * (len(curve) - 1) // (points - 1)] for step in range(points)]
    return tuple(float(f"{value:.6g}") if math.isfinite(value) else None for value in curve)
