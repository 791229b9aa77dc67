"""`seatrial history`"""

import sys
import time
from typing import Annotated

from typer import Argument, Option

from seatrial.cli import options


def history(
    repository: Annotated[str, Argument(metavar="REPOSITORY", help="An ECR repository's name.")],
    case: Annotated[
        str | None, Argument(metavar="CASE", help="Only this case, or those of this glob.")
    ] = None,
    limit: Annotated[
        int, Option("--limit", metavar="N", min=1, max=5000, help="How many runs to read.")
    ] = 50,
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Show verdicts and metrics by release, where cases broke, and which are flaky."""
    from seatrial.cli.gate import connect
    from seatrial.cli.messages import say
    from seatrial.domain.errors import UsageError
    from seatrial.report.document import as_json
    from seatrial.report.history import print_history
    from seatrial.report.lines import console
    from seatrial.store.history import read_history

    if ":" in repository:
        raise UsageError("history takes a repository's name, without a tag or a digest.")
    with connect(config, gate) as client:
        found = read_history(client.store, repository, case, limit, time.time())
    if json:
        sys.stdout.write(as_json(found))
    elif found.runs:
        print_history(console(), found)
    else:
        say(f'No run of the repository "{repository}" has ended yet. See all with: seatrial list')
