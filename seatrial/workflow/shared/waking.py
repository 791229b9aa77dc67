"""Ends a case's wait early. That is only a cue to look, and a poll makes up for a lost one."""

from seatrial.domain.errors import Refused, Unavailable
from seatrial.workflow import log
from seatrial.workflow.shared.services import Services


def wake_case(services: Services, wake_key: str) -> None:
    try:
        if token := services.store.cue(wake_key, services.clock.now()):
            services.executions.resume(token)
    except (Unavailable, Refused) as error:
        log.warning("the case %s was not woken: %s", wake_key, error)
