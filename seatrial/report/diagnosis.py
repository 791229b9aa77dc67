"""What `seatrial doctor` found, for a terminal."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum

from rich.console import Console

from seatrial.domain.text import counted
from seatrial.report.lines import line, paragraph, show


class State(Enum):
    OK = "✓ ", "green"
    WARNING = "! ", "yellow"
    PROBLEM = "✗ ", "red"
    UNKNOWN = "? ", "yellow"


@dataclass(frozen=True)
class Diagnosis:
    state: State
    subject: str
    found: str
    remedy: tuple[str, ...] = ()  # lines to copy


def print_diagnosis(on: Console, diagnosis: Diagnosis) -> None:
    said = paragraph(on, line(diagnosis.state.value), f"{diagnosis.subject}: {diagnosis.found}")
    show(on, [*said, *(line("    ", (text, "bold")) for text in diagnosis.remedy)])


def print_tally(on: Console, states: Counter[State]) -> None:
    problems = counted(states[State.PROBLEM], "problem")
    warnings = counted(states[State.WARNING], "warning")
    unknown = f", {states[State.UNKNOWN]} not checked" if states[State.UNKNOWN] else ""
    show(on, [line(), line((f"{problems}, {warnings}{unknown}", "bold"))])
