"""Time that passes only when there is nothing left to do."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count
from math import inf

EPOCH = 1_800_000_000.0
Process = Iterator[float]  # yields how long it sleeps


class VirtualClock:
    def __init__(self, start: float = EPOCH) -> None:
        self._now = start
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        """A step waits, and everything else goes on."""
        self.run(seconds)

    def after(self, seconds: float, event: Callable[[], object]) -> None:
        """Events that are due together happen in the order in which they were asked for."""
        heapq.heappush(self._events, (self._now + seconds, next(self._order), event))

    def spawn(self, process: Process, seconds: float = 0) -> None:
        def resume() -> None:
            sleep = next(process, None)
            if sleep is not None:
                self.after(sleep, resume)

        self.after(seconds, resume)

    def every(self, seconds: float, event: Callable[[], object]) -> None:
        """For ever, so `run` then needs a limit."""

        def repeat() -> Process:
            while True:
                event()
                yield seconds

        self.spawn(repeat(), seconds)

    def run(self, seconds: float = inf) -> None:
        """Let that much time pass, or by default as much as it takes for every event to happen."""
        end, events = self._now + seconds, self._events
        while events and events[0][0] <= end:
            due, _, event = heapq.heappop(events)
            self._now = max(self._now, due)
            event()
        if end < inf:
            self._now = max(self._now, end)
