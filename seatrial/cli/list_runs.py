"""`seatrial list`"""

import sys
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from seatrial.cli import options

_READS_AT_ONCE = 8


def list_runs(
    repository: Annotated[
        str | None, Argument(metavar="REPOSITORY", help="Only this repository's runs.")
    ] = None,
    limit: Annotated[int, Option("--limit", metavar="N", min=1, help="How many runs.")] = 20,
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """List the recent runs, newest first."""
    from concurrent.futures import ThreadPoolExecutor

    from seatrial.cli.gate import connect
    from seatrial.cli.messages import say
    from seatrial.domain.run import Run
    from seatrial.report.document import as_json
    from seatrial.report.lines import console
    from seatrial.report.terminal import print_runs
    from seatrial.store.index import RunIndex

    with connect(config, gate) as client, ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        if repository:
            ids = RunIndex(client.store).run_ids(repository, limit)
        else:
            ids = [run.id for run in islice(client.store.recent(Run), limit)]
        results = list(pool.map(client.result, ids))
    if json:
        sys.stdout.write(as_json(results))
    elif results:
        print_runs(console(), results)
    else:
        of = f' of the repository "{repository}"' if repository else ""
        say(f"There are no runs{of} yet. The push of an image starts one.")
