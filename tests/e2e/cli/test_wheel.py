"""Seatrial as a user gets it: a wheel, installed far from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from uv import find_uv_bin

from tests.unit.cli.builders import ROOT, Outcome

pytestmark = pytest.mark.heavy


def install_wheel(folder):
    """Returns the command. It builds a copy, as setuptools leaves files where it builds."""
    source, venv = folder / "source", folder / "venv"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for name in project["tool"]["setuptools"]["package-dir"].values():
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)

    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], cwd=folder, check=True)

    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, source)
    shutil.rmtree(source)
    shutil.copy(ROOT / "requirements.txt", folder / "pins.txt")
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", "pins.txt", *folder.glob("*.whl"))
    return venv / "bin" / "seatrial"


def test_the_installed_wheel_runs_the_demo_and_writes_a_project(tmp_path):
    program, elsewhere = install_wheel(tmp_path), tmp_path / "some folder"
    elsewhere.mkdir()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def seatrial(*arguments):
        options = {"cwd": elsewhere, "env": variables, "capture_output": True, "text": True}
        ended = subprocess.run([program, *arguments], timeout=1800, **options)
        assert ended.returncode == 0, ended.stderr
        return Outcome(ended.returncode, ended.stdout, ended.stderr)

    demo = seatrial("demo", "--json", "--html", "pages")
    neuron, gpu = demo.document()
    assert (neuron["verdict"], gpu["verdict"]) == ("passed", "passed")
    assert any(
        case["region"] != "us-west-2"
        and ("us-west-2", "capacity-error")
        in [(a["region"], a["outcome"]) for a in case["attempts"]]
        for case in neuron["cases"]
    )
    assert "The image itself was not run" in demo.err
    assert neuron["run_id"] in (elsewhere / "pages/pytorch-training-neuronx.html").read_text()

    seatrial("init")
    assert "ours/example" in seatrial("plan", "pytorch-training:2.9.0-gpu").out
