"""`seatrial check`"""

import sys

from typer import Exit

from seatrial.cli import options


def check(
    image: options.ImageName,
    json: options.Json = False,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Exit with the verdict of an image's whole plan. Starts nothing.

    A digest stands as the worst of its tags' plans. An image with no run, only partial runs,
    or a run that still goes on is inconclusive.
    """
    from seatrial.cli.following import end_with
    from seatrial.cli.gate import connect
    from seatrial.cli.images import parse_image
    from seatrial.cli.messages import say, suggest
    from seatrial.cli.reports import Reports
    from seatrial.domain.verdict import Verdict
    from seatrial.report.document import as_json

    named = parse_image(image)
    with connect(config, gate) as client:
        run_id = client.latest_run_id(named)
        result = client.result(run_id) if run_id else None
        if result and not result.partial:
            end_with(client, result, Reports(json))
    say(f"inconclusive: {named} has no run of its whole plan, as the gate is deployed now.")
    suggest("Start one with", client.command("run", str(named)))
    if json:
        sys.stdout.write(as_json(None))
    raise Exit(Verdict.INCONCLUSIVE.exit_code)
