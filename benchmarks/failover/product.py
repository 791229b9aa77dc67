"""The policy `seatrial`: the product's own steps, from the push event to the run's verdict."""

from functools import partial
from math import inf

from benchmarks.failover.score import Score, score
from benchmarks.failover.trial import CASES, HORIZON, MINUTE, Trial
from benchmarks.world.catalogs import PASSING, REPOSITORY, catalog_of
from benchmarks.world.clock import EPOCH
from benchmarks.world.world import World, settings_for
from seatrial.domain.attempt import Attempt
from seatrial.domain.run import CaseRun, Run
from seatrial.domain.timings import Timings
from seatrial.domain.verdict import Verdict
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.scheduling.limits import REAP_MINUTES


def simulate(trial: Trial, timings: Timings | None = None) -> World:
    """The tag of each image is the number of its push."""
    pushes: dict[str, int] = {}

    def push(number: int) -> None:
        pushes[world.push(REPOSITORY, str(number))] = number

    def whose(job: TrainingJob) -> tuple[int, int]:
        digest = job.request["AlgorithmSpecification"]["TrainingImage"].partition("@")[2]
        return pushes[digest], int(job.request["Environment"]["SEATRIAL_CASE"].rpartition("-")[2])

    catalog = catalog_of(CASES, capacity_wait="6h")
    settings = settings_for(timings=timings)
    world = World(catalog, trial.conditions(whose), lambda job: PASSING, settings)
    for number, pushed_at in enumerate(trial.push_times):
        world.clock.after(pushed_at - EPOCH, partial(push, number))
    world.schedule(reap_every=REAP_MINUTES * MINUTE, sweep_every=None)
    world.clock.run(trial.push_times[-1] - EPOCH + 2 * HORIZON)
    if world.machines.errors:
        raise world.machines.errors[0]
    return world


def play(trial: Trial, timings: Timings | None = None) -> Score:
    world = simulate(trial, timings)
    seconds = [inf] * len(trial.push_times)
    for run in world.store.all(Run):
        if run.verdict is Verdict.PASSED and run.ended_at:
            number = int(run.image.tags[0])
            seconds[number] = run.ended_at - trial.push_times[number]
    passed = [case for case in world.store.all(CaseRun) if case.verdict is Verdict.PASSED]
    chosen = {(*case.key, case.chosen) for case in passed}
    attempts = world.store.all(Attempt)
    judged = {each.job for each in attempts if (each.run_id, each.case_id, each.number) in chosen}
    return score(seconds, world.sagemaker.jobs(), judged)
