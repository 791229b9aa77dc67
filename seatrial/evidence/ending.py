"""Checks on how a job ended: its status, its time, its failure reason and its marker."""

from datetime import datetime
from typing import Any

from seatrial.domain.case import Case
from seatrial.domain.expect import Marker
from seatrial.domain.job import Job
from seatrial.domain.text import duration, one_line, quoted
from seatrial.evidence.files import Files
from seatrial.evidence.limits import Meter
from seatrial.evidence.logs import Logs
from seatrial.evidence.placeholders import Placeholders
from seatrial.evidence.results import CheckResults
from seatrial.evidence.signals import signal_of


def overran(job: Job) -> bool:
    return job.secondary_status == "MaxRuntimeExceeded"


def ran_its_course(job: Job) -> bool:
    return job.status in ("Completed", "Failed") or overran(job)


def failed_unexpectedly(case: Case, job: Job) -> bool:
    return job.status == "Failed" and case.expect.status != "failed" and not overran(job)


def check_status(case: Case, job: Job, results: CheckResults) -> None:
    if overran(job):
        detail = f"the job hung or was too slow: it ran past its {duration(case.timeout)} timeout"
    elif job.status.lower() == case.expect.status:
        results.passed("status", f"the job {case.expect.status}, as expected")
        return
    elif failed_unexpectedly(case, job):
        detail = f"the job failed: {one_line(job.failure_reason) or 'it gave no reason'}"
        if signal := signal_of(job.failure_reason):
            detail += f". That is {signal}"
    else:
        detail = (
            "the job completed, but it should have failed: "
            "the script's exit status was swallowed, or the script never ran"
        )
    results.failed("status", detail, symptom=True)


def check_time(case: Case, job: Job, results: CheckResults) -> None:
    limit, taken = case.expect.within_seconds, _training_seconds(job)
    if limit is None:
        return
    if taken is None:
        results.unreadable.append("SageMaker did not say how long the training took")
    elif taken > limit:
        detail = f"the job stalled: it trained for {duration(taken)}, over {case.expect.within}"
        results.failed("within", detail)
    else:
        results.passed("within", f"it trained for {duration(taken)} of {case.expect.within}")


def _training_seconds(job: Job) -> float | None:
    """How long the job trained, without the image's download where SageMaker tells them apart."""
    for phase in reversed(job.description.get("SecondaryStatusTransitions", ())):
        if phase.get("Status") == "Training" and "EndTime" in phase:
            return _seconds(phase["EndTime"]) - _seconds(phase["StartTime"])
    if job.started_at is None or job.ended_at is None:
        return None
    return job.ended_at - job.started_at


def _seconds(moment: Any) -> float:
    return moment.timestamp() if isinstance(moment, datetime) else float(moment)


def check_failure_reason(
    job: Job, placeholders: Placeholders, meter: Meter, results: CheckResults
) -> None:
    expect = placeholders.case.expect
    for label, templates, wanted in (
        ("failure reason", expect.failure_reason, True),
        ("not in failure reason", expect.not_in_failure_reason, False),
    ):
        for pattern in placeholders.patterns(templates):
            found = bool(meter.search(pattern, job.failure_reason))
            verb = "matches" if found else "does not match"
            detail = f"the failure reason {verb} {quoted(pattern)}: {quoted(job.failure_reason)}"
            if found == wanted:
                results.passed(f"{label}: {pattern}", detail)
            else:
                results.failed(f"{label}: {pattern}", detail, symptom=True)


def check_marker(
    marker: Marker, files: Files, logs: Logs, placeholders: Placeholders, results: CheckResults
) -> None:
    names = [each.text for each in placeholders.expand(marker.file)]
    patterns = placeholders.patterns([marker.log])
    if all(files.has(name) for name in names):
        results.passed("marker", f"{marker.file} is there")
    elif all(pattern in logs.first_matches for pattern in patterns):
        results.passed("marker", logs.first_matches[patterns[0]])
    elif logs.missing:
        results.lacks_logs(logs.missing, marker.log)
    elif logs.split.issuperset(set(patterns) - logs.first_matches.keys()):
        results.split_line(marker.log)
    elif files.knows(marker.file) and logs.complete:
        detail = (
            f"the script never reached its marker: there is no {marker.file}, "
            f"and no log line matches {quoted(marker.log)}"
        )
        results.failed("marker", detail, symptom=True)
