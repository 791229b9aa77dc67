"""The policy `seatrial`: the simulated gate, from the push event to the run's verdict."""

from functools import partial
from math import inf

from seatrial.domain.attempt import Attempt
from seatrial.domain.run import CaseRun, Run
from seatrial.domain.timings import Timings
from seatrial.domain.verdict import Verdict
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.testing.catalogs import PASSING, REPOSITORY, catalog_of, settings_for
from seatrial.testing.clock import EPOCH
from seatrial.testing.outages import CASES, HORIZON, Trial
from seatrial.testing.scores import Score, score
from seatrial.testing.simulator import Simulator


def simulate(trial: Trial, timings: Timings | None = None) -> Simulator:
    """Runs every push of a trial through the gate. An image's tag is the number of its push."""
    pushes: dict[str, int] = {}

    def push(number: int) -> None:
        pushes[sim.push(REPOSITORY, str(number))] = number

    def whose(job: TrainingJob) -> tuple[int, int]:
        digest = job.request["AlgorithmSpecification"]["TrainingImage"].partition("@")[2]
        return pushes[digest], int(job.request["Environment"]["SEATRIAL_CASE"].rpartition("-")[2])

    catalog = catalog_of(CASES, capacity_wait="6h")
    settings = settings_for(timings=timings)
    sim = Simulator(catalog, trial.conditions(whose), lambda job: PASSING, settings)
    for number, pushed_at in enumerate(trial.push_times):
        sim.clock.after(pushed_at - EPOCH, partial(push, number))
    sim.events.start_schedules("reap")  # no event is lost here, so a sweep would find nothing
    sim.clock.run(trial.push_times[-1] - EPOCH + 2 * HORIZON)
    if sim.errors:
        raise sim.errors[0]
    return sim


def play(trial: Trial, timings: Timings | None = None) -> Score:
    sim = simulate(trial, timings)
    seconds = [inf] * len(trial.push_times)
    for run in sim.store.all(Run):
        if run.verdict is Verdict.PASSED and run.ended_at:
            number = int(run.image.tags[0])
            seconds[number] = run.ended_at - trial.push_times[number]
    passed = [case for case in sim.store.all(CaseRun) if case.verdict is Verdict.PASSED]
    chosen = {(*case.key, case.chosen) for case in passed}
    attempts = sim.store.all(Attempt)
    judged = {each.job for each in attempts if (each.run_id, each.case_id, each.number) in chosen}
    return score(seconds, sim.sagemaker.jobs(), judged)
