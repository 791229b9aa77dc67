"""One job's run on the gate. A thread follows it, so that no test's timeout can cut that short."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self
from uuid import uuid4

from seatrial.aws.account import explaining_access
from seatrial.aws.errors import map_errors
from seatrial.cli.gate import GateClient
from seatrial.cli.images import NamedImage
from seatrial.config.catalog import Suite
from seatrial.model.errors import TransientError
from seatrial.model.image import ImageRef
from seatrial.model.result import AttemptResult, CaseResult, Result
from seatrial.model.verdict import RanOn, Verdict
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.pytest_plugin.gated.outputs import copy_outputs
from seatrial.pytest_plugin.translation.own_modules import is_own_module
from seatrial.pytest_plugin.translation.translator import Translation
from seatrial.workflow.protocol import Cancel, Find, Protection, Start

_POLL_ON_AWS = 5
_POLL_OFFLINE = 0.5
_OUTAGE_TIMEOUT = 300
_NO_MODULE = re.compile(r"the stand-in environment has no module ([\w.]+)")
_IF_DENIED = "It must be allowed to describe the gate's jobs, and to read what they leave."


@dataclass(frozen=True)
class Target:
    gate: GateClient
    image: ImageRef  # with its digest, so that a tag which moves cannot change a session's image
    capacity_wait: float | None
    project: Path  # the folder of the tests
    sessions: tuple[str, ...]  # that can be recorded
    home: Protection | None

    @classmethod
    def checked(
        cls,
        gate: GateClient,
        image: NamedImage,
        capacity_wait: float | None,
        project: Path,
        *,
        offline: bool,
    ) -> Self:
        """Raises `UsageError` unless the gate has the image. Offline, no registry counts."""
        ref = image.ref if offline else gate.own(image)
        found = gate.send(Find(image=ref))
        pinned = ref.model_copy(update={"digest": found.digest or ref.digest})
        return cls(gate, pinned, capacity_wait, project, found.sessions, found.home)


class GateRun(Thread):
    """Once it has ended, it has a `problem` or a `description`, unless it was cancelled."""

    def __init__(self, target: Target, job: TrainingJob, translation: Translation) -> None:
        super().__init__(name=f"seatrial {job.name}", daemon=True)
        self._target, self._gate = target, target.gate
        self._job = job
        self._translation = translation
        self._suite, self._model_dir = translation.suite, translation.model_dir
        self.cancelling = Event()
        self.run_id: str | None = None
        self.result: Result | None = None
        self.description: dict[str, Any] = {}  # of the job that really ran
        self.problem = ""  # why there is no verdict on the image
        self.own_mistake = ""  # the script's, which the gate took for a gap in its stand-in
        self.may_go_on = ""  # what to do about a run that could not be cancelled

    @property
    def case(self) -> CaseResult | None:
        return self.result.cases[0] if self.result and self.result.cases else None

    @property
    def attempt(self) -> AttemptResult | None:
        """The attempt that was judged, or else the latest that got instances."""
        started = [each for each in (self.case.attempts if self.case else ()) if each.started_at]
        return max(reversed(started), key=lambda each: each.judged, default=None)

    @property
    def how_to_cancel(self) -> str:
        if self.run_id:
            return f"Its run may go on. Stop it with: {self._gate.command('cancel', self.run_id)}"
        return f"Its run may have started. Look with: {self._gate.command('list')}"

    def run(self) -> None:
        try:
            with explaining_access(_IF_DENIED):
                self._start()
                self._follow()
        except Exception as error:  # Whatever it is, it is no verdict, and the job must not bill.
            self.problem = str(error) or repr(error)
        if self.run_id and not self._has_verdict:
            self._cancel(self.run_id)

    @property
    def _has_verdict(self) -> bool:
        return bool(self.result and (self.case or self.result).verdict)

    def _start(self) -> None:
        self._gate.publish(self._suite.suite.packages, self._suite.archives)
        if self.cancelling.is_set():
            return
        suite, wait = _unique(self._suite.suite), self._target.capacity_wait
        try:
            reply = self._gate.send(
                Start(image=self._target.image, suite=suite, capacity_wait=wait), quiet=True
            )
        except TransientError:
            self.may_go_on = self.how_to_cancel
            raise
        self.run_id = reply.run_id

    def _follow(self) -> None:
        heard_at = time.monotonic()
        while self.run_id and not self._has_verdict:
            on_aws = self.result and self.result.ran_on is RanOn.AWS
            if self.cancelling.wait(_POLL_ON_AWS if on_aws else _POLL_OFFLINE):
                return
            try:
                self.result, heard_at = self._gate.result(self.run_id), time.monotonic()
            except TransientError:
                if time.monotonic() - heard_at > (_OUTAGE_TIMEOUT if on_aws else 30):
                    raise
        if self.result:
            self._collect(self.result)

    def _collect(self, result: Result) -> None:
        case, attempt = self.case, self.attempt
        if case and (module := self._own_module_missing(case.reason)):
            self.own_mistake = f"the script imports its own module {module}, which is missing"
        is_undecided = case and case.verdict is Verdict.INCONCLUSIVE and not self.own_mistake
        if not (case and attempt) or is_undecided:
            self.problem = (case or result).reason
            return
        with map_errors():
            sagemaker = self._gate.account.client("sagemaker", attempt.region)
            description = sagemaker.describe_training_job(TrainingJobName=attempt.job)
            copy_outputs(
                self._gate.account, attempt.region, description, self._job, self._model_dir
            )
        self.description = description

    def _own_module_missing(self, reason: str) -> str | None:
        """Not for a test that expects a failure, which a broken script would then pass."""
        found, script = _NO_MODULE.match(reason), self._translation.script
        if not found or self._translation.expects_failure:
            return None
        is_own = is_own_module(found[1], script.source, script.entry_point, self._target.project)
        return found[1] if is_own else None

    def _cancel(self, run_id: str) -> None:
        try:
            self._gate.send(Cancel(run_id=run_id), quiet=True)
        except Exception as error:
            self.may_go_on = f"The gate did not take the cancel ({error}). {self.how_to_cancel}"


def _unique(suite: Suite) -> Suite:
    """The suite with a tag of its own. Otherwise the gate would repeat an earlier run's verdict."""
    [candidate] = suite.candidates
    request: dict[str, Any] = dict(candidate.case.request)
    request["Tags"] = [*request.get("Tags", ()), {"Key": "pytest-job", "Value": uuid4().hex}]
    return suite.with_cases_changed(request=request)
