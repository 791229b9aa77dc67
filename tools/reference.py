"""The reference pages of commands and of keys, from the command line's and the models' own help."""

import json
from collections.abc import Iterator
from typing import Any

import typer.main
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from seatrial.cli.app import app
from seatrial.config import gate, rule, suite

_GENERATED = "<!-- Written by `make generated`. Change the help or the description in the code. -->"
_MODELS: dict[str, type[BaseModel]] = {
    "seatrial.yaml": gate.Config,
    "A rule": rule.Rule,
    "A rule's traits": rule.Traits,
    "A region in per_region": gate.RegionConfig,
    "A suite": suite.SuiteFile,
    "A case": suite.CaseEntry,
    "when": suite.When,
    "A channel": suite.ChannelEntry,
    "stand_in": suite.StandInEntry,
    "A pipeline": suite.PipelineEntry,
    "A pipeline's execution": suite.ExecutionEntry,
    "debugger": suite.DebuggerEntry,
}


def commands_page() -> str:
    intro = "[The command line](command-line.md) explains exit codes, and how things are named."
    sections = _sections(typer.main.get_command(app), "seatrial")
    return "\n\n".join([_GENERATED, "# Commands", intro, *sections]) + "\n"


def _sections(command: Any, name: str) -> Iterator[str]:
    if subcommands := getattr(command, "commands", None):
        for word, subcommand in subcommands.items():
            yield from _sections(subcommand, f"{name} {word}")
        return
    yield f"## {name.removeprefix('seatrial ')}"
    yield command.help
    rows, usage = [], [name]
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            words = parameter.metavar
            usage.append(words if parameter.required else f"[{words}]")
        else:
            words = " ".join(filter(None, [", ".join(parameter.opts), parameter.metavar]))
        rows.append(f"| `{words}` | {parameter.help} |")
    yield f"Usage: `{' '.join(usage)} [OPTIONS]`"
    yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])


def keys_page() -> str:
    intro = (
        "[Configuration](configuration.md) and [suites](suites.md) explain how these work together."
        " The keys of `expect` are in [checks](checks.md)."
    )
    blocks = [_GENERATED, "# Keys", intro]
    for title, model in _MODELS.items():
        fields = model.model_fields.items()
        rows = [f"| `{key}` | {_default(field)} | {field.description} |" for key, field in fields]
        blocks += [
            f"## {title}",
            "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]),
        ]
    return "\n\n".join(blocks) + "\n"


def _default(field: FieldInfo) -> str:
    """Nothing for an empty default, or for one that the description gives in its own words."""
    if field.is_required():
        return "required"
    if "Default" in (field.description or "") or not isinstance(field.default, str | int | float):
        return ""
    return f"`{json.dumps(field.default).strip(chr(34))}`" if field.default != "" else ""
