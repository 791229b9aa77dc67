"""Waits for a run, writes its reports and exits with its code."""

from typing import NoReturn

from typer import Exit

from seatrial.cli.following import follow, leaving_it_running, say_it_goes_on
from seatrial.cli.gate import ChosenGate
from seatrial.cli.images import parse_image
from seatrial.cli.messages import suggest
from seatrial.cli.reports import Reports, exit_code
from seatrial.domain.result import Result
from seatrial.domain.verdict import Verdict


def awaited(gate: ChosenGate, run_id: str, name: str, *, wait: bool) -> Result:
    """The run's result. If the user's `name` is a bare digest, that of the digest's worst run."""
    if not wait:
        return gate.result(run_id)
    with leaving_it_running(gate, run_id):
        result = follow(gate, [run_id])[0]
    if "@" not in name or parse_image(name).ref.tag or result.partial:
        return result
    worst = gate.run_id(name)
    return result if worst == run_id else awaited(gate, worst, name, wait=True)


def end_with(
    gate: ChosenGate,
    result: Result,
    reports: Reports,
    *,
    started: bool = False,
    again: str | None = None,
) -> NoReturn:
    """Writes the reports and exits. With `started`, a run that still goes on exits with 0."""
    reports.write(result, again or gate.again(result))
    if failed := [case.id for case in result.cases if case.verdict is Verdict.FAILED]:
        suggest("Read the whole log with", gate.command("logs", result.run_id, failed[0]))
    if result.verdict is None:
        say_it_goes_on(gate, result.run_id)
    raise Exit(0 if started and result.verdict is None else exit_code(result))
