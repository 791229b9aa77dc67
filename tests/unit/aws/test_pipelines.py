"""The `Workloads` port, for pipelines."""

from contextlib import suppress

import pytest
from botocore.exceptions import ReadTimeoutError
from hypothesis import given
from hypothesis import strategies as st

from seatrial.domain.errors import Refused, Unavailable
from seatrial.domain.job import Observation
from seatrial.offline.sagemaker import errors
from tests.unit.aws.builders import PIPELINE_CASE, Bench

SUMMARIES = "PipelineExecutionSummaries"
TIMEOUT = ReadTimeoutError(endpoint_url="x")
MISSING = errors.error("Any", "ResourceNotFound", "")
CONFLICT = errors.error("Any", "ConflictException", "")


@pytest.fixture
def bench():
    return Bench(PIPELINE_CASE)


def scripts(bench):
    return [job.request["HyperParameters"]["sagemaker_program"] for job in bench.sagemaker.jobs()]


def listing(bench, edit):
    bench.client.edits("list_pipeline_executions", lambda page: {SUMMARIES: edit(page[SUMMARIES])})


def test_executions_run_one_after_another_and_then_the_pipeline_is_deleted(bench):
    assert bench.after(0) is None
    bench.create()
    assert bench.after(0) == Observation(live=True)
    first = bench.after(900)
    assert (first.live, first.unfinished, len(first.jobs)) == (False, True, 1)
    bench.create()
    assert bench.after(10).live
    both = bench.after(900)
    assert (both.live, both.unfinished, both.failure) == (False, False, "")
    assert scripts(bench) == ['"first.py"', '"second.py"']
    assert [job.name for job in both.jobs] == [job.name for job in bench.sagemaker.jobs()]
    for _ in range(2):
        bench.workloads.clean(bench.workload)
        bench.workloads.stop(bench.workload)
    assert bench.sagemaker.pipelines() == []
    assert bench.workloads.job(both.jobs[1].region, both.jobs[1].name) == both.jobs[1]


MISHAPS = [
    lambda bench: None,
    lambda bench: bench.client.raises("create_pipeline", TIMEOUT, after_it_lands=True),
    lambda bench: bench.client.raises("start_pipeline_execution", TIMEOUT, after_it_lands=True),
    lambda bench: bench.client.raises("start_pipeline_execution", MISSING),
    lambda bench: bench.client.raises("start_pipeline_execution", CONFLICT),
    lambda bench: bench.client.raises("list_pipeline_executions", MISSING),
    lambda bench: listing(bench, lambda summaries: summaries[:-1]),
    lambda bench: listing(bench, lambda summaries: summaries[1:]),
]


@given(st.lists(st.tuples(st.sampled_from(MISHAPS), st.sampled_from([0, 1, 300, 900]))))
def test_no_repeat_lost_answer_or_stale_list_starts_an_extra_execution(tries):
    bench = Bench(PIPELINE_CASE)
    for mishap, seconds in [*tries, *[(MISHAPS[0], 900)] * 5]:
        mishap(bench)
        with suppress(Unavailable):
            bench.create()
        bench.clock.elapsed += seconds
    assert scripts(bench) == ['"first.py"', '"second.py"']
    first, second = bench.sagemaker.jobs()
    assert first.ended_at < second.created_at


@pytest.mark.parametrize(
    "error",
    [
        errors.invalid("Any", "Pipeline names must be unique within an AWS account and region"),
        errors.invalid("Any", "Pipeline gate--1 already exists"),
        errors.error("Any", "ResourceInUse", ""),
        CONFLICT,
    ],
    ids=str,
)
def test_a_pipeline_that_exists_is_adopted_in_any_wording(bench, error):
    bench.client.raises("create_pipeline", error, after_it_lands=True)
    bench.create()
    assert len(bench.sagemaker.executions()) == 1


def test_a_refused_start_leaves_an_unfinished_pipeline_to_clean(bench):
    bench.client.raises("start_pipeline_execution", errors.throttled("Any"))
    with pytest.raises(Refused, match="ThrottlingException"):
        bench.create()
    assert bench.after(0) == Observation(live=False, unfinished=True)
    bench.workloads.clean(bench.workload)
    assert bench.sagemaker.pipelines() == []


def test_a_refused_step_tells_its_reason_and_ends_the_pipeline():
    bench = Bench(PIPELINE_CASE, ["ok", "quota-too-small"])
    for _ in range(3):
        bench.create()
        ended = bench.after(900)
    assert (ended.live, ended.unfinished, len(ended.jobs)) == (False, False, 1)
    assert "'ml.g5.2xlarge for training job usage' is 0 Instances" in ended.failure
    assert len(bench.sagemaker.executions()) == 2


def test_a_shortage_is_read_from_the_job_and_not_from_its_step():
    bench = Bench(PIPELINE_CASE, ["capacity-error"])
    bench.create()
    ended = bench.after(900)
    assert (ended.live, ended.unfinished, ended.failure) == (False, False, "")
    assert ended.jobs[0].failure_reason.startswith("CapacityError")


@pytest.mark.parametrize("status", ["Failed", "Stopped", "CompletedWithFailures"])
def test_an_execution_that_ends_badly_after_its_job_completed_says_so(bench, status):
    bench.create()
    listing(bench, lambda summaries: [summaries[0] | {"PipelineExecutionStatus": status}])
    ended = bench.after(900)
    assert (ended.live, ended.unfinished) == (False, False)
    assert status in ended.failure


@pytest.mark.parametrize(("seconds", "jobs"), [(0, []), (50, ["Stopped"]), (200, ["Stopped"])])
def test_a_stop_ends_the_execution_and_its_job(bench, seconds, jobs):
    bench.create()
    bench.after(seconds)
    for _ in range(2):
        bench.workloads.stop(bench.workload)
    assert bench.after(1).live
    ended = bench.after(60)
    assert (ended.live, ended.unfinished) == (False, False)
    assert [job.status for job in bench.sagemaker.jobs()] == jobs


@pytest.mark.parametrize("error", [CONFLICT, TIMEOUT, errors.invalid("Any", "?")], ids=repr)
def test_a_job_is_stopped_although_its_execution_cannot_be(bench, error):
    bench.create()
    bench.after(200)
    bench.client.raises("stop_pipeline_execution", error)
    with pytest.raises(Unavailable):
        bench.workloads.stop(bench.workload)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping"]


def test_a_job_that_outlives_its_execution_is_live_and_is_stopped(bench):
    def failed(summaries):
        return [summaries[0] | {"PipelineExecutionStatus": "Failed"}]

    bench.create()
    listing(bench, failed)
    assert bench.after(200).live
    listing(bench, failed)
    bench.workloads.stop(bench.workload)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopping"]


def test_stopping_an_execution_that_has_just_ended_is_no_error(bench):
    bench.create()
    bench.after(900)
    listing(bench, lambda summaries: [summaries[0] | {"PipelineExecutionStatus": "Executing"}])
    bench.workloads.stop(bench.workload)
    assert [job.status for job in bench.sagemaker.jobs()] == ["Completed"]


@pytest.mark.parametrize("as_in_the_api_model", [False, True])
def test_cleaning_too_early_stops_what_runs_and_asks_to_be_called_again(bench, as_in_the_api_model):
    bench.create()
    bench.after(200)
    if as_in_the_api_model:
        bench.client.raises("delete_pipeline", CONFLICT)
    with pytest.raises(Unavailable):
        bench.workloads.clean(bench.workload)
    assert not bench.after(60).live
    bench.workloads.clean(bench.workload)
    assert bench.sagemaker.pipelines() == []


@pytest.mark.parametrize(
    "lag",
    [
        lambda bench: listing(bench, lambda summaries: summaries[1:]),
        lambda bench: bench.client.edits("list_pipeline_execution_steps", lambda page: {}),
        lambda bench: bench.client.raises("describe_training_job", MISSING),
    ],
    ids=["executions", "steps", "job"],
)
def test_a_lagging_answer_is_never_taken_for_the_whole(bench, lag):
    for _ in range(2):
        bench.create()
        bench.after(900)
    lag(bench)
    with pytest.raises(Unavailable):
        bench.after(0)


def test_every_page_of_executions_is_read(bench):
    for _ in range(2):
        bench.create()
        bench.after(900)
    bench.client.edits(
        "list_pipeline_executions", lambda page: {SUMMARIES: page[SUMMARIES][:1], "NextToken": "1"}
    )
    assert len(bench.after(0).jobs) == 2
