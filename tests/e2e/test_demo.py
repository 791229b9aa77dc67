"""The demo, run as a user runs it, by somebody whose own AWS settings must not be used."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.e2e.waiting import eventually

pytestmark = pytest.mark.emulator

DEMO = [Path(sys.executable).with_name("seatrial"), "demo", "--json"]
THEIR_SETTINGS = {"AWS_PROFILE": "production", "AWS_SESSION_TOKEN": "theirs"}


@pytest.fixture
def variables(tmp_path):
    """Whatever the demo starts inherits a TMPDIR under this test's folder, and is known by it."""
    return os.environ | THEIR_SETTINGS | {"TMPDIR": str(tmp_path)}


def processes(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            marks = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
            if str(folder).encode() in marks:
                found.append(process.name)
    return found


def assert_nothing_is_left(folder):
    eventually(lambda: not processes(folder))
    assert not list(folder.glob("seatrial-*"))


def test_neuron_cases_fail_over_and_everything_passes(tmp_path, variables):
    done = subprocess.run(
        DEMO, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    neuron, gpu = results = json.loads(done.stdout)
    assert [result["image"]["accelerator"] for result in results] == ["neuron", "gpu"]
    assert {(result["verdict"], result["ran_on"]) for result in results} == {("passed", "sandbox")}
    assert [case["id"] for case in gpu["cases"]] == [
        "health/packages",
        "torch/ddp-training",
        "mpi/ranks",
    ]
    assert "examined the stand-in" in " ".join(gpu["cases"][0]["notes"])
    for case in neuron["cases"]:
        attempts = [(attempt["region"], attempt["outcome"]) for attempt in case["attempts"]]
        assert attempts[0] == ("us-west-2", "capacity-error")
        assert ("us-east-1", "completed") in attempts
    assert len(neuron["cases"]) == 2
    assert "a CPU stands in" in done.stderr
    assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_it_mid_job_leaves_nothing(ending, tmp_path, variables):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(DEMO, env=variables, start_new_session=True, **quiet) as demo:
        try:
            eventually(lambda: demo.poll() is not None or list(tmp_path.glob("*/jobs/*/*")))
            assert len(processes(tmp_path)) > 3
        finally:
            os.killpg(demo.pid, ending)  # As a terminal does: the whole foreground group.
        assert "Traceback" not in demo.communicate()[1]
    assert demo.returncode in (128 + ending, -ending)
    assert_nothing_is_left(tmp_path)
