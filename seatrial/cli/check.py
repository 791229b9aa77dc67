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
    from seatrial.cli.ending import end_with
    from seatrial.cli.gate import chosen_gate
    from seatrial.cli.images import parse_image
    from seatrial.cli.messages import say, suggest
    from seatrial.cli.reports import Reports
    from seatrial.domain.verdict import Verdict
    from seatrial.report.document import as_json

    named = parse_image(image)
    with chosen_gate(config, gate) as chosen:
        run_id = chosen.latest_run_id(named)
        result = chosen.result(run_id) if run_id else None
        if result and not result.partial:
            end_with(chosen, result, Reports(json))
    say(f"inconclusive: {named} has no run of its whole plan, as the gate is deployed now.")
    suggest("Start one with", chosen.command("run", str(named)))
    if json:
        sys.stdout.write(as_json(None))
    raise Exit(Verdict.INCONCLUSIVE.exit_code)
