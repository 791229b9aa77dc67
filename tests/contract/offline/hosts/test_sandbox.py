import json
import os
import shutil
import subprocess
import sys

import pytest

from seatrial.offline.hosts import HostsError, choice
from seatrial.offline.hosts.sandbox import SandboxHosts
from tests.contract.offline.hosts.builders import (
    MPI_SUM,
    TORCH_SUM,
    fake_program,
    run,
    shell_job,
    toolkit_job,
)


def ranks(ran):
    return [json.loads(text) for _, text in sorted(ran.model.items())]


@pytest.mark.emulator
def test_the_real_toolkit_runs_mpi_across_two_hosts(sandbox, tmp_path):
    flags = {"mpi_enabled": True, "mpi_num_of_processes_per_host": 2}
    job = toolkit_job(tmp_path, MPI_SUM, flags, environment={"OURS": "on every rank"})

    ran = run(sandbox, job, tmp_path)

    assert ranks(ran) == [
        {"sum": 10, "host": host, "ours": "on every rank"}
        for host in ("algo-1", "algo-1", "algo-2", "algo-2")
    ]


@pytest.mark.emulator
def test_the_real_toolkit_runs_torchrun_across_two_hosts(sandbox, tmp_path):
    job = toolkit_job(tmp_path, TORCH_SUM, {"torch_distributed_enabled": True})

    ran = run(sandbox, job, tmp_path)

    assert ranks(ran) == [{"sum": 3, "host": "algo-1"}, {"sum": 3, "host": "algo-2"}]


@pytest.mark.emulator
@pytest.mark.parametrize(
    ("instance_type", "devices", "counted"),
    [("ml.g5.12xlarge", 2, "2 0"), ("ml.trn1.32xlarge", 2, "0 2"), ("ml.c5.xlarge", 0, "0 0")],
)
def test_the_toolkit_counts_the_stand_in_devices(
    sandbox, tmp_path, instance_type, devices, counted
):
    count = "from sagemaker_training.environment import *; print(num_gpus(), num_neurons(''))"
    job = shell_job(
        f'python -c "{count}"',
        instance_type=instance_type,
        instance_count=1,
        devices_per_host=devices,
    )

    assert run(sandbox, job, tmp_path).lines("algo-1")[-1] == counted


@pytest.mark.emulator
def test_added_packages_replace_the_stand_ins_but_not_the_standard_library(sandbox, tmp_path):
    said = "import six, typing; print(six.__version__, typing.__file__)"
    packages = ("six==1.16.0", "typing==3.7.4.3")
    job = shell_job(f'python -c "{said}"', instance_count=1, packages=packages)

    lines = run(sandbox, job, tmp_path).lines("algo-1")

    assert lines == ["1.16.0 /opt/conda/lib/python3.11/typing.py"]


@pytest.mark.emulator
def test_a_job_sees_no_files_of_the_user_and_cannot_alter_its_environment(sandbox, tmp_path):
    script = f"test -e {__file__} && echo seen; touch /opt/conda/x 2> /dev/null || echo read-only"

    ran = run(sandbox, shell_job(script, instance_count=1), tmp_path)

    assert ran.lines("algo-1") == ["read-only"]


@pytest.mark.emulator
def test_no_privilege_is_needed(sandbox, tmp_path, request):
    sandbox.prepare(shell_job(""))
    code = (
        "import os, pathlib, sys; "
        "from tests.contract.offline.hosts.builders import run, shell_job; "
        "from seatrial.offline.hosts.choice import default_hosts; "
        "ran = run(default_hosts(), shell_job('getent hosts algo-1'), pathlib.Path(sys.argv[1])); "
        "print(os.geteuid(), *ran.lines('algo-2')[0].split())"
    )
    ordinary = ["unshare", "--map-user=1234", "--map-group=1234"]  # with no capabilities

    output = subprocess.check_output(
        [*ordinary, sys.executable, "-c", code, tmp_path], cwd=request.config.rootpath, text=True
    )

    assert output.split() == ["1234", "10.77.0.2", "algo-1"]


@pytest.fixture
def no_namespaces(tmp_path, monkeypatch):
    fake_program(tmp_path, "unshare", "echo 'unshare: Operation not permitted' >&2; exit 1")
    for program in ("nsenter", "ip"):
        fake_program(tmp_path, program, "")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("SEATRIAL_CONTAINER_ENGINE", raising=False)


def test_forbidden_namespaces_get_the_cause_and_the_remedies(no_namespaces):
    with pytest.raises(HostsError, match=r"(?s)Operation not permitted.*sysctl.*--container"):
        SandboxHosts().check()


def test_the_demo_names_both_causes_when_it_has_no_hosts(no_namespaces):
    with pytest.raises(HostsError, match=r"(?s)Operation not permitted.*no container engine"):
        choice.demo_hosts()


def test_a_missing_program_is_named_with_its_package(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program, path: program != "ip")

    with pytest.raises(HostsError, match="`ip`: install iproute2"):
        SandboxHosts().check()


@pytest.mark.emulator
def test_a_network_that_cannot_be_made_is_not_the_jobs_failure(sandbox, tmp_path, monkeypatch):
    sandbox.prepare(shell_job(""))
    fake_program(tmp_path, "ip", "echo 'Unknown device type.'; exit 2")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    with pytest.raises(HostsError, match="Unknown device type"):
        run(sandbox, shell_job("true"), tmp_path)
