"""What pytest asks of the offline process."""

from pathlib import Path

from seatrial.domain.image import ImageRef
from seatrial.domain.value import Value

GATE_VARIABLE = "SEATRIAL_PYTEST_GATE"
"""Names the offline gate. A pytest that inherits it, as xdist's workers do, uses that gate."""


class OfflineSettings(Value):
    image: ImageRef | None = None  # None: the emulator alone, with no gate
    config: Path | None = None
    scenario: Path | None = None
    container: str | None = None
