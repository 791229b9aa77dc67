"""Reads a command, has STS say who sent it, and carries it out."""

from pydantic import TypeAdapter, ValidationError

from seatrial.aws import identity
from seatrial.aws.clients import Clients
from seatrial.aws.names import Names
from seatrial.domain.errors import UsageError
from seatrial.workflow.control import control
from seatrial.workflow.shared.commands import (
    PROOF,
    Accept,
    Command,
    Recorded,
    Reply,
    Waive,
    subject_of,
)

from . import deployment
from .observed import Event, logger

_COMMANDS: TypeAdapter[Command] = TypeAdapter(Command)


def serve(event: Event, *, trusted: bool) -> Event:
    """A `trusted` sender may waive, accept and, as release 0.1.0 does, leave out the proof."""
    try:
        command = _COMMANDS.validate_python(event)
        if isinstance(command, Waive | Accept) and not trusted:
            does_not = "gives no waiver" if isinstance(command, Waive) else "accepts no level"
            policy = Names(deployment.services().settings.name).ci_policy
            raise UsageError(f"this function {does_not}. That takes the policy {policy}")
        caller = _caller(event, required=not trusted) if isinstance(command, Recorded) else None
    except ValidationError as error:
        return _unreadable(error).model_dump(mode="json")
    except UsageError as error:
        return Reply(error=str(error)).model_dump(mode="json")
    return control(deployment.services(), command, caller).model_dump(mode="json")


def _caller(event: Event, *, required: bool) -> str | None:
    if PROOF not in event and not required:
        return None
    settings = deployment.services().settings
    proof = TypeAdapter(dict[str, str]).validate_python(event.get(PROOF, {}))
    sts = Clients()("sts", settings.home).meta.endpoint_url
    caller = identity.signer(sts, settings.home, subject_of(settings.name, event), proof)
    logger.info("%s of run %s was sent by %s", event["action"], event["run_id"], caller)
    return caller


def _unreadable(error: ValidationError) -> Reply:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"])) or "action"
    return Reply(
        error=f"the deployed gate cannot read the command ({where}: {problem['msg']}). "
        "If the command line is newer than the gate, deploy again."
    )
