"""Takes a safeguard away, to show that the fault runs notice."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Literal, cast
from unittest.mock import patch

from seatrial.model.attempt import Attempt, Request
from seatrial.model.errors import Refused, Unavailable
from seatrial.model.job import Order
from seatrial.model.ports import Gate
from seatrial.model.rows import Charge, Row

Safeguard = Literal[
    "write-ahead", "reaper", "undecided-cases", "worst-tag", "covered-tags", "waived-verdict"
]
# For each of these, the function that holds it and what takes that function's place.
MENDS: dict[Safeguard, tuple[str, Callable[..., object]]] = {
    "undecided-cases": ("seatrial.suites.select._why_undecided", lambda *_: ""),
    "worst-tag": ("seatrial.steps.digests._worst_first", lambda each: each.tag),
    "covered-tags": ("seatrial.steps.digests._is_alias", lambda *_: True),
    "waived-verdict": (
        "seatrial.steps.standing.DigestRecord._covers",
        lambda self, waiver, verdict, failure: verdict not in (None, "passed"),
    ),
}


def without_mend(safeguard: Safeguard | None) -> AbstractContextManager[object]:
    return patch(*MENDS[safeguard]) if safeguard in MENDS else nullcontext()


class _Overridden:
    def __init__(self, real: object, **methods: object) -> None:
        self._real = real
        self.__dict__.update(methods)

    def __getattr__(self, name: str) -> object:
        return getattr(self._real, name)


def write_after_create(gate: Gate) -> Gate:
    """A gate that creates a job first, and writes the attempt's row when the call has returned."""
    held: dict[str, Callable[[], None]] = {}

    def commit(*rows: Row, charges: Sequence[Charge] = ()) -> None:
        write = partial(gate.ledger.commit, *rows, charges=charges)
        first = rows[0]
        if isinstance(first, Attempt) and first.request is Request.IN_FLIGHT and not first.revision:
            held[first.job] = write
        else:
            write()

    def create(order: Order) -> None:
        write = held.pop(order.workload.name, lambda: None)
        try:
            gate.workloads.create(order)
        except (Refused, Unavailable):
            write()
            raise
        write()

    return replace(
        gate,
        ledger=cast(Any, _Overridden(gate.ledger, commit=commit)),
        workloads=cast(Any, _Overridden(gate.workloads, create=create)),
    )
