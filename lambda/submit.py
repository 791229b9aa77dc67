"""Serves every command but waive. IAM cannot read a command, so it has a function of its own."""

from .commands import serve
from .observed import Event, observed


@observed
def handler(event: Event) -> Event:
    return serve(event, trusted=False)
