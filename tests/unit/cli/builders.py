"""Projects and outcomes for the tests of commands."""

import json
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

import jsonschema

ROOT = Path(__file__).parents[3]
CONFIG = """\
name: {name}
regions: [us-west-2, us-east-1]
replication: {replication}
repositories:
  {repository}:
    - tags: ["pr-*", "*-gpu", "*-neuronx", "mystery"]
      suites: [./ours.yaml]
      create: {create}
      promote: "{{accelerator}}-stable"
"""
SUITE = """\
x-case: &case {source: ./script, entry_point: train.py, when: {accelerator: gpu}}
cases:
  - {<<: *case, id: two-hosts, instance_type: ml.g5.12xlarge, instance_count: 2, timeout: 50m,
     expect: {files: [model/done]}}
  - {<<: *case, id: trusting, instance_type: ml.g5.2xlarge, timeout: 50m}
  - {<<: *case, id: trainium, instance_type: ml.trn1.2xlarge, when: {accelerator: neuron},
     expect: {files: [model/done]}}
"""


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def document(self, schema="result"):
        """Standard output, which must be one JSON document that the published schema accepts."""
        parsed = json.loads(self.out)
        published = json.loads((ROOT / "seatrial" / "schemas" / f"{schema}.json").read_text())
        for each in parsed if isinstance(parsed, list) else [parsed]:
            jsonschema.validate(each, published)
        return parsed

    def refusal(self):
        """The message of a command that gave up properly."""
        assert (self.code, self.out) == (2, ""), self
        assert "Traceback" not in self.err
        return self.err


def write_project(folder, name="gate", repository="trainer", create="false", replication="managed"):
    (folder / "script").mkdir(exist_ok=True)
    (folder / "script" / "train.py").write_text("print('trained')\n")
    (folder / "ours.yaml").write_text(SUITE)
    values = {"repository": repository, "create": create, "replication": replication}
    (folder / "seatrial.yaml").write_text(CONFIG.format(name=name, **values))
    return folder / "seatrial.yaml"


def fresh(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


@contextmanager
def in_the_background(*arguments):
    """A command in a process of its own, which is ended if the test leaves it or waits too long."""
    command = [Path(sys.executable).with_name("seatrial"), *map(str, arguments)]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        watchdog = threading.Timer(900, process.terminate)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.terminate()
