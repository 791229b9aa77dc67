"""Imports run one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MIDDLE = {"suites", "placement", "evidence", "aws", "report"}
MAY_IMPORT = {
    "seatrial/model": {"model"},
    **{f"seatrial/{layer}": {"model", layer} for layer in MIDDLE},
    "seatrial/steps": {"model", "steps", "suites", "placement", "evidence"},
    "lambda": {"model", "steps", "aws", "handlers"},
    "stacks": {"model", "suites"},
    "training_scripts": set(),
}


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", sorted(MAY_IMPORT))
def test_a_layer_imports_only_those_below_it(folder):
    layers = {name.split(".")[1] for name in imports_of(folder) if name.startswith("seatrial.")}
    assert layers <= MAY_IMPORT[folder]


@pytest.mark.parametrize("layer", ["model", "placement", "evidence", "steps", "report"])
def test_the_core_knows_nothing_of_boto3(layer):
    assert not [name for name in imports_of(f"seatrial/{layer}") if name.startswith("boto")]
