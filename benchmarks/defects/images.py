"""The gallery's images, built from the reference image."""

import hashlib
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from seatrial.offline.hosts.engine import Engine

_TORCH = "/opt/conda/lib/python3.11/site-packages/torch"


@dataclass(frozen=True)
class Specimen:
    """One table of gallery.toml, which explains the fields."""

    name: str
    defect: str = ""
    points_at: str = ""
    steps: str = ""
    torch: str = ""
    tag: str = "2.9.1-cpu-py311"

    def build(self, engine: Engine, reference: str) -> str:
        """Returns the name of the local image."""
        if not self.steps and not self.torch:
            return reference
        files = self._context(reference)
        name = f"seatrial-{self.name}:{hashlib.sha256(repr(files).encode()).hexdigest()[:10]}"
        if engine.find(name) is None:
            with tempfile.TemporaryDirectory() as folder:
                for file, text in files.items():
                    Path(folder, file).write_text(text)
                engine.build(name, Path(folder, "Containerfile"), {})
        return name

    def _context(self, reference: str) -> dict[str, str]:
        containerfile = f"FROM {reference}\n{self.steps}\n"
        if not self.torch:
            return {"Containerfile": containerfile}
        containerfile += (
            f"COPY fault.py {_TORCH}/\n"
            f"RUN echo 'import torch.fault' >> {_TORCH}/__init__.py "
            f"&& python -m compileall -q {_TORCH}/__init__.py\n"
        )
        return {"Containerfile": containerfile, "fault.py": f"import torch\n{self.torch}\n"}


HEALTHY = Specimen("reference")
DEFECTS = {
    name: Specimen(name, **table)
    for name, table in tomllib.loads(Path(__file__).with_name("gallery.toml").read_text()).items()
}
