"""The reference training image, which ships with Seatrial and is built on first need."""

import hashlib
from importlib.resources import files
from pathlib import Path

from rich.console import Console

from seatrial.offline.hosts.engine import Engine

FOLDER = Path(str(files("seatrial.images"))) / "reference"


def ensure_reference(engine: Engine, base: str | None = None) -> str:
    """The image's name, which changes with its files and its base."""
    sources = [path.read_bytes() for path in sorted(FOLDER.iterdir()) if path.is_file()]
    name = f"seatrial-reference:{hashlib.sha256(repr((sources, base)).encode()).hexdigest()[:10]}"
    if engine.find(name) is None:
        Console(stderr=True, highlight=False).print(f"Building {name} (first use only)")
        engine.build(name, FOLDER / "Containerfile", {"BASE": base} if base else {})
    return name
