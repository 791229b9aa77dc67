"""Starts a run for each job, and keeps what is no verdict apart from the tests' results."""

import re
import signal
import threading
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pytest

from seatrial.model.errors import SeatrialError
from seatrial.model.text import one_line
from seatrial.model.verdict import RanOn
from seatrial.offline.hosts.job import HOST_SUFFIX
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.pytest_plugin.call_site import call_site, is_users
from seatrial.pytest_plugin.gated.differences import as_it_ran, difference_behind
from seatrial.pytest_plugin.gated.job import GatedJob
from seatrial.pytest_plugin.gated.logs import Logs
from seatrial.pytest_plugin.gated.run import GateRun, Target
from seatrial.pytest_plugin.gated.summary import FAILED_IN, INCONCLUSIVE, JobSummary, Summary
from seatrial.pytest_plugin.images import ImageChoice, image_in
from seatrial.pytest_plugin.offline.answers import Answers
from seatrial.pytest_plugin.service import Service
from seatrial.pytest_plugin.tracking import Tracker, set_apart
from seatrial.pytest_plugin.translation import debugger
from seatrial.pytest_plugin.translation.inputs import NotCarried, TooLarge, read_prefix
from seatrial.pytest_plugin.translation.protections import confined_to
from seatrial.pytest_plugin.translation.translator import Translation, Translator
from seatrial.report.text import inert

_INTERRUPTED = "the session was interrupted"
_IMPATIENT = 3  # so many interrupts end the wait for a gate that does not answer
_LOG_DELAY = 30  # seconds, for a job's last lines to reach CloudWatch
_TIMEOUT = re.compile(r"timeout|timed out|max attempts", re.IGNORECASE)


class GatedSession(Tracker[GatedJob]):
    def __init__(
        self,
        target: Target,
        translator: Translator,
        images: ImageChoice,
        answers: Answers,
        record_as: str | None,
    ) -> None:
        super().__init__()
        self._images = images
        self._answers = answers
        self._target = target
        self._translator = translator
        self._jobs: dict[TrainingJob, GatedJob] = {}
        self._interrupts = 0
        self._summary = Summary(target, record_as)
        self.service = Service(self, target.gate.account.caller.account)
        self.logs = Logs(target.gate.account, self._job_named)

    @property
    def _interrupted(self) -> bool:
        return self._interrupts > 0

    # What the model of SageMaker calls.

    def start(self, job: TrainingJob) -> None:
        gated = GatedJob(job, self.test_id)
        earlier = self.jobs_of(self.test) if self.test else []
        case_id = self.new_case_id()
        self._jobs[job] = gated
        self.track(gated)
        try:
            self._choose_image(gated, earlier)
            gated.translation = translation = self._translate(job, case_id)
        except NotCarried as error:
            gated.give_up(str(error))
            return
        except BaseException:
            gated.give_up("the job was never started")
            raise
        # The test is inconclusive already. Its own retries would only pay for the same answer.
        for twin in earlier:
            if twin.run and twin.problem and twin.seen.instances == job.instances:
                gated.give_up(twin.problem, is_shortage=twin.is_shortage)
                return
        gated.run = GateRun(self._target, job, translation)
        gated.run.start()

    def stop(self, job: TrainingJob) -> None:
        self._jobs[job].cancel()
        self._jobs[job].end_was_seen = True

    def update(self) -> None:
        for job in list(self._jobs.values()):
            job.update()

    def looked_at(self, job: TrainingJob) -> None:
        gated = self._jobs[job]
        self.track(gated)
        gated.end_was_seen |= not job.live

    def shown(self, job: TrainingJob, description: dict[str, Any]) -> dict[str, Any]:
        gated = self._jobs[job]
        return as_it_ran(description, job.request, gated.replaced_by) | gated.real_fields

    def log_of(self, job: TrainingJob) -> list[tuple[str, str]]:
        gated = self._jobs[job]
        if not (gated.run and gated.run.result and (attempt := gated.run.attempt)):
            return []
        if gated.run.result.ran_on is RanOn.AWS:
            time.sleep(_LOG_DELAY)
        try:
            return list(self._target.gate.log(attempt.region, attempt.job).read())
        except SeatrialError as error:
            gated.problem = f"the job's log could not be read: {error}"
            return []

    def _choose_image(self, job: GatedJob, earlier: list[GatedJob]) -> None:
        if not (uri := image_in(job.seen.request)):
            return  # an algorithm, which the translator refuses
        account, image = self._target.gate.account, self._target.image
        registry = f"{account.caller.account}.dkr.ecr.{job.seen.region}.amazonaws.com"
        own = f"{registry}/{image.repository}" + (
            f"@{image.digest}" if image.digest else f":{image.tag}"
        )
        # `attach` takes the image for its next job from a description.
        others = [image_in(each.seen.request) for each in earlier if each.run]
        is_attached = any(uri == each.replaced_by for each in earlier)
        if not is_attached and (why := self._images.why_other(uri, others)):
            raise NotCarried(why)
        job.replaced_by = None if self._images.names_it(uri) else own

    def _translate(self, job: TrainingJob, case_id: str) -> Translation:
        if self._interrupted:
            raise NotCarried(_INTERRUPTED)
        region = confined_to(job.request, job.region, self._target.home)
        s3 = self._target.gate.account.client("s3", job.region)
        translation = self._translator.translate(job.request, s3, case_id, call_site(), region)
        for uri in translation.absent_data:
            remedy = "" if self._images.account else f". Add --seatrial-data {uri}=FOLDER"
            raise NotCarried(f"there is no data at {uri}{remedy}")
        if checkpoints := job.request.get("CheckpointConfig"):
            with suppress(TooLarge):
                if not read_prefix(s3, f"{checkpoints['S3Uri'].rstrip('/')}/"):
                    return translation
            raise NotCarried(f"a job of the gate cannot resume from {checkpoints['S3Uri']}")
        return translation

    def _job_named(self, name: str) -> GatedJob | None:
        return next((job for job in reversed(self._jobs.values()) if job.seen.name == name), None)

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Cancels from the handler itself, since the SDKs swallow KeyboardInterrupt in places."""

        def interrupt(*_: object) -> None:
            self._interrupts += 1
            self._cancel_all()
            raise KeyboardInterrupt

        on_main_thread = threading.current_thread() is threading.main_thread()
        before = {
            number: signal.signal(number, interrupt)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            if on_main_thread and signal.getsignal(number) is not signal.SIG_IGN
        }
        try:
            yield
        finally:
            self._cancel_all()
            self._wait()
            for number, handler in before.items():
                signal.signal(number, handler)

    def _cancel_all(self) -> None:
        for job in list(self._jobs.values()):
            job.cancel()

    def _wait(self) -> None:
        """Waits for every run's end. After Ctrl-C, that is when it has been cancelled."""
        while self._interrupts < _IMPATIENT and any(job.is_going for job in self._jobs.values()):
            with suppress(KeyboardInterrupt):
                threading.Event().wait(0.1)

    # What pytest calls.

    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.register(self._summary, "seatrial-summary")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report: pytest.TestReport = (yield).get_result()
        if self._interrupted:
            item.session.shouldstop = _INTERRUPTED
        if report.when != "call" and report.passed:
            return
        self.update()
        jobs = self.jobs_of(item)
        if reason := self._why_inconclusive(item, call, failed=report.failed):
            set_apart(report, INCONCLUSIVE, inert("; ".join(reason.splitlines())))
        elif report.passed and (hung := next((job for job in jobs if job.overran), None)):
            report.outcome, report.longrepr = "failed", f"Seatrial: {hung.cause}"
        if report.failed and jobs:
            lines = (line for job in jobs for line in [*job.lines(), *_log_tail(job)])
            report.sections.append(("Seatrial", "\n".join(map(inert, lines))))
        if report.failed and report.when != "teardown":
            vars(report)[FAILED_IN] = [
                job.run.run_id for job in jobs if job.run and job.has_started
            ]
        if not report.passed:
            for job in self.own_jobs(item):
                job.cancel()
                job.end_was_seen = True

    def _why_inconclusive(
        self, item: pytest.Item, call: pytest.CallInfo[None], *, failed: bool
    ) -> str:
        jobs = self.jobs_of(item)
        reasons = [job.problem for job in jobs if job.problem]
        if self._interrupted and jobs:
            reasons.append(_INTERRUPTED)
        if call.excinfo and not call.excinfo.errisinstance(AssertionError):
            reasons += self.refusals_of(item)
        if call.excinfo:
            timed_out = _TIMEOUT.search(call.excinfo.exconly())
            waiting = [job for job in jobs if job.is_going and not job.has_started]
            if any(timed_out or job.met_shortage or job.is_overdue for job in waiting):
                reasons.append("the test gave up while its job was waiting for capacity")
        if call.excinfo and failed and not any(job.is_blamed for job in jobs):
            causes = (
                _differences(item, call.excinfo, jobs) if jobs else [self._answers.last_call_lacked]
            )
            error = one_line(call.excinfo.exconly(), 160)
            reasons += [f"{cause}. The test failed with {error}" for cause in causes if cause]
        return next(iter(reasons), "")

    @pytest.hookimpl(trylast=True)  # after the last fixtures have been torn down
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._interrupted or exitstatus == pytest.ExitCode.INTERRUPTED or session.shouldfail:
            self._cancel_all()
        if going := sum(job.is_going for job in self._jobs.values()):
            self._summary.say(session.config, f"Waiting for {going} of the gate's runs to end")
        self._wait()
        self.update()
        for job in self._jobs.values():
            result = job.run.result if job.run else None
            in_sandbox = bool(result and result.ran_on is RanOn.SANDBOX)
            run_id = job.run.run_id if job.run and job.run.description else None
            self._summary.add(JobSummary(job.lines(), job.is_open, in_sandbox, run_id))
        self._summary.finish(session, interrupted=self._interrupted)


def _differences(
    item: pytest.Item, error: pytest.ExceptionInfo[BaseException], jobs: list[GatedJob]
) -> Iterator[str]:
    """What the gate did otherwise than the test asked, and may have failed it."""
    lines = [each.line or "" for each in traceback.extract_tb(error.tb) if is_users(each.filename)]
    failure = "\n".join([item.name, error.exconly().partition("\n")[0][:80], *lines])
    for job in jobs:
        if job.seen.status != "Completed" or not (job.run and job.run.result):
            continue
        yield difference_behind(job.seen.request, failure)
        if debugger.carried(job.seen.request) and job.run.result.ran_on is not RanOn.AWS:
            yield "offline, Debugger's rules are not evaluated, since they are closed code"
        is_renamed = HOST_SUFFIX in job.seen.request.get("Environment", {})
        if is_renamed and job.run.result.ran_on is RanOn.AWS and "algo-" in error.exconly():
            yield "on AWS hosts are named as algo-1, without the suffix of local mode"


def _log_tail(job: GatedJob) -> tuple[str, ...]:
    case = job.run.case if job.run else None
    return case.log_tail if case and job.is_blamed else ()
