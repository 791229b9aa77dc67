"""Serves the commands that the command line sends, such as start, rerun and cancel."""

from pydantic import TypeAdapter, ValidationError

from seatrial.workflow.control import control
from seatrial.workflow.shared.commands import Command, Reply

from . import deployment
from .observed import Event, observed

_COMMANDS: TypeAdapter[Command] = TypeAdapter(Command)


@observed
def handler(event: Event) -> Event:
    try:
        command = _COMMANDS.validate_python(event)
    except ValidationError as error:
        return _refusal(error).model_dump(mode="json")
    return control(deployment.services(), command).model_dump(mode="json")


def _refusal(error: ValidationError) -> Reply:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"])) or "action"
    return Reply(
        error=f"the deployed gate cannot read the command ({where}: {problem['msg']}). "
        "If the command line is newer than the gate, deploy again."
    )
