"""The errors that `add_gate` raises, at their public import path."""

from seatrial.domain.errors import SeatrialError, UsageError

__all__ = ["SeatrialError", "UsageError"]
