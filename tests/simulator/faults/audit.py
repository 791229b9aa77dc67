"""Compares the table with what really happened. Each violation starts with the rule it breaks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seatrial.model.attempt import Attempt, Outcome
from seatrial.model.capacity import QueuedRun, Waiter
from seatrial.model.delivery import Place
from seatrial.model.digest import ProcessedPush
from seatrial.model.errors import Conflict, TransientError
from seatrial.model.image import ImageRef
from seatrial.model.release import StoredDecision
from seatrial.model.rows import Charge, Row
from seatrial.model.run import CaseRun, Run
from seatrial.model.verdict import Verdict
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.scheduling.budget import day_counter
from tests.simulator.catalogs import REGIONS
from tests.simulator.errors import Crash
from tests.simulator.faults.injector import FaultInjector
from tests.simulator.faults.pass_audit import PassAudit
from tests.simulator.faults.random_jobs import RandomJobs, case_of, digest_of, run_of
from tests.simulator.simulator import Simulator

_PROMOTED_TAG = "stable"
_PRODUCTION = Place(repository="trainer", region=REGIONS[0], account="210987654321")
_ROUNDING = 100  # millionths of a dollar
_LONGEST_STEP = 60


def _might_apply(digest: str, tag: str) -> list[str]:
    """The cases that might apply by the rules in gate/, where any image may have a GPU."""
    release = ["release/expected-failure", "release/pipeline"]
    return ["quick/ranks"] if tag.startswith("pr-") else ["quick/ranks", *release]


class Audit:
    def __init__(self, sim: Simulator, jobs: RandomJobs, faults: FaultInjector) -> None:
        self._sim, self._jobs, self._faults = sim, jobs, faults
        self._found: list[str] = []
        self._pushes: list[ProcessedPush] = []
        self.passes = PassAudit(sim, _might_apply, grace=_LONGEST_STEP)
        self._commit, self._tag = sim.store.commit, sim.images.tag
        vars(sim.store)["commit"] = self._watched_commit
        vars(sim.images)["tag"] = self._watched_tag
        sim.registries.on_tag = self._watched_delivery

    def pushed(self, repository: str, digest: str, tag: str) -> None:
        self._pushes.append(ProcessedPush(repository=repository, digest=digest, tag=tag))

    def is_at_rest(self) -> bool:
        sim = self._sim
        return not (
            len(sim.store.open_rows(Run)) + len(sim.store.open_rows(Attempt))
            or sim.store.all(QueuedRun)
            or sim.sagemaker.live_jobs()
            or any(self._undelivered())
            or any(execution.status == "RUNNING" for execution in sim.executions.all())
            or any(sim.store.get(ProcessedPush, *push.key) is None for push in self._pushes)
        )

    @contextmanager
    def scheduled_reap(self) -> Iterator[None]:
        """A reap that meets no fault must stop every orphaned job in the regions that answer."""
        faults, began = self._faults, self._sim.clock.now()
        orphaned = [job for job in self._sim.sagemaker.live_jobs() if self._is_orphaned(job)]
        before = faults.injected.total() - faults.injected["region down"]
        yield
        if faults.injected.total() - faults.injected["region down"] == before:
            self._found += [
                f"left running: {job.name} outlived a scheduled reap"
                for job in orphaned
                if job.status == "InProgress" and not faults.is_down(job.region, since=began)
            ]

    def violations(self) -> list[str]:
        for push in self._pushes:
            by_digest = ImageRef(repository=push.repository, digest=push.digest)
            self.passes.check(by_digest, [push.tag], _might_apply)
        checks = (
            self.passes.violations,
            self._verdicts(),
            self._completeness(),
            self._money(),
            self._undelivered(),
        )
        return [*self._found, *(violation for check in checks for violation in check)]

    def _is_orphaned(self, job: TrainingJob) -> bool:
        case = self._sim.store.get(CaseRun, run_of(job), case_of(job))
        return bool(case and case.verdict) or self._sim.executions.state(run_of(job)) == "ended"

    def _watched_commit(self, *rows: Row, charges: Sequence[Charge] = ()) -> None:
        earlier = [self._sim.store.get(type(row), *row.key) for row in rows]
        self._commit(*rows, charges=charges)
        for old, new in zip(earlier, rows, strict=True):
            verdict = getattr(old, "verdict", None) if isinstance(old, Run | CaseRun) else None
            if verdict and getattr(new, "verdict", None) is not verdict:
                self._found.append(f"verdict replaced: {' '.join(new.key)} was {verdict}")
            if isinstance(new, Attempt) and (run := self._run_of(new)) and run.queued:
                self._found.append(f"jumped the queue: {new.job}")
            if isinstance(new, Attempt):
                self._found += self._host_fault_retries(new, is_new=old is None)

    def _run_of(self, attempt: Attempt) -> Run | None:
        return self._sim.store.get(Run, *Run.key_of(attempt.run_id))

    def _host_fault_retries(self, attempt: Attempt, is_new: bool) -> Iterator[str]:
        """A host's fault gives a case one more try, and never a second."""
        if not is_new and attempt.retried_at is None:
            return
        attempts = self._sim.store.rows(Attempt, attempt.run_id, Attempt.prefix(attempt.case_id))
        if sum(each.retried_at is not None for each in attempts) > 1:
            yield f"retried twice: {attempt.job} was its case's second to get another try"
        if is_new and sum(each.outcome is Outcome.HOST_FAULT for each in attempts) > 1:
            yield f"retried twice: {attempt.job} was created after a second host fault"

    def _watched_tag(self, repository: str, digest: str, tag: str) -> None:
        sim = self._sim
        if tag == _PROMOTED_TAG:
            self.passes.promoted(digest, tag)
            runs = [run for run in sim.store.all(Run) if run.image.digest == digest]
            if not any(run.verdict is Verdict.PASSED and run.promote_to for run in runs):
                self._found.append(f"false pass: {digest} was promoted")
            holder = sim.images.find(ImageRef(repository=repository, tag=tag))
            taker = sim.images.find(ImageRef(repository=repository, digest=digest))
            if holder and taker and taker.pushed_at < holder.pushed_at:
                self._found.append(f"promotion out of order: {digest} is older")
        self._tag(repository, digest, tag)

    def _watched_delivery(self, place: Place, digest: str, tag: str) -> None:
        self.passes.promoted(digest, tag)
        if not self._sim.registries.statements(place, digest):
            self._found.append(f"delivered unsigned: {digest}")

    def _undelivered(self) -> Iterator[str]:
        """Production has the promoted image, if that is releasable, and no failed one is signed."""
        sim = self._sim
        holder = sim.images.find(ImageRef(repository="trainer", tag=_PROMOTED_TAG))
        for stored in sim.store.all(StoredDecision):
            digest, decision = stored.digest, stored.decision
            is_due = holder and holder.digest == digest and decision.is_clean
            if is_due and sim.registries.held[_PRODUCTION].tags.get(_PROMOTED_TAG) != digest:
                yield f"not delivered: {digest}"
            places = list(sim.registries.held)
            if decision.failures and any(sim.registries.statements(p, digest) for p in places):
                yield f"still signed: {digest}"

    def _verdicts(self) -> Iterator[str]:
        store = self._sim.store
        jobs: dict[tuple[str, str], list[TrainingJob]] = defaultdict(list)
        for job in self._sim.sagemaker.jobs():
            jobs[digest_of(job), case_of(job)].append(job)
        for case in store.all(CaseRun):
            of_digest = jobs[case.image.digest or "", case.definition.id]
            name = " ".join(case.key)
            if case.verdict is Verdict.FAILED and not any(map(self._jobs.is_defective, of_digest)):
                yield f"false failure: {name}"
            source = case.reused_from or case.run_id
            its_jobs = [job for job in of_digest if run_of(job) == source]
            if case.verdict is Verdict.PASSED and not self._earned_a_pass(source, case, its_jobs):
                yield f"false pass: {name}"
        for run in store.all(Run):
            verdicts = [case.verdict for case in store.rows(CaseRun, run.id)]
            if run.verdict is Verdict.PASSED and set(verdicts) != {Verdict.PASSED}:
                yield f"false pass: run {run.id}"

    def _earned_a_pass(self, run_id: str, case: CaseRun, jobs: list[TrainingJob]) -> bool:
        """Whether its jobs were sound, and every defective job that began earlier was stopped."""
        attempts = self._sim.store.rows(Attempt, run_id, Attempt.prefix(case.definition.id))
        source = self._sim.store.get(CaseRun, run_id, case.definition.id)
        judged = next((a for a in attempts if source and a.number == source.chosen), None)
        if judged is None or judged.was_stopped:
            return False
        its_own = [job for job in jobs if job.name in judged.jobs]
        if len(its_own) != max(case.definition.executions, 1) or not all(
            map(self._jobs.is_sound, its_own)
        ):
            return False
        stopped = {name for attempt in attempts if attempt.was_stopped for name in attempt.jobs}
        began = min(job.started_at or 0 for job in its_own)
        return not any(
            self._jobs.is_defective(job) and (job.started_at or 0) < began
            for job in jobs
            if job.name not in stopped
        )

    def _completeness(self) -> Iterator[str]:
        sim, store = self._sim, self._sim.store
        runs, attempts = store.all(Run), store.all(Attempt)
        announced = {result.run_id for result in sim.announcer.results}
        for run in runs:
            cases = [store.get(CaseRun, run.id, case_id) for case_id in run.case_ids]
            if not (run.verdict and all(case and case.verdict for case in cases)):
                yield f"no verdict: run {run.id}"
            elif run.id not in announced:
                yield f"not announced: run {run.id}"
        for push in self._pushes:
            if not any(push.tag in run.image.tags for run in runs):
                yield f"no verdict: the tag {push.tag} got no run"
        recorded = {name for attempt in attempts for name in attempt.jobs}
        for job in sim.sagemaker.jobs():
            if job.live:
                yield f"left running: {job.name}"
            elif job.name not in recorded:
                yield f"unrecorded job: {job.name}"
        yield from (f"left open: {attempt.job}" for attempt in attempts if attempt.is_open)
        yield from (f"waits for ever: run {each.run_id}" for each in store.all(QueuedRun))
        for waiter in store.all(Waiter):
            if waiter.until > sim.clock.now():
                yield f"left in the queue: {waiter.case_id} of run {waiter.run_id}"
        yield from (f"left behind: pipeline {each.arn}" for each in sim.sagemaker.pipelines())
        for error in sim.errors:
            if not isinstance(error, TransientError | Conflict | Crash):
                yield f"unexpected error: {error!r}"

    def _money(self) -> Iterator[str]:
        sim, config = self._sim, self._sim.catalog.config
        billed: Counter[str] = Counter()
        by_day: Counter[str] = Counter()
        for job in sim.sagemaker.jobs():
            case = sim.store.get(CaseRun, run_of(job), case_of(job))
            price = case.definition.on(job.instance_type).hourly_price if case else 0
            if job.started_at is None:
                continue
            # SageMaker bills whole seconds, and at least one.
            seconds = max(math.ceil(round(job.billed_seconds, 3)), 1)
            cost = round(seconds * price / 3600 * 1e6)
            billed[run_of(job)] += cost
            end = job.ended_at or sim.clock.now()
            after_midnight = min(end % 86400 / seconds, 1)
            by_day[day_counter(end)] += round(cost * after_midnight)
            by_day[day_counter(end - 86400)] += round(cost * (1 - after_midnight))
        for day, amount in by_day.items():
            if abs(sim.store.balance(day).spent - amount) > _ROUNDING:
                yield f"wrong cost: ${amount / 1e6:.2f} was billed on {day}"
            if amount > config.daily_budget * 1e6:
                yield f"over budget: ${amount / 1e6:.2f} on {day}"
        for run_id, amount in billed.items():
            if amount > config.budget * 1e6:
                yield f"over budget: ${amount / 1e6:.2f} in run {run_id}"
            stated = sim.store.balance(f"run#{run_id}").spent
            if abs(stated - amount) > _ROUNDING:
                yield f"wrong cost: run {run_id} states ${stated / 1e6:.2f} of ${amount / 1e6:.2f}"
        for counter, balance in sim.store.counters.items():
            if balance.reserved:
                yield f"reservation not released: {counter} holds {balance.reserved}"
