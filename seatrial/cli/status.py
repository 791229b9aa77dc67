"""`seatrial status`"""

import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from seatrial.cli import options


def status(
    images: Annotated[
        int,
        Option(
            "--images", metavar="N", min=1, max=100, help="How many of each repository's latest."
        ),
    ] = 5,
    json: options.Json = False,
    html: Annotated[
        Path | None,
        Option("--html", metavar="FILE", help="Write a page, and its runs' reports beside it."),
    ] = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Show how every repository stands, with the queue, waivers, spend, metrics and capacity."""
    from seatrial.cli.gate import connect
    from seatrial.cli.reports import require_writable, write_file
    from seatrial.domain.errors import UsageError
    from seatrial.report.document import as_json
    from seatrial.report.html import as_html
    from seatrial.report.lines import console
    from seatrial.report.status import print_status, status_page
    from seatrial.store.status import StatusReader

    if html == Path("-"):
        raise UsageError("--html needs a file's name, since the runs' reports go beside it.")
    if html:
        require_writable(html)
        require_writable(_reports_folder(html), folder=True)
    with connect(config, gate) as client:
        reader = StatusReader(client.store, time.time(), images)
        found = reader.read(client.names.gate)
    if json:
        sys.stdout.write(as_json(found))
    else:
        print_status(console(), found)
    if html:
        folder = _reports_folder(html)
        for result in map(reader.result, found.run_ids):
            page = as_html(result, client.again(result))
            write_file(folder / f"{result.run_id}.html", page, quiet=True)
        write_file(html, status_page(found, folder.name))


def _reports_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-runs")
