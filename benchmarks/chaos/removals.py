"""Takes a safeguard away, to show that the fault runs notice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, cast

from seatrial.model.attempt import Attempt, Request
from seatrial.model.errors import Refused, Unavailable
from seatrial.model.job import Order
from seatrial.model.ports import Gate
from seatrial.model.rows import Charge, Row

Safeguard = Literal["write-ahead", "reaper"]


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
