"""Jobs for the tests of both kinds of hosts."""

import json
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path

from seatrial.offline.hosts import Channel, HostJob, JobResult

DEADLINE = 300

MPI_SUM = """
import json, os, socket, time
from mpi4py import MPI
rank = MPI.COMM_WORLD.rank
total = MPI.COMM_WORLD.allreduce(rank + 1)
seen = {"sum": total, "host": socket.gethostname(), "ours": os.environ["OURS"]}
json.dump(seen, open(f"/opt/ml/model/{rank}.json", "w"))
time.sleep(1.5)
"""

TORCH_SUM = """
import json, socket, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
seen = {"sum": int(total), "host": socket.gethostname()}
json.dump(seen, open(f"/opt/ml/model/{dist.get_rank()}.json", "w"))
dist.destroy_process_group()
"""


def shell_job(script, **fields):
    defaults = {"name": "job", "instance_type": "ml.c5.xlarge", "instance_count": 2}
    return HostJob(entry_point=("sh", "-c"), arguments=(script,), **defaults | fields)


def toolkit_job(folder, script, flags=(), **fields):
    code = folder / "code"
    code.mkdir()
    (code / "train.py").write_text(script)
    settings = {"program": "train.py", "submit_directory": "/opt/ml/input/data/code", **dict(flags)}
    defaults = {"name": "job", "instance_type": "ml.c5.xlarge", "instance_count": 2}
    return HostJob(
        hyperparameters={f"sagemaker_{key}": json.dumps(value) for key, value in settings.items()},
        channels={"code": Channel(code)},
        **defaults | fields,
    )


@dataclass
class Ran:
    result: JobResult
    logs: list[tuple[str, str]]

    def lines(self, host):
        return [line for source, line in self.logs if source == host]

    @property
    def model(self):
        return files_in(self.result.model)


def files_in(archive):
    with tarfile.open(archive) as tar:
        return {each.name: tar.extractfile(each).read().decode() for each in tar if each.isfile()}


def start(hosts, job, folder):
    logs = []
    hosts.prepare(job)
    return hosts.start(job, folder / "job", lambda *entry: logs.append(entry)), logs


def run(hosts, job, folder):
    running, logs = start(hosts, job, folder)
    try:
        result = running.wait(DEADLINE)
    finally:
        running.stop(0)
    assert result, logs
    return Ran(result, logs)


def eventually(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_with(word):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if word.encode() in path.read_bytes():
                found.append(path.parent.name)
        except OSError:
            continue
    return found


def fake_program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
