"""Runs under AWS's PyTorch toolkit: trains with each set of hyperparameters on standard input.

The toolkit chooses the runner, builds its command and starts it. The programs that it starts are
stand-ins that record their arguments, and nothing is done to set up ssh or a device.
"""

import json
import os
import sys
import tarfile
import time
from pathlib import Path

BASE = Path(os.environ["SAGEMAKER_BASE_DIR"])
RECORD = f"""#!/bin/sh
printf '%s\\0' "${{0##*/}}" "$SM_HPS" "$@" > '{BASE}/started'
"""
PROGRAMS = {"mpirun": RECORD, "torchrun": RECORD, "python": RECORD, "ompi_info": "#!/bin/sh\n"}
PROGRAMS["nvidia-smi"] = "#!/bin/sh\nprintf 'GPU %s\\n' 0 1 2 3\n"
GROUP = {"instance_group_name": "homogeneousCluster", "instance_type": "ml.g5.12xlarge"}
RESOURCES = {
    "current_host": "algo-1",
    "hosts": ["algo-1"],
    "current_instance_type": "ml.g5.12xlarge",
    "current_group_name": "homogeneousCluster",
    "instance_groups": [{**GROUP, "hosts": ["algo-1"]}],
    "network_interface_name": "lo",
}

for folder in ("bin", "model", "output/data", "input/config"):
    (BASE / folder).mkdir(parents=True)
for name, text in PROGRAMS.items():
    (BASE / "bin" / name).write_text(text)
    (BASE / "bin" / name).chmod(0o755)
(BASE / "input/config/resourceconfig.json").write_text(json.dumps(RESOURCES))
(BASE / "input/config/inputdataconfig.json").write_text("{}")
with tarfile.open(BASE / "sourcedir.tar.gz", "w:gz") as tar:
    tar.addfile(tarfile.TarInfo("train.py"))
os.environ.update(PATH=f"{BASE}/bin:/usr/bin:/bin", SM_STUDIO_LOCAL_MODE="true")

from sagemaker_pytorch_container import training  # noqa: E402
from sagemaker_training import environment, process, runner  # noqa: E402

time.sleep = lambda seconds: None
process.python_executable = lambda: "python"
choose = runner.get
chosen = []


def choose_without_setup(*arguments):
    chosen.append(choose(*arguments))
    chosen[-1]._setup = lambda: None
    return chosen[-1]


def train(hyperparameters):
    source = {"sagemaker_submit_directory": json.dumps(str(BASE / "sourcedir.tar.gz"))}
    (BASE / "input/config/hyperparameters.json").write_text(json.dumps(hyperparameters | source))
    (BASE / "started").unlink(missing_ok=True)
    training.train(environment.Environment())
    program, values, *arguments = (BASE / "started").read_text().split("\0")[:-1]
    return {
        "runner": type(chosen[-1]).__name__,
        "command": [program, *arguments],
        "values": json.loads(values),
    }


runner.get = choose_without_setup
trained = {name: train(job) for name, job in json.load(sys.stdin).items()}
print(json.dumps(trained))
