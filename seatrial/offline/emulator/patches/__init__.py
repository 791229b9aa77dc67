"""What ministack lacks. This package runs on the emulator's Python and imports nothing of ours.

The patches touch private names, so ministack's version is pinned, and each has a test that fails
when the patch is left out.
"""

import contextvars
from collections.abc import Callable
from typing import Any, TypeVar

from ministack.core.responses import set_request_region

Json = dict[str, Any]
Response = tuple[int, dict[str, str], bytes]
T = TypeVar("T")


def in_region(region: str, action: Callable[[], T]) -> T:
    """ministack keeps each region's state apart by a context variable."""

    def run() -> T:
        set_request_region(region)
        return action()

    return contextvars.copy_context().run(run)
