"""Runs wait their turn for budget and quota, and lose nothing by it."""

from dataclasses import replace

import pytest

from seatrial.domain.queue import QueuedRun
from seatrial.report.lines import console
from seatrial.report.terminal import print_runs
from seatrial.testing.errors import Crash
from seatrial.testing.runner import REAL_RATES
from seatrial.workflow.reap import reap
from seatrial.workflow.shared.commands import Cancel
from tests.unit.workflow.builders import HOME, REPOSITORY, SimulatedGate, project

SUITE = {"suites": ["./ours.yaml"]}
ONE_AT_A_TIME = {"daily_budget": 9}  # a case can cost $4.73, and costs $1.18


def push(sim, *tags, gap=1):
    for tag in tags:
        sim.push(REPOSITORY, tag, f"{tag} at {sim.clock.now()}")
        sim.clock.run(gap)
    return [run.id for run in sim.runs()[-len(tags) :]]


def order_of_passes(sim):
    sim.clock.run()
    assert sim.is_clean()
    assert sim.store.all(QueuedRun) == []
    return [each.image.tags[0] for each in sim.announcer.results if each.verdict == "passed"]


@pytest.mark.parametrize(
    ("keys", "conditions"), [(ONE_AT_A_TIME, {}), ({"regions": [HOME]}, {"instances": 1})]
)
def test_runs_go_oldest_first_with_a_priority_ahead(tmp_path, keys, conditions):
    rules = [{"tags": ["fix"], "priority": 5, **SUITE}, SUITE]
    sim = SimulatedGate(project(tmp_path, rules=rules, **keys), **conditions)
    push(sim, "a", "b", "c", "fix", gap=5)
    passes = order_of_passes(sim)
    assert passes.index("fix") < passes.index("c")
    assert [tag for tag in passes if tag != "fix"] == ["a", "b", "c"]


def test_a_waiting_run_shows_its_place_and_what_it_waits_for(tmp_path):
    sim = SimulatedGate(project(tmp_path, **ONE_AT_A_TIME))
    results = [sim.result(run_id) for run_id in push(sim, "a", "b", "c")]
    assert [str(result.queue) for result in results] == [
        "None",
        "place 1 in the queue, waiting for budget that other runs hold: "
        "it can cost $4.73 of daily_budget's $9.00",
        "place 2 in the queue, waiting for the runs ahead of it",
    ]
    assert results[2].cases[0].reason == str(results[2].queue)
    with (on := console()).capture() as listing:
        print_runs(on, results)
    for shown in ("queued", "place 2 in the queue", results[2].image.digest[7:19]):
        assert shown in listing.get()


def test_time_behind_our_own_jobs_does_not_count_against_capacity_wait(tmp_path):
    cases = [{"id": "small"}, {"id": "large", "instance_count": 2}]
    catalog = project(tmp_path, cases, regions=[HOME], capacity_wait="5m")
    sim = SimulatedGate(catalog, instances=2)
    *_, last = push(sim, *"abcdef", gap=5)
    assert sim.result(last).queue.waits_for == "the quota of all instances"
    assert order_of_passes(sim) == list("abcdef")


def test_a_run_that_needs_other_instances_passes_a_queue(tmp_path):
    on_cpus = {"tags": ["cpu"], "instance_types": {"*": "ml.c5.xlarge"}, **SUITE}
    catalog = project(tmp_path, rules=[on_cpus, SUITE], regions=[HOME])
    sim = SimulatedGate(catalog, quotas={(HOME, "ml.g5.12xlarge"): 1})
    push(sim, "a", "b", "c", "cpu", gap=5)
    assert order_of_passes(sim) == ["a", "cpu", "b", "c"]


@pytest.mark.parametrize("which", [0, 1])
def test_a_cancel_frees_the_place_of_a_run_whether_or_not_it_has_started(tmp_path, which):
    sim = SimulatedGate(project(tmp_path, **ONE_AT_A_TIME))
    run_ids = push(sim, "a", "b", "c")
    sim.ask(Cancel(run_id=run_ids[which]))
    sim.clock.run(90)
    assert sim.result(run_ids[which]).verdict == "inconclusive"
    assert sim.result(run_ids[2]).queue.place == 1
    assert order_of_passes(sim) == ["ba"[which], "c"]


def test_a_raised_budget_lets_a_waiting_run_start(tmp_path):
    sim = SimulatedGate(project(tmp_path, daily_budget=5))
    push(sim, "a", "b")
    assert sim.finish().verdict is None
    settings = sim.services.settings.model_copy(update={"daily_budget": 50})
    sim.services = replace(sim.services, settings=settings)
    reap(sim.services)
    assert order_of_passes(sim) == ["a", "b"]


def test_an_abort_frees_a_runs_budget(tmp_path):
    sim = SimulatedGate(project(tmp_path, **ONE_AT_A_TIME))
    first, second = push(sim, "a", "b")
    sim.machines.stop(sim.executions.runs[first])
    sim.clock.run(30)
    assert sim.result(second).queue is None


def test_a_run_whose_admission_crashed_is_started_by_the_reaper(tmp_path):
    sim = SimulatedGate(project(tmp_path, **ONE_AT_A_TIME))
    push(sim, "a", "b")
    sound = sim.services

    def crash(*_):
        raise Crash("start")

    sim.intercept("executions", "start", crash)
    assert sim.finish().verdict is None
    sim.services = sound
    assert {type(error) for error in sim.errors} == {Crash}
    sim.errors.clear()
    reap(sim.services)
    assert order_of_passes(sim) == ["a", "b"]


def test_fifty_pushes_keep_to_the_rates_of_every_region(tmp_path):
    cases = [{"id": f"case-{number}"} for number in range(4)]
    sim = SimulatedGate(project(tmp_path, cases, daily_budget=5000), rates=REAL_RATES)
    push(sim, *map(str, range(50)), gap=0)
    assert len(order_of_passes(sim)) == 50
    assert (len(sim.sagemaker.jobs()), sim.sagemaker.throttled().total()) == (200, 0)
    assert max(job.created_at for job in sim.sagemaker.jobs()) - sim.runs()[0].created_at < 120


class TestSupersede:
    @pytest.fixture
    def sim(self, tmp_path):
        rules = [{"tags": ["pr-*"], "supersede": True, **SUITE}, SUITE]
        return SimulatedGate(project(tmp_path, rules=rules))

    def verdicts(self, sim):
        sim.clock.run()
        assert sim.is_clean()
        return [run.verdict for run in sim.runs()]

    def test_only_the_last_push_of_a_tag_is_paid_for(self, sim):
        first, *_ = push(sim, "pr-1", "pr-1", "pr-1", gap=30)
        assert self.verdicts(sim) == ["inconclusive", "inconclusive", "passed"]
        assert sim.result(first).cases[0].reason.startswith("superseded: pr-1 has moved to ")
        assert sum(job.billed_seconds > 0 for job in sim.sagemaker.jobs()) == 1

    @pytest.mark.parametrize("tags", [["v1"], ["pr-1", "pr-2"], ["pr-1", "v1"]])
    def test_a_run_stays_while_a_tag_needs_it_or_its_rule_does_not_ask(self, sim, tags):
        for tag in tags:
            sim.push(REPOSITORY, tag, "the first")
        sim.clock.run(30)
        push(sim, tags[0], gap=30)
        reap(sim.services)
        assert self.verdicts(sim) == ["passed", "passed"]

    def test_the_reaper_notices_a_push_whose_event_was_lost(self, sim):
        push(sim, "pr-1", gap=30)
        sim.images.push(REPOSITORY, "pr-1", "unannounced")
        reap(sim.services)
        assert self.verdicts(sim) == ["inconclusive"]
