"""SageMaker's own words, replayed from a scenario file through the gate's steps."""

import pytest

from tests.unit.scheduling.endings import ENDINGS, assert_right, scenario_of
from tests.unit.workflow.builders import HOME, SimulatedGate, project


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return project(tmp_path_factory.mktemp("project"))


def replayed(catalog, folder, answer):
    sim = SimulatedGate(catalog)
    sim.outcome_of = scenario_of(folder, {HOME: [answer, "ok"]}).player()
    (case,) = sim.run().cases
    assert sim.is_clean()
    return case, sim.sagemaker.jobs()


@pytest.mark.parametrize("name", ENDINGS)
def test_each_ending_is_put_down_to_its_cause(catalog, tmp_path, name):
    answer, right = ENDINGS[name]
    assert_right(replayed(catalog, tmp_path, answer)[0], answer, right)


def test_a_slow_rejection_is_not_told_as_a_shortage(tmp_path):
    answer = {"failed": "ClientError: No such role", "during": "pending", "pending": "10m"}
    case, _ = replayed(project(tmp_path, regions=[HOME]), tmp_path, answer)
    assert case.reason.endswith(f"{HOME}: ClientError: No such role")


def test_a_job_can_wait_and_then_start(catalog, tmp_path):
    case, [job] = replayed(catalog, tmp_path, {"pending": "40s"})
    assert (case.verdict, job.started_at - job.created_at) == ("passed", pytest.approx(40))


@pytest.mark.parametrize(
    ("during", "billed", "trained"),
    [("pending", False, False), ("starting", True, False), ("training", True, True)],
)
def test_a_failure_strikes_in_its_phase(catalog, tmp_path, during, billed, trained):
    job = replayed(catalog, tmp_path, {"failed": "Why", "during": during})[1][0]
    assert (job.failure_reason, job.started_at is not None, job.trained) == ("Why", billed, trained)
