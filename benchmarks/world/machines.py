"""Plays the Run and Case machines on the real steps, state for state."""

from collections import Counter, deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any, Literal

from benchmarks.world.clock import Process, VirtualClock
from seatrial.domain.errors import CapacityError
from seatrial.domain.verdict import Verdict
from seatrial.scheduling.limits import BACKOFF_RATE, CASES_AT_ONCE, FIRST_PAUSE, STEP_RETRIES, Retry
from seatrial.workflow.conclude import conclude
from seatrial.workflow.judge import judge
from seatrial.workflow.launch import launch
from seatrial.workflow.plan import plan
from seatrial.workflow.record import record
from seatrial.workflow.shared.services import Services
from seatrial.workflow.watch import watch

TASK_SECONDS = 0.2  # assumed, for a warm Lambda and the transitions around it

# Events that Step Functions adds to a history.
_EVENTS_OF_AN_EXECUTION = 2  # started, ended
_EVENTS_OF_A_STATE = 2  # entered, exited
_EVENTS_OF_A_TRY = 3  # scheduled, started, ended
_EVENTS_OF_A_CHILD = 6  # those of a try, its submission, and its iteration's start and end

Status = Literal["RUNNING", "SUCCEEDED", "FAILED", "ABORTED", "TIMED_OUT"]
Task = Generator[float, None, Any]


class Crash(BaseException):
    """A Lambda died. No `except Exception` in a step can catch it; the machines retry it."""


@dataclass(eq=False, slots=True)
class Execution:
    run_id: str
    case_id: str | None = None  # None for a run's own
    status: Status = "RUNNING"
    ended_at: float | None = None
    transitions: int = 0
    events: int = _EVENTS_OF_AN_EXECUTION
    children: list["Execution"] = field(default_factory=list)
    when_ended: Callable[[], None] | None = None

    def enter(self, states: int = 1) -> None:
        self.transitions += states
        self.events += states * _EVENTS_OF_A_STATE


class Machines:
    """Also the `Executions` port. A step takes no virtual time until it has returned."""

    def __init__(self, clock: VirtualClock, services: Callable[[], Services]) -> None:
        self._clock = clock
        self._services = services
        self._deployed_at = clock.now()
        self._jitter = Random(0)
        self.runs: dict[str, Execution] = {}
        self.steps: dict[str, Callable[..., Any]] = {
            step.__name__: step for step in (plan, launch, watch, judge, record, conclude)
        }
        self.invocations: Counter[str] = Counter()
        self.errors: list[BaseException] = []  # those that no retry mended, CapacityError aside
        self.on_end: Callable[[Execution], None] = lambda execution: None

    def start(self, run_id: str) -> None:
        if run_id not in self.runs:
            self.restart(run_id)

    def state(self, run_id: str) -> Literal["absent", "running", "ended"]:
        if run_id not in self.runs:
            return "absent"
        return "running" if self.runs[run_id].status == "RUNNING" else "ended"

    def deployed_at(self) -> float:
        return self._deployed_at

    def restart(self, run_id: str) -> None:
        """Play a run from its first state, whatever came before: a redrive, or a second copy."""
        run = self.runs[run_id] = Execution(run_id)
        self._play(run, self._plan(run))

    def abort(self, execution: Execution, status: Status = "ABORTED", spread: bool = True) -> None:
        """Step Functions stops a run's children as best it can: without `spread`, they go on."""
        self._end(execution, status)
        for child in execution.children if spread else ():
            self._end(child, "ABORTED")

    def executions(self) -> list[Execution]:
        return [each for run in self.runs.values() for each in (run, *run.children)]

    def _play(self, execution: Execution, states: Process) -> None:
        def resume() -> None:
            if execution.status != "RUNNING":
                return
            try:
                sleep = next(states, None)
            except (Exception, Crash):
                self._end(execution, "FAILED")
            else:
                if sleep is not None:
                    self._clock.after(sleep, resume)

        self._clock.after(0, resume)

    def _end(self, execution: Execution, status: Status) -> None:
        if execution.status == "RUNNING":
            execution.status, execution.ended_at = status, self._clock.now()
            self.on_end(execution)
            if execution.when_ended:
                execution.when_ended()

    def _plan(self, run: Execution) -> Process:
        case_ids = []
        with suppress(Exception, Crash):
            case_ids = yield from self._task(run, "plan", run.run_id)
        run.enter()
        self._map(run, deque(case_ids))

    def _map(self, run: Execution, waiting: deque[str]) -> None:
        running = 0

        def fill() -> None:
            nonlocal running
            while waiting and running < CASES_AT_ONCE:
                running += 1
                child = Execution(run.run_id, waiting.popleft())
                child.when_ended = partial(self._play, run, finish(child))
                run.children.append(child)
                run.enter()
                run.events += _EVENTS_OF_A_CHILD
                self._play(child, self._case(child))
            if not running:
                self._play(run, self._conclude(run))

        def finish(child: Execution) -> Process:
            nonlocal running
            if child.status != "SUCCEEDED":
                ids, error = (run.run_id, child.case_id), f"its execution ended {child.status}"
                with suppress(Exception, Crash):
                    yield from self._task(run, "record", *ids, error)
            running -= 1
            fill()

        fill()

    def _conclude(self, run: Execution) -> Process:
        verdict = yield from self._task(run, "conclude", run.run_id)
        run.enter(2)
        self._end(run, "SUCCEEDED" if verdict is Verdict.PASSED else "FAILED")

    def _case(self, case: Execution) -> Process:
        step, turn, error = "launch", 0, None
        while step != "record":
            try:
                output = yield from self._task(case, step, case.run_id, case.case_id, turn)
            except (Exception, Crash) as caught:
                if isinstance(caught, CapacityError) and step != "judge":
                    case.enter()
                    step, turn = "launch", turn + 1
                else:
                    step, error = "record", f"{type(caught).__name__}: {caught}"
                continue
            case.enter()
            step, turn = output["move"], output["turn"]
            if step == "wait":
                case.enter()
                yield output["seconds"]
                step = "watch"
        yield from self._task(case, "record", case.run_id, case.case_id, error)
        self._end(case, "SUCCEEDED")

    def _task(self, execution: Execution, step: str, *arguments: object) -> Task:
        execution.events += _EVENTS_OF_A_STATE
        retried: list[Retry] = []
        while True:
            execution.transitions += 1
            execution.events += _EVENTS_OF_A_TRY
            self.invocations[step] += 1
            try:
                output = self.steps[step](self._services(), *arguments)
            except (Exception, Crash) as error:
                pause = self._pause_after(error, retried)
                if pause is None and not isinstance(error, CapacityError):
                    self.errors.append(error)
                yield TASK_SECONDS + (pause or 0)
                if pause is None:
                    raise
            else:
                yield TASK_SECONDS
                return output

    def _pause_after(self, error: BaseException, retried: list[Retry]) -> float | None:
        """None if the task is not tried again."""
        name = "Lambda.Unknown" if isinstance(error, Crash) else type(error).__name__
        retry = next((retry for retry in STEP_RETRIES if name in retry.errors), None)
        if retry is None or retried.count(retry) == retry.attempts:
            return None
        backoff = FIRST_PAUSE * BACKOFF_RATE ** retried.count(retry)
        retried.append(retry)
        return self._jitter.uniform(0, min(backoff, retry.longest_pause))
