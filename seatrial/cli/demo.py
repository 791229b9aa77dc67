"""`seatrial demo`"""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from seatrial.domain.errors import UsageError

if TYPE_CHECKING:
    from seatrial.cli.gate import GateClient
    from seatrial.domain.image import ImageRef

_INTAKE_TIMEOUT = 300


def demo(
    json: Annotated[bool, Option("--json", help="Print the results as a JSON list.")] = False,
    html: Annotated[
        Path | None, Option("--html", metavar="FOLDER", help="Write a page for each image.")
    ] = None,
) -> None:
    """Show the whole flow on this machine, with no AWS account."""
    from seatrial.cli.following import follow
    from seatrial.cli.gate import connect
    from seatrial.cli.messages import say, say_step
    from seatrial.cli.reports import require_writable, write_file
    from seatrial.domain.verdict import combine
    from seatrial.offline import demo as story
    from seatrial.report.document import as_json
    from seatrial.report.html import as_html
    from seatrial.report.lines import console
    from seatrial.report.terminal import print_result

    if html:
        require_writable(html, folder=True)
    say(" ".join(story.STORY))
    with story.demo(say_step) as (_, images), connect(story.CONFIG) as gate:
        results = follow(gate, [_started_by_its_push(gate, image) for image in images])
    screen = console(stderr=json)
    for result in results:
        screen.line()
        print_result(screen, result)
        if html:
            write_file(html / f"{result.image.repository}.html", as_html(result, "seatrial demo"))
    if json:
        sys.stdout.write(as_json(results))
    raise Exit(combine(result.standing for result in results).exit_code)


def _started_by_its_push(gate: "GateClient", image: "ImageRef") -> str:
    from seatrial.cli.images import NamedImage

    deadline = time.monotonic() + _INTAKE_TIMEOUT
    while not (run_id := gate.latest_run_id(NamedImage(image))):
        if time.monotonic() > deadline:
            raise UsageError(f"the push of {image.repository}:{image.tag} started no run.")
        time.sleep(0.5)
    return run_id
