"""Checks that a job's checkpoints reached S3."""

from seatrial.domain.ports import Evidence
from seatrial.domain.text import counted, quoted
from seatrial.evidence.limits import Meter, Unreadable
from seatrial.evidence.placeholders import Placeholders
from seatrial.evidence.results import CheckResults


def check_checkpoints(
    evidence: Evidence, placeholders: Placeholders, meter: Meter, results: CheckResults
) -> None:
    patterns = placeholders.patterns(placeholders.case.expect.checkpoints)
    if not patterns:
        return
    unmatched, seen = dict.fromkeys(patterns), 0
    for seen, name in enumerate(evidence.checkpoints(), 1):
        if seen > meter.limits.checkpoint_objects:
            raise Unreadable(f"they pass the limit of {meter.limits.checkpoint_objects:,} objects")
        meter.check_time()
        for pattern in [each for each in unmatched if meter.search(each, name)]:
            results.passed(f"checkpoint: {pattern}", name)
            del unmatched[pattern]
        if not unmatched:
            return
    for pattern in unmatched:
        detail = f"no checkpoint in S3 matches {quoted(pattern)}, of {counted(seen, 'object')}"
        results.failed(f"checkpoint: {pattern}", detail, symptom=True)
