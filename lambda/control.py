"""Serves the commands that the command line sends, such as start, rerun and waive."""

from .commands import serve
from .observed import Event, observed


@observed
def handler(event: Event) -> Event:
    return serve(event, trusted=True)
