"""`seatrial rerun`"""

from typing import Annotated

from typer import Option

from seatrial.cli import options


def rerun(
    run: options.RunName,
    failed: Annotated[
        bool,
        Option("--failed", help="The failed cases instead: a partial run, which clears nothing."),
    ] = False,
    capacity_wait: options.CapacityWait = None,
    author: options.Author = None,
    no_wait: options.NoWait = False,
    json: options.Json = False,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Run the inconclusive cases of a run again."""
    from seatrial.cli.following import awaited, end_with, it_may_have_started
    from seatrial.cli.gate import connect
    from seatrial.cli.messages import say
    from seatrial.cli.reports import Reports
    from seatrial.workflow.shared.commands import Rerun

    reports = Reports(json, junit, markdown, html)
    seconds = options.capacity_seconds(capacity_wait)
    author = options.author_name(author)
    with connect(config, gate) as client:
        command = Rerun(
            run_id=client.run_id(run), failed=failed, capacity_wait=seconds, author=author
        )
        with it_may_have_started(client):
            reply = client.send(command)
        say(f"{'Joined' if reply.joined else 'Started'} run {reply.run_id}")
        result = awaited(client, str(reply.run_id), run, wait=not no_wait)
        end_with(client, result, reports, started=True)
