"""Holds the table against the truth. Each violation starts with the rule that it breaks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmarks.chaos.faults import Faults
from benchmarks.chaos.passes import PassAudit
from benchmarks.chaos.truth import Truth, case_of, digest_of, run_of
from benchmarks.world.machines import Crash
from benchmarks.world.world import World
from seatrial.domain.attempt import Attempt
from seatrial.domain.digest import ProcessedPush
from seatrial.domain.errors import Conflict, Unavailable
from seatrial.domain.image import ImageRef
from seatrial.domain.rows import Charge, Row
from seatrial.domain.run import CaseRun, Run
from seatrial.domain.verdict import Verdict
from seatrial.offline.sagemaker.job import TrainingJob

_PROMOTED_TAG = "stable"
_A_CENT = 0.01
_LONGEST_STEP = 60


def _might_apply(digest: str, tag: str) -> list[str]:
    """By the rules in gate/, where no image is known to lack a GPU."""
    release = ["release/expected-failure", "release/pipeline"]
    return ["quick/ranks"] if tag.startswith("pr-") else ["quick/ranks", *release]


class Audit:
    def __init__(self, world: World, truth: Truth, faults: Faults) -> None:
        self._world, self._truth, self._faults = world, truth, faults
        self._found: list[str] = []
        self._pushes: list[ProcessedPush] = []
        self.passes = PassAudit(world, _might_apply, grace=_LONGEST_STEP)
        self._commit, self._tag = world.store.commit, world.images.tag
        vars(world.store)["commit"] = self._watched_commit
        vars(world.images)["tag"] = self._watched_tag

    def pushed(self, repository: str, digest: str, tag: str) -> None:
        self._pushes.append(ProcessedPush(repository=repository, digest=digest, tag=tag))

    def is_at_rest(self) -> bool:
        world = self._world
        return not (
            len(world.store.open_rows(Run)) + len(world.store.open_rows(Attempt))
            or world.sagemaker.live_jobs()
            or any(execution.status == "RUNNING" for execution in world.machines.executions())
            or any(world.store.get(ProcessedPush, *push.key) is None for push in self._pushes)
        )

    @contextmanager
    def reaper_turn(self) -> Iterator[None]:
        """A turn that meets no fault must stop every ownerless job in the regions that answer."""
        faults, began = self._faults, self._world.clock.now()
        ownerless = [job for job in self._world.sagemaker.live_jobs() if self._is_ownerless(job)]
        before = faults.injected.total() - faults.injected["region down"]
        yield
        if faults.injected.total() - faults.injected["region down"] == before:
            self._found += [
                f"left running: {job.name} outlived a turn of the reaper"
                for job in ownerless
                if job.status == "InProgress" and not faults.is_down(job.region, since=began)
            ]

    def violations(self) -> list[str]:
        for push in self._pushes:
            by_digest = ImageRef(repository=push.repository, digest=push.digest)
            self.passes.check(by_digest, [push.tag], _might_apply)
        checks = (self.passes.violations, self._verdicts(), self._completeness(), self._money())
        return [*self._found, *(violation for check in checks for violation in check)]

    def _is_ownerless(self, job: TrainingJob) -> bool:
        case = self._world.store.get(CaseRun, run_of(job), case_of(job))
        return bool(case and case.verdict) or self._world.machines.state(run_of(job)) == "ended"

    def _watched_commit(self, *rows: Row, charges: Sequence[Charge] = ()) -> None:
        earlier = [self._world.store.get(type(row), *row.key) for row in rows]
        self._commit(*rows, charges=charges)
        for old, new in zip(earlier, rows, strict=True):
            verdict = getattr(old, "verdict", None) if isinstance(old, Run | CaseRun) else None
            if verdict and getattr(new, "verdict", None) is not verdict:
                self._found.append(f"verdict replaced: {' '.join(new.key)} was {verdict}")

    def _watched_tag(self, repository: str, digest: str, tag: str) -> None:
        world = self._world
        if tag == _PROMOTED_TAG:
            self.passes.promoted(digest, tag)
            runs = [run for run in world.store.all(Run) if run.image.digest == digest]
            if not any(run.verdict is Verdict.PASSED and run.promote_to for run in runs):
                self._found.append(f"false pass: {digest} was promoted")
            holder = world.images.find(ImageRef(repository=repository, tag=tag))
            taker = world.images.find(ImageRef(repository=repository, digest=digest))
            if holder and taker and taker.pushed_at < holder.pushed_at:
                self._found.append(f"promotion out of order: {digest} is older")
        self._tag(repository, digest, tag)

    def _verdicts(self) -> Iterator[str]:
        store = self._world.store
        jobs: dict[tuple[str, str], list[TrainingJob]] = defaultdict(list)
        for job in self._world.sagemaker.jobs():
            jobs[digest_of(job), case_of(job)].append(job)
        for case in store.all(CaseRun):
            of_digest = jobs[case.image.digest or "", case.definition.id]
            name = " ".join(case.key)
            if case.verdict is Verdict.FAILED and not any(map(self._truth.is_defective, of_digest)):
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
        """Its jobs were sound, and no job that trained before them went unjudged unless stopped."""
        attempts = self._world.store.rows(Attempt, run_id, Attempt.prefix(case.definition.id))
        source = self._world.store.get(CaseRun, run_id, case.definition.id)
        judged = next((a for a in attempts if source and a.number == source.chosen), None)
        if judged is None or judged.was_stopped:
            return False
        its_own = [job for job in jobs if job.name in judged.jobs]
        if len(its_own) != max(case.definition.executions, 1) or not all(
            map(self._truth.is_sound, its_own)
        ):
            return False
        stopped = {name for attempt in attempts if attempt.was_stopped for name in attempt.jobs}
        began = min(job.started_at or 0 for job in its_own)
        return not any(
            self._truth.is_defective(job) and (job.started_at or 0) < began
            for job in jobs
            if job.name not in stopped
        )

    def _completeness(self) -> Iterator[str]:
        world, store = self._world, self._world.store
        runs, attempts = store.all(Run), store.all(Attempt)
        announced = {result.run_id for result in world.announcer.results}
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
        for job in world.sagemaker.jobs():
            if job.live:
                yield f"left running: {job.name}"
            elif job.name not in recorded:
                yield f"unrecorded job: {job.name}"
        yield from (f"left open: {attempt.job}" for attempt in attempts if attempt.is_open)
        yield from (f"left behind: pipeline {each.arn}" for each in world.sagemaker.pipelines())
        for error in world.machines.errors:
            if not isinstance(error, Unavailable | Conflict | Crash):
                yield f"unexpected error: {error!r}"

    def _money(self) -> Iterator[str]:
        world, config = self._world, self._world.catalog.config
        billed: Counter[str] = Counter()
        for job in world.sagemaker.jobs():
            case = world.store.get(CaseRun, run_of(job), case_of(job))
            price = case.definition.hourly_price if case else 0
            billed[run_of(job)] += round(job.billed_seconds * price / 3600 * 1e6)
        if billed.total() > config.daily_budget * 1e6:
            yield f"over budget: ${billed.total() / 1e6:.2f} in the day"
        for run_id, amount in billed.items():
            if amount > config.budget * 1e6:
                yield f"over budget: ${amount / 1e6:.2f} in run {run_id}"
            stated = world.store.balance(f"run#{run_id}").spent
            if abs(stated - amount) > 5 * _A_CENT * 1e6:
                yield f"wrong cost: run {run_id} states ${stated / 1e6:.2f} of ${amount / 1e6:.2f}"
        for counter, balance in world.store.counters.items():
            if balance.reserved:
                yield f"reservation not released: {counter} holds {balance.reserved}"
