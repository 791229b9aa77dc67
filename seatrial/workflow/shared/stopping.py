"""Stops many workloads from one invocation, when no Watch is left to try again soon."""

from collections.abc import Iterable

from seatrial.domain.attempt import Attempt
from seatrial.workflow.shared import tracking
from seatrial.workflow.shared.services import Services

_TRIES = 4
_PAUSE = 1.1  # SageMaker takes one stop a second in a region


class Stopper:
    """Gives up on a region that does not answer, so that its timeouts do not starve the others."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.silent_regions: set[str] = set()

    def stop(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            if attempt.region not in self.silent_regions and not self._insist(attempt):
                self.silent_regions.add(attempt.region)

    def _insist(self, attempt: Attempt) -> bool:
        for tried in range(_TRIES):
            if tried:
                self._services.clock.sleep(_PAUSE * tried)
            if tracking.send_stop(self._services, attempt):
                return True
        return False
