import pytest

from seatrial.domain.errors import Unavailable
from seatrial.offline.sagemaker.region import REAL_RATES
from seatrial.workflow.reap import reap, reap_execution
from tests.unit.workflow.builders import HOME, SECOND, Bench, everywhere, project, story


@pytest.fixture
def bench(tmp_path):
    return Bench(project(tmp_path))


def abort(bench, run_id, *, event_is_lost=False):
    if event_is_lost:
        bench.events.delays_of = lambda event: ()
    bench.machines.stop(bench.executions.runs[run_id])


def test_an_abort_stops_the_job_at_once_and_the_next_turn_closes_its_row(bench):
    abort(bench, bench.begin(300))
    bench.clock.run(2)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping"]
    bench.clock.run(300)
    reap(bench.services)
    result = bench.result()
    assert (result.verdict, story(result.cases[0])) == ("inconclusive", [(HOME, "cancelled")])
    assert result.cost > 0
    assert bench.is_clean()


def test_the_schedule_makes_up_for_a_lost_event(bench):
    abort(bench, bench.begin(300), event_is_lost=True)
    assert reap(bench.services) == 1
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping"]
    assert bench.result().verdict == "inconclusive"


def test_a_job_whose_creation_lands_after_the_abort_is_stopped(bench):
    def create(real, order):
        bench.clock.after(40, lambda: real(order))
        raise Unavailable("timed out")

    bench.intercept("workloads", "create", create)
    abort(bench, bench.begin(5))
    bench.clock.run(10)
    reap(bench.services)
    bench.clock.run(290)
    assert [job.status for job in bench.sagemaker.jobs()] == ["InProgress"]
    reap(bench.services)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping"]


def test_a_hedge_that_outlived_its_run_is_stopped(tmp_path):
    bench = Bench(project(tmp_path, regions=[HOME, SECOND]), {HOME: "pending"})
    working = bench.services

    def fail(real, workload):
        raise Unavailable("no route")

    bench.intercept("workloads", "stop", fail)
    assert bench.run().verdict == "passed"
    assert [job.region for job in bench.sagemaker.live_jobs()] == [HOME]
    bench.services = working
    assert reap(bench.services) == 1
    assert [job.status for job in bench.sagemaker.live_jobs()] == ["Stopping"]


def test_many_jobs_are_all_stopped_despite_the_stop_rate(tmp_path):
    catalog = project(tmp_path, [{"id": f"case-{n}"} for n in range(12)], budget=500)
    bench = Bench(catalog, everywhere("pending"), rates=REAL_RATES)
    abort(bench, bench.begin(500), event_is_lost=True)
    assert len(bench.sagemaker.live_jobs()) == 36
    reap(bench.services)
    assert "InProgress" not in {job.status for job in bench.sagemaker.jobs()}


def test_a_healthy_run_and_other_peoples_jobs_are_left_alone(bench):
    run_id = bench.begin(30)
    lookalike = {**bench.sagemaker.jobs()[0].request, "TrainingJobName": f"seatrial--{run_id}-9"}
    bench.sagemaker.client(HOME).create_training_job(**lookalike)
    assert reap(bench.services) == 0
    assert reap_execution(bench.services, "0123456789ab", None, "ABORTED") == 0
    assert {job.status for job in bench.sagemaker.jobs()} == {"InProgress"}
    abort(bench, run_id)
    bench.clock.run(5)
    reap(bench.services)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping", "InProgress"]


def test_an_aborted_pipeline_is_stopped_and_deleted(tmp_path):
    bench = Bench(project(tmp_path, [{"pipeline": {"executions": [{}, {}]}}]))
    abort(bench, bench.begin(300))
    bench.clock.run(300)
    reap(bench.services)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopped"]
    assert bench.is_clean()
