"""The one-line reason names what ended the job."""

from dataclasses import replace

import pytest

from tests.unit.evidence.builders import FAILED, judged, left

STEPS = [f"step {n}" for n in range(100)]
FEW = STEPS[:3]
PROTOBUF = "AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'"
NOISE = "ImportError: optional plugin is missing"
OOM = "torch.OutOfMemoryError: CUDA out of memory."
DISK = "OSError: [Errno 28] No space left on device"
THROWN = "terminate called after throwing an instance of 'c10::DistBackendError'"
WATCHDOG = [THROWN, "  what():  [Rank 1] Watchdog caught collective operation timeout"]
REPORTED = "2026-01-02 03:04:05,678 sagemaker-training-toolkit ERROR    Reporting training FAILURE"


def raised(message, tag=""):
    lines = ["Traceback (most recent call last):", '  File "a.py", line 1', "    run()", message]
    return [tag + line for line in lines]


def torchrun(rank, code):
    other = ["Failures:", "[1]:", "  rank      : 7 (local_rank: 3)", "  exitcode  : -15 (pid: 9)"]
    root = [f"  rank      : {rank} (local_rank: 1)", f"  exitcode  : {code} (pid: 8)"]
    summary = [*other, "Root Cause (first observed failure):", "[0]:", *root]
    failed = f"E0102 03:04:05.6 api.py:882] failed (exitcode: {code}) local_rank: 1 (pid: 8)"
    return [failed, *raised("torch.distributed.elastic.errors.ChildFailedError:"), *summary]


MPIRUN_KILLED = [
    "-" * 74,
    "Primary job  terminated normally, but 1 process returned",
    "a non-zero exit code. Per user-direction, the job has been aborted.",
    "-" * 74,
    "-" * 74,
    "mpirun noticed that process rank 1 with PID 0 on node algo-1 exited on signal 9 (Killed).",
    "-" * 74,
]
PEER = raised("RuntimeError: Connection closed by peer", "[rank0]: ")
KILLED = "rank 1 was ended by signal 9 (SIGKILL, often for lack of memory)"
CAUSES = {
    "known noise": ([PROTOBUF, *raised(DISK)], DISK),
    "unknown noise": ([NOISE, *STEPS, *raised(DISK)], DISK),
    "noise just before": ([NOISE, *raised(DISK)], DISK),
    "noise with a traceback": ([*raised(NOISE), *FEW, *raised(DISK)], DISK),
    "noise on each host": ([*raised(NOISE), *FEW, *raised(DISK), *FEW, *raised(NOISE)], DISK),
    "an ignored exception": ([*raised(DISK), *FEW, "Exception ignored in", *raised(NOISE)], DISK),
    "a handled exception": (
        [*raised(NOISE), "During handling of the above exception, another…", *raised(DISK)],
        DISK,
    ),
    "memory that was recovered": ([OOM, *FEW, *raised(DISK)], DISK),
    "an exception of any name": ([NOISE, *raised("StopIteration")], "StopIteration"),
    "a message that looks harmless": (
        raised("RuntimeError: sizes must match except in dimension 1; try NCCL_DEBUG=INFO"),
        "sizes must match",
    ),
    "a bare assert": ([NOISE, *raised("AssertionError")], "AssertionError"),
    "the first rank": ([*raised(DISK, "[rank3]: "), *FEW, *raised(NOISE, "[rank0]: ")], DISK),
    "the first host": ([*raised(DISK), REPORTED, *STEPS, *raised(NOISE), REPORTED], DISK),
    "the second host": ([*PEER, *torchrun(0, 1), *STEPS, *raised(DISK, "[rank4]: ")], DISK),
    "what()": ([*raised(NOISE), *STEPS, *WATCHDOG], "collective operation timeout"),
    "memory, then a timeout": ([OOM, *STEPS, *WATCHDOG], OOM),
    "an exception, then an abort": (
        [*raised(DISK, "[rank4]: "), *WATCHDOG, *torchrun(0, -6)],
        DISK,
    ),
    "an abort": ([*WATCHDOG, *torchrun(1, -6)], "signal 6 (SIGABRT): terminate called after"),
    "a kill under torchrun": ([NOISE, *PEER, *torchrun(1, -9)], KILLED),
    "a kill on the second host": ([*WATCHDOG, *torchrun(4, -6), *STEPS, *torchrun(1, -9)], KILLED),
    "a kill under mpirun": ([NOISE, *MPIRUN_KILLED], KILLED),
    "a long complaint of mpirun's": (
        ["-" * 74, "Cannot", "bind.", *STEPS, "-" * 74],
        "Cannot bind",
    ),
    "the toolkit's own error": (
        ["cache not found", REPORTED, *raised("RuntimeError: SSH daemon not found")],
        "SSH daemon not found",
    ),
    "an exec error": ([NOISE, "exec /usr/bin/train: exec format error"], "exec format error"),
    "after a progress bar": ([f" 10%#015 20%#015#033[31m{DISK}#033[0m"], f"failed: {DISK}"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_reason_names_what_ended_the_job(name):
    logs, cause = CAUSES[name]
    reason = judged({}, left(logs=logs, job=FAILED)).reason
    assert cause in reason
    assert NOISE not in reason


@pytest.mark.parametrize("noise", [[PROTOBUF], [NOISE, *STEPS], ["fatal: not a git repository"]])
@pytest.mark.parametrize(
    ("code", "said"),
    [
        (3, "exited with code 3. Its last log line: giving up"),
        (137, "was ended by signal 9 (SIGKILL, often for lack of memory)"),
        (-11, "was ended by signal 11 (SIGSEGV, a segmentation fault)"),
    ],
)
def test_noise_does_not_win_even_when_nothing_else_was_logged(noise, code, said):
    summary = [f"ExitCode {code}", f'ErrorMessage "{noise[0]}"', 'Command "python train.py"']
    job = replace(FAILED, failure_reason="\n".join([FAILED.failure_reason, *summary]))
    reason = judged({}, left(logs=[*noise, "giving up", REPORTED, *summary], job=job)).reason
    assert reason == f"the job failed: the script {said}"


def test_an_exit_code_without_the_toolkit_gets_its_signal():
    job = replace(FAILED, failure_reason="AlgorithmError: Exit Code: 139")
    assert "SIGSEGV" in judged({}, left(job=job)).reason
