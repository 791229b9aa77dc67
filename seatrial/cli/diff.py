"""`seatrial diff`"""

import sys
from typing import Annotated

from typer import Argument

from seatrial.cli import options


def diff(
    before: Annotated[str, Argument(metavar="A", help="The earlier run, or an image for its run.")],
    after: Annotated[str, Argument(metavar="B", help="The later run, or an image for its run.")],
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Show what changed between two runs: packages, size, labels, verdicts and metrics."""
    from seatrial.cli.gate import connect
    from seatrial.comparison.changes import what_changed
    from seatrial.report.changes import print_changes
    from seatrial.report.document import as_json
    from seatrial.report.lines import console

    with connect(config, gate) as client:
        changes = what_changed(*(client.result(client.run_id(name)) for name in (before, after)))
    if json:
        sys.stdout.write(as_json(changes))
    else:
        print_changes(console(), changes)
