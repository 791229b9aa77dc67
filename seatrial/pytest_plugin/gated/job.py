"""A test's job: the one in the model that the test sees, and the run that stands behind it."""

import re
import time
from dataclasses import dataclass
from typing import Any

from seatrial.model.attempt import SHORTAGES, Outcome
from seatrial.model.verdict import Verdict
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.pytest_plugin.gated.run import GateRun
from seatrial.pytest_plugin.images import image_in
from seatrial.pytest_plugin.translation.settings import own_timeout
from seatrial.pytest_plugin.translation.translator import Translation
from seatrial.report.wording import route

# What the real job says of how it went. The rest of a description comes from the request.
_REAL_FIELDS = (
    "BillableTimeInSeconds",
    "DebugRuleEvaluationStatuses",
    "FinalMetricDataList",
    "LastModifiedTime",
    "RoleArn",
    "SecondaryStatus",
    "SecondaryStatusTransitions",
    "TrainingEndTime",
    "TrainingStartTime",
    "TrainingTimeInSeconds",
)
_LACKS = {*SHORTAGES, Outcome.QUOTA_BUSY, Outcome.QUOTA_TOO_SMALL, Outcome.NOT_OFFERED}
_START_SECONDS = 60
_NO_ACCESS = re.compile(r"AccessDenied|NoSuchBucket|NoSuchKey|\(40[34]\) when calling")


@dataclass(eq=False)
class GatedJob:
    seen: TrainingJob
    test_id: str
    replaced_by: str | None = None  # the image under test, if the test named another
    translation: Translation | None = None
    run: GateRun | None = None
    problem: str = ""  # why the job says nothing of the image
    is_shortage: bool = False
    end_was_seen: bool = False  # by a test

    @property
    def is_going(self) -> bool:
        return bool(self.run and self.run.is_alive())

    @property
    def has_started(self) -> bool:
        return bool(self.run and self.run.attempt)

    @property
    def met_shortage(self) -> bool:
        attempts = self.run.case.attempts if self.run and self.run.case else ()
        return any(each.outcome in _LACKS for each in attempts)

    @property
    def is_overdue(self) -> bool:
        """Whether it is old enough that a test which now fails has been waiting for it."""
        return time.time() - self.seen.created_at > _START_SECONDS

    @property
    def is_open(self) -> bool:
        """Whether it keeps the session from passing, whatever the tests say."""
        unseen = not self.end_was_seen and self.seen.status != "Completed"
        never_ran = self.met_shortage and not self.has_started
        return bool(self.problem or unseen or never_ran or (self.run and self.run.may_go_on))

    @property
    def is_blamed(self) -> bool:
        run = self.run
        return bool(run and run.case and (run.own_mistake or run.case.verdict is Verdict.FAILED))

    @property
    def overran(self) -> bool:
        return self.real_fields.get("SecondaryStatus") == "MaxRuntimeExceeded"

    @property
    def real_fields(self) -> dict[str, Any]:
        real = self.run.description if self.run and not (self.seen.live or self.problem) else {}
        return {name: real[name] for name in _REAL_FIELDS if name in real}

    def cancel(self) -> None:
        if self.run:
            self.run.cancelling.set()

    def give_up(self, problem: str, *, is_shortage: bool = False) -> None:
        self.problem, self.is_shortage = problem, is_shortage
        self.seen.fail(f"{'CapacityError: ' * is_shortage}Seatrial is inconclusive: {problem}")

    def update(self) -> None:
        """Brings the job that the test sees up to date with the run."""
        run, seen = self.run, self.seen
        if not (run and seen.live):
            return
        ended = not run.is_alive()
        if run.attempt and not seen.trained and seen.status == "InProgress":
            # Not `train`, which would start a runtime limit beside that of the real job.
            seen.transitions.append(("Training", seen.timeline.now))
        if not ended:
            return
        status, reason = (
            run.description.get(k, "") for k in ("TrainingJobStatus", "FailureReason")
        )
        if run.problem:
            self.give_up(run.problem, is_shortage=self.met_shortage and not self.has_started)
        elif status == "Completed":
            seen.complete()
        elif status == "Failed" and self._lacked_access(reason):
            self.give_up(f"the gate's job cannot use the test's own places in S3: {self.cause}")
        elif status == "Failed":
            seen.fail(reason)
        elif status and not own_timeout(seen.request):
            # The SDKs only warn of a stopped job, and this limit was not the test's.
            seen.fail(f"Seatrial: {self.cause}. To allow longer, use --seatrial-timeout")
        else:
            seen.halt()

    @property
    def cause(self) -> str:
        return self.run.own_mistake or self.run.case.reason if self.run and self.run.case else ""

    def _lacked_access(self, failure_reason: str) -> bool:
        notes = self.translation.notes if self.translation else ()
        names_s3 = any("names a place in S3" in note for note in notes)
        return names_s3 and bool(_NO_ACCESS.search(f"{self.cause} {failure_reason}"))

    def lines(self) -> list[str]:
        """What happened to the job, for the session's summary."""
        run = self.run
        case = run.case if run else None
        went = [
            route(case.attempts) if case else "",
            f"run {run.run_id}" if run and run.run_id else "",
        ]
        state = "inconclusive" if self.problem else self.seen.status.lower()
        if run and run.cancelling.is_set() and not (run.description or self.problem):
            state, went[0] = "cancelled", ""
        head = "  ".join(filter(None, [self.test_id, state, *went]))
        failed = self.is_blamed and self.seen.status != "Completed"
        details = [self.problem or (self.cause if failed else ""), run.may_go_on if run else ""]
        if run and self.is_going and run.cancelling.is_set():
            details.append(run.how_to_cancel)
        if run and self.replaced_by:
            details.append(f"{image_in(self.seen.request)} was replaced by the image under test")
        details += self.translation.notes if self.translation else ()
        return [head, *(f"  {line}" for detail in details for line in detail.splitlines())]
