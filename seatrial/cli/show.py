"""`seatrial show`"""

from typing import Annotated

from typer import Option

from seatrial.cli import options


def show(
    run: options.RunName,
    wait: Annotated[bool, Option("--wait", help="Follow the run until it ends.")] = False,
    json: options.Json = False,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Show a run's result, and exit with its verdict."""
    from seatrial.cli.ending import awaited, end_with
    from seatrial.cli.gate import chosen_gate
    from seatrial.cli.reports import Reports

    reports = Reports(json, junit, markdown, html)
    with chosen_gate(config, gate) as chosen:
        end_with(chosen, awaited(chosen, chosen.run_id(run), wait=wait), reports)
