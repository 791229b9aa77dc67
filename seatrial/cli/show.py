"""`seatrial show`"""

import sys
from typing import Annotated

from typer import Option

from seatrial.cli import options
from seatrial.domain.errors import UsageError


def show(
    run: options.RunName,
    wait: Annotated[bool, Option("--wait", help="Follow the run until it ends.")] = False,
    inventory: Annotated[
        bool, Option("--inventory", help="Print the image's packages instead, and exit with 0.")
    ] = False,
    json: options.Json = False,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Show a run's result, and exit with its verdict."""
    from seatrial.cli.following import awaited, end_with
    from seatrial.cli.gate import connect
    from seatrial.cli.reports import Reports
    from seatrial.report.document import as_json
    from seatrial.report.inventory import print_inventory
    from seatrial.report.lines import console

    if inventory and (junit or markdown or html):
        raise UsageError("--inventory goes with no report but --json.")
    reports = Reports(json, junit, markdown, html)
    with connect(config, gate) as client:
        result = awaited(client, client.run_id(run), run, wait=wait)
        if not inventory:
            end_with(client, result, reports)
    found = next((case.inventory for case in result.cases if case.inventory), None)
    if found is None:
        raise UsageError(f"run {result.run_id} has no inventory. The health suite takes one.")
    if json:
        sys.stdout.write(as_json(found))
    else:
        print_inventory(console(), found)
