"""Judging, reuse, and what sticks."""

import pytest

from seatrial.domain.errors import Unavailable
from seatrial.domain.image import ImageRef
from seatrial.offline.sagemaker.simulated import Ending
from seatrial.testing.artifacts import JobOutputs
from seatrial.workflow.launch import launch
from seatrial.workflow.record import record
from seatrial.workflow.shared.commands import Start
from tests.unit.workflow.builders import (
    CRASH,
    DONE,
    HOME,
    REPOSITORY,
    SECOND,
    Bench,
    project,
    story,
)

TWO_CASES = [{"id": "one"}, {"id": "two"}]
RULES = [
    {"tags": ["pr-*"], "suites": ["./ours.yaml"], "instance_types": {"*/two": "ml.g5.2xlarge"}},
    {"suites": ["./ours.yaml"]},
]


def test_a_completed_job_without_its_evidence_fails_once_the_logs_have_settled(tmp_path):
    bench = Bench(project(tmp_path))
    bench.outputs_of = lambda job: JobOutputs()
    (case,) = bench.run().cases
    assert (case.verdict, story(case)) == ("failed", [(HOME, "completed")])


def test_a_log_line_that_arrives_late_is_waited_for(tmp_path):
    bench = Bench(project(tmp_path))
    bench.outputs_of = lambda job: DONE if bench.clock.now() > job.ended_at + 60 else JobOutputs()
    assert bench.run().verdict == "passed"


def test_a_forbidden_line_that_arrives_late_is_seen(tmp_path):
    bench = Bench(project(tmp_path, [{"expect": {"logs": ["done"], "not_in_logs": ["NaN"]}}]))
    late = JobOutputs(logs=("done", "loss is NaN"))
    bench.outputs_of = lambda job: late if bench.clock.now() > job.ended_at + 60 else DONE
    assert bench.run().verdict == "failed"


def test_evidence_that_cannot_be_read_is_inconclusive(tmp_path):
    bench = Bench(project(tmp_path))

    def unreachable(job):
        raise Unavailable("S3 is down")

    bench.outputs_of = unreachable
    (case,) = bench.run().cases
    assert (case.verdict, len(case.attempts)) == ("inconclusive", 1)
    assert "S3 is down" in case.reason


def test_a_release_tag_runs_only_the_cases_that_the_digest_lacks(tmp_path):
    bench = Bench(project(tmp_path, TWO_CASES, RULES))
    first, second = bench.run("pr-1"), bench.run("v1")
    assert second.verdict == "passed"
    assert [(case.reused_from, len(case.attempts)) for case in second.cases] == [
        (first.run_id, 0),
        (None, 1),
    ]
    assert second.cases[0].cost == 0


def test_another_digest_reuses_nothing(tmp_path):
    bench = Bench(project(tmp_path))
    bench.run("v1", "first")
    assert bench.run("v2", "second").cases[0].reused_from is None


def test_a_failure_sticks_to_the_digest(tmp_path):
    bench = Bench(project(tmp_path, TWO_CASES, RULES))
    bench.ending_of = lambda job: CRASH
    first = bench.run("pr-1")
    bench.ending_of = lambda job: Ending()
    second = bench.run("v1")
    assert (second.verdict, second.cases[0].reused_from) == ("failed", first.run_id)


@pytest.mark.parametrize(("fails_after", "verdict"), [(100, "failed"), (900, "passed")])
def test_of_two_runs_at_once_the_failure_stands(tmp_path, fails_after, verdict):
    bench = Bench(project(tmp_path))
    complete = bench.begin(10)
    partial = bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag="v1"), only=("*",))).run_id
    bench.ending_of = lambda j: (
        Ending(fails_after, CRASH.failure) if partial in j.name else Ending()
    )
    result = bench.finish(complete)
    assert (result.verdict, result.standing) == (verdict, "failed")


def test_a_case_with_a_verdict_keeps_it_and_launches_nothing(tmp_path):
    bench = Bench(project(tmp_path))
    result = bench.run()
    assert record(bench.services, result.run_id, "ours/one", "a late error") == "passed"
    assert launch(bench.services, result.run_id, "ours/one", 0)["move"] == "record"
    bench.executions.restart(result.run_id)
    assert bench.finish() == result
    assert len(bench.sagemaker.jobs()) == len(bench.announcer.results) == 1


def test_an_error_in_one_case_stops_its_job_and_spares_the_others(tmp_path):
    bench = Bench(project(tmp_path, TWO_CASES))

    def observe(real, workload):
        if "-one-" in workload.name:
            raise KeyError("a bug")
        return real(workload)

    bench.intercept("workloads", "observe", observe)
    one, two = bench.run().cases
    assert (one.verdict, two.verdict) == ("inconclusive", "passed")
    assert "a bug" in one.reason
    assert [job.status for job in bench.sagemaker.jobs()] == ["Stopped", "Completed"]


def test_fail_fast_stops_the_other_cases(tmp_path):
    bench = Bench(project(tmp_path, TWO_CASES, fail_fast=True))
    bench.ending_of = lambda job: Ending(10, CRASH.failure) if "-one-" in job.name else Ending()
    result = bench.run()
    assert [case.verdict for case in result.cases] == ["failed", "inconclusive"]
    assert story(result.cases[1]) == [(HOME, "cancelled")]
    assert bench.is_clean()


@pytest.mark.parametrize(("ran_on", "verdict"), [("aws", "passed"), ("sandbox", "inconclusive")])
def test_a_case_that_needs_aws_never_passes_elsewhere(tmp_path, ran_on, verdict):
    bench = Bench(project(tmp_path, [{"needs_aws": "it needs EFA"}]), ran_on=ran_on)
    assert bench.run().verdict == verdict


def test_a_deploy_does_not_change_a_run_that_has_begun(tmp_path):
    bench = Bench(project(tmp_path / "old"))
    run_id = bench.begin(30)
    bench.catalog = project(tmp_path / "new", [{"expect": {"logs": ["something else"]}}])
    assert bench.finish(run_id).verdict == "passed"


class TestAPipelineThatMeetsAShortageHalfWay:
    @pytest.fixture
    def bench(self, tmp_path):
        catalog = project(tmp_path, [{"pipeline": {"executions": [{}, {}]}}])
        return Bench(catalog, {HOME: ["ok", "capacity-error"]})

    def test_starts_again_elsewhere(self, bench):
        (case,) = bench.run().cases
        assert (case.verdict, case.region) == ("passed", SECOND)
        assert story(case)[0] == (HOME, "capacity-error")
        assert bench.is_clean()

    def test_fails_if_what_ran_was_wrong(self, bench):
        bench.outputs_of = lambda job: JobOutputs() if job.region == HOME else DONE
        (case,) = bench.run().cases
        assert (case.verdict, len(case.attempts)) == ("failed", 1)
        assert bench.is_clean()

    def test_keeps_its_ending_if_the_answer_to_its_deletion_is_lost(self, bench):
        def clean(real, workload):
            real(workload)
            raise Unavailable("timed out")

        bench.intercept("workloads", "clean", clean)
        bench.ending_of = lambda job: CRASH
        (case,) = bench.run().cases
        assert (case.verdict, story(case)) == ("failed", [(HOME, "failed")])
