"""What an environment is made of, and where a built one is."""

import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Recipe:
    """The parts of an environment, installed in this order.

    Without `conda` packages the environment is a virtual environment on the running Python.
    """

    name: str
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    pip_no_deps: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    """Text files to write, by path within the environment."""
    commands: tuple[tuple[str, ...], ...] = ()
    """Run in the environment's folder, with its programs first on PATH."""
    mounted_at: str | None = None
    """The path that conda packages are told they live at, if the folder is used through a mount."""

    @property
    def folder_name(self) -> str:
        """Changes with the recipe, so that an edited recipe never meets an old build."""
        base = None if self.conda else (sys.base_prefix, sys.version)
        parts = json.dumps([asdict(self), platform.machine(), base], sort_keys=True)
        return f"{self.name}-{hashlib.sha256(parts.encode()).hexdigest()[:10]}"


@dataclass(frozen=True)
class Environment:
    prefix: Path

    @property
    def bin(self) -> Path:
        return self.prefix / "bin"

    @property
    def python(self) -> Path:
        return self.bin / "python"
