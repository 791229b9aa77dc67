"""What counts as a sign of a faulty host, and as a host whose log has not arrived."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from seatrial.aws.evidence import JobEvidence
from tests.unit.evidence.builders import COMPLETED, FAILED, judged, left

REPAIR = {
    "Status": "Pending",
    "StatusMessage": "Repairing training cluster due to hardware failure",
}
TRAINING = {"Status": "Training", "StatusMessage": "Training in progress."}


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: CUDA error: uncorrectable ECC error encountered",
        "failed to synchronize: CUDA_ERROR_ECC_UNCORRECTABLE",
        "CUDA error: uncorrectable NVLink error detected during the execution",
        "NVRM: Xid (PCI:0000:10:1c): 79, pid=1, name=python",
        "Xid 48 on GPU 3",
        "Unable to determine the device handle for GPU0000:10:1C.0: Unknown Error",
        "UserWarning: CUDA initialization: Error 802: system not yet initialized",
        "NCCL WARN Cuda failure 'system not yet initialized'",
        "nrt_execute status=NRT_EXEC_HW_ERR_HBM_UE",
        " 10%#015CUDA error: uncorrectable ECC error encountered#015 11%",
    ],
)
def test_a_hardware_fault_blames_no_image(line):
    assessment = judged({}, left(logs=[line, "ValueError: and so on"], job=FAILED))
    assert assessment.verdict == "inconclusive"
    assert line.split("#015")[len(line.split("#015")) // 2] in assessment.reason


@pytest.mark.parametrize(
    "line",
    [
        "| GPU  Name     Persistence-M | Bus-Id     Disp.A | Volatile Uncorr. ECC |",
        "        DRAM Uncorrectable                : 0",
        "uncorrectable ECC errors: 0",
        "uncorrectable ECC error count 0",
        "no uncorrectable ECC error was found",
        "NVRM: Xid (PCI:0000:00:1e): 13, pid=79, Graphics Exception",
        "NVRM: Xid (PCI:0000:48:1e): 31, pid=48, MMU Fault",
        "Xid 43",
        '    assert "uncorrectable ECC error" not in output',
        "taxid 79",
        "NCCL INFO NET/OFI Using Libfabric, fabric is efa",
        "CUDA error: an illegal memory access was encountered",
        "Error 803: system has unsupported display driver / cuda driver combination",
    ],
)
def test_other_talk_of_hardware_excuses_nothing(line):
    assert judged({}, left(logs=[line], job=FAILED)).verdict == "failed"


@pytest.mark.parametrize(
    ("phases", "verdict"),
    [
        ([TRAINING, REPAIR], "inconclusive"),
        ([TRAINING, {"Status": "Starting"}, TRAINING], "inconclusive"),
        ([TRAINING | {"StatusMessage": "Downloading the training image"}, TRAINING], "failed"),
    ],
)
def test_a_repair_shows_in_the_transitions(phases, verdict):
    job = replace(FAILED, description={"SecondaryStatusTransitions": phases})
    assert judged({}, left(job=job)).verdict == verdict


def test_a_repaired_job_that_completes_with_all_its_evidence_passes_with_a_note():
    job = replace(COMPLETED, description={"SecondaryStatusTransitions": [REPAIR]})
    assessment = judged({"logs": ["done"]}, left(logs=["done"], job=job))
    assert assessment.verdict == "passed"
    assert REPAIR["StatusMessage"] in assessment.notes[0]
    assert judged({"description": {"Absent": 1}}, left(job=job)).verdict == "inconclusive"


def test_a_fault_that_the_script_reports_blames_no_image():
    check = {"name": "matmul", "ok": False, "detail": "uncorrectable ECC error encountered"}
    evidence = left({"output/r.json": {"checks": [check]}})
    assert judged({"report": "output/r.json"}, evidence).verdict == "inconclusive"


def test_a_pattern_that_names_a_fault_is_no_fault():
    assert judged({"logs": ["Xid 79 handled"]}, left(logs=["other"])).verdict == "failed"


def only_the_first_host_logged(message):
    logs = Mock()
    pages = [{"logStreams": [{"logStreamName": "job/algo-1-1"}]}]
    logs.get_paginator.return_value.paginate.return_value = pages
    logs.get_log_events.return_value = {"events": [{"message": message}]}
    job = replace(COMPLETED, description={"ResourceConfig": {"InstanceCount": 2}})
    return JobEvidence(job, None, lambda region: logs)


@pytest.mark.parametrize(
    ("expect", "launcher", "verdict"),
    [
        ({"logs": ["{host} done"]}, "mpi", "inconclusive"),
        ({"not_in_logs": ["Socket"]}, "mpi", "inconclusive"),
        ({"not_in_logs": ["done"]}, "mpi", "failed"),
        ({"logs": ["done"]}, "mpi", "passed"),
        ({"logs": ["{host} done"]}, "image", "failed"),
        ({"not_in_logs": ["Socket"]}, "image", "passed"),
    ],
)
def test_a_host_without_a_log_proves_nothing_absent(expect, launcher, verdict):
    evidence = only_the_first_host_logged("algo-1 done")
    assert judged(expect, evidence, launcher=launcher).verdict == verdict


def test_escapes_are_undone_as_a_log_is_read():
    assert next(only_the_first_host_logged("a#011b #012").logs()) == "a\tb #012"
