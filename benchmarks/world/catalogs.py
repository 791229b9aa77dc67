"""Catalogs for simulations, compiled from files as a user's would be."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.world.artifacts import JobOutputs
from benchmarks.world.world import REGIONS
from seatrial.config.catalog import Catalog
from seatrial.planning.project import load_project

REPOSITORY = "trainer"
PASSING = JobOutputs({"model/done": b""})
_AMPLE = 10**6


def catalog_of(
    shapes: Sequence[tuple[str, int]], keys: Mapping[str, object] | None = None, **settings: object
) -> Catalog:
    """A case for each instance type and count, with `keys`. Each passes on `PASSING`."""
    cases = [
        {
            "id": f"case-{number}",
            "source": "./source",
            "entry_point": "train.py",
            "instance_type": instance_type,
            "instance_count": count,
            "timeout": "20m",
            "expect": {"files": list(PASSING.files)},
            **(keys or {}),
        }
        for number, (instance_type, count) in enumerate(shapes)
    ]
    config: Mapping[str, object] = {
        "regions": REGIONS,
        "budget": _AMPLE,
        "daily_budget": _AMPLE,
        "repositories": {REPOSITORY: {"suites": ["./simulated.yaml"]}},
        **settings,
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source").mkdir()
        (folder / "source" / "train.py").touch()
        (folder / "simulated.yaml").write_text(json.dumps({"cases": cases}))
        (folder / "seatrial.yaml").write_text(json.dumps(config))
        return load_project(folder / "seatrial.yaml", sdk=True).catalog
