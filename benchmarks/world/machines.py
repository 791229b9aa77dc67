"""Plays the Run and Case machines on the real steps, state for state."""

from collections import Counter, deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Literal

from benchmarks.world.clock import Process, VirtualClock
from seatrial.model.errors import CapacityError, Conflict, Unavailable
from seatrial.model.ports import Gate
from seatrial.model.verdict import Verdict
from seatrial.steps.conclude import conclude
from seatrial.steps.judge import judge
from seatrial.steps.launch import launch
from seatrial.steps.plan import plan
from seatrial.steps.record import record
from seatrial.steps.watch import watch

CASES_AT_ONCE = 40
RETRY_PAUSES = (2, 4, 8, 16, 32, 60)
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

    def __init__(self, clock: VirtualClock, gate: Callable[[], Gate]) -> None:
        self._clock = clock
        self._gate = gate
        self._deployed_at = clock.now()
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
        try:
            case_ids = yield from self._task(run, "plan", run.run_id)
        except (Exception, Crash):
            case_ids = []
        run.enter()
        self._map(run, deque(case_ids))

    def _map(self, run: Execution, waiting: deque[str]) -> None:
        running = 0

        def fill() -> None:
            nonlocal running
            while waiting and running < CASES_AT_ONCE:
                running += 1
                child = Execution(run.run_id, waiting.popleft(), when_ended=child_ended)
                run.children.append(child)
                run.enter()
                run.events += _EVENTS_OF_A_CHILD
                self._play(child, self._case(child))
            if not running:
                self._play(run, self._conclude(run))

        def child_ended() -> None:
            nonlocal running
            running -= 1
            if run.status == "RUNNING":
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
        for pause in (*RETRY_PAUSES, None):
            execution.transitions += 1
            execution.events += _EVENTS_OF_A_TRY
            self.invocations[step] += 1
            try:
                output = self.steps[step](self._gate(), *arguments)
            except CapacityError:
                yield TASK_SECONDS
                raise
            except (Exception, Crash) as error:
                if pause is None or not isinstance(error, Unavailable | Conflict | Crash):
                    self.errors.append(error)
                    raise
                yield TASK_SECONDS + pause
            else:
                yield TASK_SECONDS
                return output
        raise AssertionError("the last try returns or raises")
