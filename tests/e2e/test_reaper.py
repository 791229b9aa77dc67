"""Nothing is left billing, and no push is lost."""

from contextlib import contextmanager

import pytest

from seatrial.offline.images import StandInImage
from tests.e2e.deployment import execution_arn, invoke, log_lines, result_of, runs_of
from tests.e2e.waiting import eventually

pytestmark = pytest.mark.emulator

SCHEDULED = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}


def training(gate, tag):
    """Pushes an image whose job never ends, and waits until that job is billing."""
    digest = gate.push("quick", tag)
    [run] = eventually(lambda: runs_of(gate, digest))
    eventually(lambda: any(job.live and job.trained for job in jobs_of(gate, run)))
    return run


def jobs_of(gate, run):
    return [job for job in gate.sagemaker.jobs() if run.id in job.name]


def assert_reaped(gate, run):
    assert result_of(gate, run.image.digest).verdict == "inconclusive"
    eventually(lambda: {job.status for job in jobs_of(gate, run)} == {"Stopped"})


@contextmanager
def disabled(gate, rule):
    gate.client("events").disable_rule(Name=f"{gate.names.gate}-{rule}")
    try:
        yield
    finally:
        gate.client("events").enable_rule(Name=f"{gate.names.gate}-{rule}")


def test_a_run_that_is_aborted_mid_job_leaves_no_job_and_touches_no_other(gate):
    run = training(gate, "hangs-aborted")
    other_run = training(gate, "hangs-bystander")
    machines = gate.client("stepfunctions")

    machines.stop_execution(executionArn=execution_arn(gate, run.id))
    assert_reaped(gate, run)
    eventually(lambda: any("ReapedWorkloads" in line for line in log_lines(gate, "reap")))
    invoke(gate, "reap", SCHEDULED)
    assert any(job.status == "InProgress" for job in jobs_of(gate, other_run))

    machines.stop_execution(executionArn=execution_arn(gate, other_run.id))
    assert_reaped(gate, other_run)


def test_a_case_whose_own_execution_is_aborted_leaves_no_job(gate):
    run = training(gate, "hangs-case-aborted")
    machines = gate.client("stepfunctions")
    listed = machines.list_state_machines()["stateMachines"]
    [arn] = [each["stateMachineArn"] for each in listed if each["name"] == gate.names.case_machine]
    running = machines.list_executions(stateMachineArn=arn, statusFilter="RUNNING")["executions"]
    [case] = [each for each in running if each["name"].startswith(f"{run.id}-quick-hangs")]
    machines.stop_execution(executionArn=case["executionArn"])
    assert_reaped(gate, run)


def test_the_schedule_reaps_a_run_whose_abort_raised_no_event(gate):
    run = training(gate, "hangs-unheard")
    with disabled(gate, "bad-endings"):
        gate.client("stepfunctions").stop_execution(executionArn=execution_arn(gate, run.id))
        invoke(gate, "reap", SCHEDULED)
    assert_reaped(gate, run)


def test_the_sweep_starts_a_push_whose_event_was_lost_and_no_old_image(gate):
    old = gate.emulator.push("quick", "old", StandInImage("old"), age=3 * 3600)
    with disabled(gate, "pushes"):
        lost = gate.push("quick", "lost")
    invoke(gate, "sweep", SCHEDULED)
    assert result_of(gate, lost).verdict == "passed"
    assert runs_of(gate, old) == []
