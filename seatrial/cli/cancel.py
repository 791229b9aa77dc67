"""`seatrial cancel`"""

from seatrial.cli import options


def cancel(
    run: options.RunName,
    author: options.Author = None,
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    gate: options.GateName = None,
) -> None:
    """Stop a run and its jobs. Unfinished cases become inconclusive."""
    from seatrial.cli.gate import connect
    from seatrial.cli.messages import say, suggest
    from seatrial.workflow.shared.commands import Cancel

    author = options.author_name(author)
    with connect(config, gate) as client:
        before = client.result(client.run_id(run))
        client.send(Cancel(run_id=before.run_id, author=author))
    if before.verdict is None:
        say(f"Cancelled run {before.run_id}. Its jobs are being stopped.")
        suggest("Take it up again with", client.command("rerun", before.run_id))
