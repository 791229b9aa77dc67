"""A slow-down fails an image only when a second job confirms it, and is never passed in doubt."""

import pytest

from seatrial.comparison.regressions import reference
from seatrial.report import wording
from seatrial.workflow.shared.commands import Accept, Rerun
from tests.unit.comparison.builders import ECC, SPEED, Releases, measuring
from tests.unit.planning.builders import case_of, refusal, suite_text
from tests.unit.workflow.builders import everywhere, playing, project

WARNING = {"regex": SPEED["regex"], "better": "higher"}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return measuring(tmp_path_factory.mktemp("project"), capacity_wait="10m")


def outcomes(result):
    return [each.outcome for each in result.cases[0].attempts if each.started_at]


@pytest.mark.parametrize(
    ("speeds", "verdict", "jobs"),
    [
        ([980], "passed", ["completed"]),
        ([1500], "passed", ["completed"]),
        ([610, 620], "failed", ["slow", "completed"]),
        ([300, 995], "passed", ["slow", "completed"]),
        ([920, 920], "passed", ["slow", "completed"]),
        ([610, "nothing"], "failed", ["slow", "completed"]),
        ([610, ECC], "inconclusive", ["slow", "host-fault"]),
        ([ECC, 610], "inconclusive", ["host-fault", "completed"]),
        ([ECC, 990], "passed", ["host-fault", "completed"]),
    ],
)
def test_a_suspect_gets_one_more_job_and_no_third(catalog, speeds, verdict, jobs):
    gate = Releases(catalog, 1000, 990)
    result = gate.release(*speeds)
    assert (result.verdict, outcomes(result)) == (verdict, jobs)
    assert gate.is_clean()


def test_the_report_shows_both_tries_and_both_are_paid_for(catalog):
    [case] = Releases(catalog, 1000, 990).release(610, 620).cases
    assert case.reason == (
        "speed was 610 and then 620, 38.5% worse than the level of 1000 in 2 recent passes; "
        "10.0% worse is allowed"
    )
    assert "slow → " in wording.history(case)
    assert f"{case.attempts[0].job} in us-west-2 seemed slow: speed was 610" in case.notes[0]
    assert case.cost == pytest.approx(2 * case.attempts[0].cost, rel=0.01)


def test_a_shortage_at_the_second_try_neither_blames_nor_clears_and_a_rerun_decides(catalog):
    gate = Releases(catalog, 1000)
    healthy, short = gate.outcome_of, playing(everywhere("capacity-error"))
    gate.outcome_of = lambda job: (healthy if len(gate.sagemaker.jobs()) <= 1 else short)(job)
    result = gate.release(610)
    assert (result.verdict, outcomes(result)) == ("inconclusive", ["slow"])
    assert "seemed slow" in result.cases[0].notes[0]
    gate.outcome_of = healthy
    assert gate.finish(gate.ask(Rerun(run_id=result.run_id)).run_id).verdict == "failed"


def test_the_second_try_needs_room_in_the_budget(tmp_path):
    one_job = case_of(tmp_path).max_cost
    result = Releases(measuring(tmp_path, budget=one_job + 0.001), 1000).release(610)
    assert (result.verdict, outcomes(result)) == ("inconclusive", ["slow"])
    assert "over budget" in result.cases[0].reason


def test_small_steps_add_up_to_a_failure(catalog):
    gate = Releases(catalog, 1000)
    verdicts = [gate.release(round(1000 * 0.97**step)).verdict for step in range(1, 7)]
    assert (verdicts[:3], verdicts[-1]) == (["passed"] * 3, "failed")


def test_only_the_type_that_really_ran_is_compared(tmp_path):
    types = ["ml.g5.12xlarge", "ml.p3.8xlarge"]
    gate = Releases(measuring(tmp_path, case={"instance_type": types}), 1000)
    healthy, short = gate.outcome_of, playing(everywhere("capacity-error"))
    gate.outcome_of = lambda job: (short if types[0] in job.type_choices else healthy)(job)
    [case] = gate.release(500).cases
    assert (case.verdict, case.instance_type) == ("passed", types[1])
    assert case.notes == (f"speed was not compared: no recent pass measured it on 1 × {types[1]}.",)
    [case] = gate.release(400).cases
    assert (case.verdict, "the level of 500" in case.reason) == ("failed", True)
    [slow] = [each for each in case.attempts if each.outcome == "slow"]
    later = {each.instance_types for each in case.attempts if each.created_at >= slow.ended_at}
    assert later == {(types[1],)}


def test_another_count_of_instances_is_not_compared(catalog, tmp_path):
    gate = Releases(catalog, 1000)
    gate.catalog = measuring(tmp_path, case={"instance_count": 2})
    assert gate.release(500).verdict == "passed"


def test_without_a_limit_it_warns_and_a_rule_can_set_one(tmp_path):
    gate = Releases(measuring(tmp_path, WARNING), 1000)
    result = gate.release(610)
    assert (result.verdict, outcomes(result)) == ("passed", ["completed"])
    assert result.cases[0].notes[0].startswith("Warning: speed was 610, 39.0% worse")
    gate.catalog = measuring(tmp_path, WARNING, {"max_regression": "20%"})
    assert gate.release(610).verdict == "failed"


def two_lines(folder, metric, *more_cases):
    """Pull requests, and releases, which have been as fast as 1000."""
    rules = [
        {"tags": "pr-*", "suites": ["ours/one"]},
        {"tags": "build*", "suites": ["./ours.yaml"], "promote": "stable"},
    ]
    case = {"instance_type": "ml.g5.2xlarge", "expect": {"metrics": {"speed": metric}}}
    return Releases(project(folder, [case, *more_cases], rules), 1000)


@pytest.mark.parametrize("apart", [1, 3600])
@pytest.mark.parametrize(("speed", "verdict", "jobs"), [(610, "failed", 4), (995, "passed", 2)])
def test_a_pass_as_a_pull_request_is_held_to_the_releases_speed(
    tmp_path, speed, verdict, jobs, apart
):
    gate = two_lines(tmp_path, SPEED)
    gate.jobs_report(speed)
    gate.begin(apart, "pr-7", "one image")
    result = gate.run("build1", "one image")
    assert (result.standing, len(gate.sagemaker.jobs())) == (verdict, jobs)
    assert result.promoted == (("stable",) if verdict == "passed" else ())


def test_a_pass_that_is_reused_gains_the_warning_of_its_new_line(tmp_path):
    gate = two_lines(tmp_path, WARNING, {"id": "two", "expect": {"logs": ["speed"]}})
    gate.jobs_report(610)
    assert gate.run("pr-7", "one image").cases[0].notes == ()
    case = gate.run("build1", "one image").cases[0]
    assert case.reused_from
    assert case.notes[0].startswith("Warning: speed was 610, 39.0% worse")


def test_an_accepted_level_holds_for_later_images_and_clears_no_failure(catalog):
    gate = Releases(catalog, 1000, 990)
    slow = gate.release(610)
    accept = Accept(run_id=slow.run_id, case_id="ours/one", reason="fp32 now", author="ana")
    assert gate.ask(accept).error is None
    assert gate.result(slow.run_id).standing == "failed"
    [case] = gate.release(605).cases
    assert case.verdict == "passed"
    assert "by ana [not authenticated]: fp32 now" in case.checks[-1].detail
    assert gate.release(500).verdict == "failed"
    empty = gate.release("nothing").run_id
    assert "no level to accept" in gate.ask(accept.model_copy(update={"run_id": empty})).error


@pytest.mark.parametrize(
    ("past", "better", "value", "confirmed"),
    [
        ([100] * 9, "higher", 90, False),
        ([100] * 9, "higher", 89.9, True),
        ([100] * 9, "lower", 111, True),
        ([100] * 9, "lower", 50, False),
        ([-10] * 9, "higher", -12, True),
        ([0] * 9, "lower", 0, False),
        ([0] * 9, "lower", 1, True),
        ([100, 115, 88, 104, 90, 112, 100], "higher", 85, False),
        ([100] * 20 + [150] * 3, "higher", 100, True),
        ([100] * 20 + [150], "higher", 100, False),
    ],
)
def test_the_limit_follows_direction_noise_and_lasting_gains(past, better, value, confirmed):
    assert reference(past, better, 0.1).is_confirmed(value, value) is confirmed


def test_a_metric_that_only_warns_leaves_the_fingerprint_as_it_was(tmp_path):
    plain, warning, limited = (
        case_of(tmp_path, expect={"metrics": {"speed": metric}}).fingerprint
        for metric in ({"regex": SPEED["regex"]}, WARNING, SPEED)
    )
    assert plain == warning != limited


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"max_regression": 0.1}, "Write it like 10%"),
        ({"max_regression": "-5%"}, "Write it like 10%"),
        ({"max_regression": "100%"}, "must be under 100%"),
        ({"better": None}, 'needs "better: higher"'),
    ],
)
def test_a_limit_that_means_nothing_is_refused(tmp_path, keys, said):
    assert said in refusal(tmp_path, suite_text({"expect": {"metrics": {"s": SPEED | keys}}}))
