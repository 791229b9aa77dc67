"""How a job ended: its status, planned failures, and what the reason then says."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.unit.evidence.builders import COMPLETED, FAILED, OVERRAN, SANDBOX, failures, judged, left

PLANNED = {"status": "failed", "marker": {"file": "output/marker", "log": "failing as planned"}}
MARKER = {"output/marker": b""}


def test_a_completed_job_passes_a_case_that_checks_only_its_status():
    assessment = judged({}, left(logs=["fine"]))
    assert (assessment.verdict, assessment.log_tail) == ("passed", ())


def test_a_failed_job_fails_with_the_logged_cause_its_failure_reason_and_the_tail():
    logs = [
        "[rank1]: RuntimeError: Connection closed by peer",
        "    raise ValueError: not this source line",
        "[1,mpirank:0,algo-1]<stderr>:ModuleNotFoundError: No module named 'mpi4py'",
        "Encountered exit_code 1",
    ]
    assessment = judged({}, left(logs=logs, job=FAILED))
    assert assessment.verdict == "failed"
    assert assessment.reason == "the job failed: ModuleNotFoundError: No module named 'mpi4py'"
    assert assessment.checks[0].detail == f"the job failed: {FAILED.failure_reason}"
    assert assessment.log_tail == tuple(logs)


@pytest.mark.parametrize(
    "pieces", [["KeyError", ":", "'a'"], ["KeyError:", "'a'"], ["KeyError", ": 'a'"]]
)
def test_an_exception_that_the_toolkit_split_is_put_together(pieces):
    assert judged({}, left(logs=pieces, job=FAILED)).reason == "the job failed: KeyError: 'a'"


def test_a_failure_reason_of_the_images_own_is_kept():
    job = replace(FAILED, failure_reason="no data")
    reason = judged({}, left(logs=["cache not found"], job=job)).reason
    assert reason == "the job failed: no data. The log says: cache not found"


TOOLKIT_START = [
    "2026-12-25 05:44:26,322 sagemaker-training-toolkit INFO     smdistributed not found",
    "Training Env:",
    *["SM_HP_MODE=fatal"] * 100,
    "Invoking script with the following command:",
]


def test_the_toolkits_chatter_is_neither_a_cause_nor_the_tail():
    assessment = judged({}, left(logs=[*TOOLKIT_START, "mine"], job=FAILED))
    assert assessment.reason == f"the job failed: {FAILED.failure_reason}"
    assert assessment.log_tail == (*TOOLKIT_START[:2], TOOLKIT_START[-1], "mine")


def test_an_abort_with_no_exception_is_a_cause_and_torchruns_summary_is_not():
    abort = "terminate called without an active exception"
    logs = [abort, "ChildFailedError", ":", "=" * 51, "mlp.py FAILED"]
    assert judged({}, left(logs=logs, job=FAILED)).reason == f"the job failed: {abort}"


def test_mpiruns_own_complaint_is_a_cause():
    logs = [*TOOLKIT_START, "-" * 74, "There are not enough", "slots.", "", "Try more.", "-" * 74]
    reason = judged({}, left(logs=logs, job=FAILED)).reason
    assert reason == "the job failed: mpirun: There are not enough slots."


def test_a_cause_on_the_first_host_is_kept_with_its_traceback():
    tag = "[1,mpirank:1,algo-2]<stderr>:"
    error = f"{tag}KeyError{tag}: {tag}'rank'"
    logs = ["Traceback", error, *(f"line {n}" for n in range(100))]
    assessment = judged({}, left(logs=logs, job=FAILED))
    assert assessment.reason == "the job failed: KeyError: 'rank'"
    shown = f"{tag}KeyError: 'rank'"
    assert assessment.log_tail == ("Traceback", shown, "… 71 lines …", *logs[-29:])


@pytest.mark.parametrize(("files", "suspected"), [({}, True), ({"output/0": b""}, False)])
def test_a_completed_job_that_left_nothing_is_suspected_of_never_running(files, suspected):
    assessment = judged({"files": ["output/{rank}"]}, left(files, ["Environment ready"]))
    assert assessment.verdict == "failed"
    assert assessment.reason.endswith("did the script ever run?") == suspected


@pytest.mark.parametrize(
    "sign_of_life", [{"logs": ["loss"]}, {"metrics": {"loss": {"regex": r"loss=(\S+)", "max": 2}}}]
)
def test_a_script_that_ran_and_left_nothing_is_told_where_files_go(sign_of_life):
    assessment = judged({"files": ["output/report.json"], **sign_of_life}, left({}, ["loss=1"]))
    assert assessment.verdict == "failed"
    assert assessment.reason == (
        "the job did not leave output/report.json. "
        "Write output/ files to /opt/ml/output/data, model/ to /opt/ml/model"
    )


def test_a_crash_that_the_toolkit_forgave_fails_and_is_named():
    crash = "terminate called after throwing an instance of 'gloo::EnforceNotMet'"
    evidence = left({"output/0": b""}, ["RuntimeError: earlier", crash, "Reporting SUCCESS"])
    assessment = judged({"files": ["output/{rank}"]}, evidence)
    assert assessment.verdict == "failed"
    assert assessment.reason.endswith(f"(3 of 4 missing). The log says: {crash}")


@pytest.mark.parametrize("expect", [{}, PLANNED])
@pytest.mark.parametrize(
    ("logs", "ending"), [([], "It logged nothing"), (["a", "waiting", ""], "line: waiting")]
)
def test_an_overrun_fails_even_a_planned_failure(expect, logs, ending):
    assessment = judged(expect, left(MARKER, logs, job=OVERRAN))
    assert assessment.verdict == "failed"
    assert "past its 30 min timeout" in assessment.reason
    assert assessment.reason.endswith(ending)


@pytest.mark.parametrize("expect", [{}, PLANNED])
def test_a_job_that_was_stopped_neither_blames_nor_clears_the_image(expect):
    stopped = replace(COMPLETED, status="Stopped")
    assert judged(expect, left(MARKER, job=stopped)).verdict == "inconclusive"


def test_no_job_is_inconclusive():
    assert judged({}).verdict == "inconclusive"


@pytest.mark.parametrize("marker", [{"files": MARKER}, {"logs": ["failing as planned"]}])
def test_either_marker_passes_a_planned_failure(marker):
    assert judged(PLANNED, left(job=FAILED, **marker)).verdict == "passed"


def test_a_broken_import_is_not_the_planned_failure():
    assessment = judged(PLANNED, left(logs=["ImportError: libmpi.so.40"], job=FAILED))
    assert failures(assessment) == ["marker"]
    assert assessment.reason.endswith("ImportError: libmpi.so.40")


def test_an_unexpected_success_fails():
    assessment = judged(PLANNED, left(MARKER, ["failing as planned"]))
    assert failures(assessment) == ["status"]
    assert "exit status was swallowed" in assessment.reason


@pytest.mark.parametrize(
    ("reason", "failed"),
    [
        ("AlgorithmError: boom", []),
        ("AlgorithmError: , exit code: 1", ["failure reason: boom"]),
        ("AlgorithmError: boom secret", ["not in failure reason: secret"]),
    ],
)
def test_failure_reason(reason, failed):
    expect = PLANNED | {"failure_reason": ["boom"], "not_in_failure_reason": ["secret"]}
    assessment = judged(expect, left(MARKER, job=replace(FAILED, failure_reason=reason)))
    assert failures(assessment) == failed


def trained_for(seconds):
    start, end = (datetime.fromtimestamp(1000 + s, UTC) for s in (0, seconds))
    phases = [{"Status": "Training", "StartTime": start, "EndTime": end}]
    return replace(
        FAILED, ended_at=1000 + seconds, description={"SecondaryStatusTransitions": phases}
    )


@pytest.mark.parametrize(
    ("job", "verdict"),
    [
        (trained_for(299), "passed"),  # its download of 1,000 s does not count
        (trained_for(301), "failed"),
        (replace(FAILED, ended_at=301), "failed"),
        (replace(FAILED, ended_at=None), "inconclusive"),
    ],
)
def test_a_stall_before_the_planned_failure_fails(job, verdict):
    assert judged(PLANNED | {"within": "5m"}, left(MARKER, job=job)).verdict == verdict


def test_a_case_that_needs_aws_never_passes_offline():
    assessment = judged({}, left(), settings=SANDBOX, aws_only="it needs EFA")
    assert assessment.verdict == "inconclusive"
    assert "it needs EFA" in assessment.reason
    assert judged({}, left(), aws_only="it needs EFA").verdict == "passed"
