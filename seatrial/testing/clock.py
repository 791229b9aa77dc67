"""A virtual clock, which jumps from one scheduled callback to the next."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf

from seatrial.testing.errors import TimedOut

EPOCH = 1_800_000_000.0
Process = Iterator[float]  # a generator that yields the seconds for which it sleeps


@dataclass(slots=True)
class Alarm:
    callback: Callable[[], object] | None

    def cancel(self) -> None:
        self.callback = None


class VirtualClock:
    def __init__(self, start: float = EPOCH) -> None:
        self._now = start
        self._alarms: list[tuple[float, int, Alarm]] = []
        self._order = count()
        self.deadline = inf  # when the Lambda that is now running times out

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        """Blocks the caller, while the rest of the simulation goes on."""
        self.run(seconds)

    def after(self, seconds: float, callback: Callable[[], object]) -> Alarm:
        """Schedules a callback. Those due at the same time run in the order they were scheduled."""
        alarm = Alarm(callback)
        heapq.heappush(self._alarms, (self._now + seconds, next(self._order), alarm))
        return alarm

    def spawn(self, process: Process, seconds: float = 0) -> None:
        def resume() -> None:
            sleep = next(process, None)
            if sleep is not None:
                self.after(sleep, resume)

        self.after(seconds, resume)

    def every(self, seconds: float, callback: Callable[[], object]) -> None:
        """Repeats a callback for ever, so `run` then needs a limit."""

        def repeat() -> Process:
            while True:
                callback()
                yield seconds

        self.spawn(repeat(), seconds)

    def run(self, seconds: float = inf) -> None:
        """Lets time pass: by default, until nothing is scheduled.

        Called from within a Lambda, it stalls that Lambda, and raises `TimedOut` at its deadline.
        """
        deadline, self.deadline = self.deadline, inf
        end, alarms = min(self._now + seconds, deadline), self._alarms
        while alarms and alarms[0][0] <= end:
            due, _, alarm = heapq.heappop(alarms)
            if alarm.callback:
                self._now = max(self._now, due)
                alarm.callback()
        if end < inf:
            self._now = max(self._now, end)
        self.deadline = deadline
        if self._now >= deadline:
            raise TimedOut("Task timed out")
