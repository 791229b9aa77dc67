"""How each launcher is asked for: by the toolkit's hyperparameters, or by the SDK's drivers."""

import json
import logging

from pydantic import JsonValue

from seatrial.domain.case import Case, Launcher
from seatrial.domain.instances import devices
from seatrial.domain.job import JobRequest

CODE_CHANNEL = "code"
DRIVERS_CHANNEL = "sm_drivers"
STAND_IN = "SEATRIAL_STAND_IN"
STAND_IN_PACKAGES = "SEATRIAL_STAND_IN_PACKAGES"

SOURCE_ARCHIVE = f"/opt/ml/input/data/{CODE_CHANNEL}/sourcedir.tar.gz"
_TRAIN_SCRIPT = f"/opt/ml/input/data/{DRIVERS_CHANNEL}/sm_train.sh"
_PROCESSES = "sagemaker_mpi_num_of_processes_per_host"


def container(case: Case) -> dict[str, list[str]]:
    """The fields of AlgorithmSpecification that replace the image's own entry point."""
    if case.launcher != "model_trainer":
        return {}
    return {
        "ContainerEntrypoint": ["/bin/bash"],
        "ContainerArguments": ["-c", f"chmod +x {_TRAIN_SCRIPT} && {_TRAIN_SCRIPT}"],
    }


def stand_in_variables(case: Case) -> dict[str, str]:
    """What tells the offline hosts which environment to use. AWS gets none of it."""
    variables = {STAND_IN: case.stand_in, STAND_IN_PACKAGES: " ".join(case.stand_in_packages)}
    return {name: value for name, value in variables.items() if value and case.cpu_stands_in}


def hyperparameters(request: JobRequest) -> dict[str, str]:
    case = request.case
    values = case.hyperparameters
    if case.launcher not in ("image", "model_trainer"):
        # A case drops one of the launcher's keys by setting it to null.
        merged = _script_mode(request) | _runner(case) | values
        values = {
            name: value
            for name, value in merged.items()
            if value is not None or not name.startswith("sagemaker_")
        }
    return {name: _encoded(value, case.launcher) for name, value in values.items()}


def _encoded(value: JsonValue, launcher: Launcher) -> str:
    if isinstance(value, str) and launcher == "image":
        return value
    if isinstance(value, str) and launcher == "model_trainer":
        try:
            json.loads(value)
        except ValueError:
            return value  # only text that looks like JSON needs quotes to stay text
    return json.dumps(value)


def _script_mode(request: JobRequest) -> dict[str, JsonValue]:
    return {
        "sagemaker_program": request.case.entry_point,
        "sagemaker_submit_directory": SOURCE_ARCHIVE,
        "sagemaker_container_log_level": logging.INFO,
        "sagemaker_job_name": request.workload.name,
        "sagemaker_region": request.resources.region,
    }


def _runner(case: Case) -> dict[str, JsonValue]:
    if case.launcher == "process":
        return {}
    # Where the default fits, the toolkit counts the devices itself: that is part of the test.
    counted = devices(case.instance_type, case.cpu_stands_in) or 1
    by_default = case.processes_per_host == counted and not case.instance_groups
    typed: dict[str, JsonValue] = {
        "sagemaker_instance_type": case.instance_type,
        _PROCESSES: None if by_default else case.processes_per_host,
    }
    keys: dict[Launcher, dict[str, JsonValue]] = {
        "mpi": {
            "sagemaker_mpi_enabled": True,
            _PROCESSES: case.processes_per_host,
            "sagemaker_mpi_custom_mpi_options": "",
        },
        "torch_distributed": {"sagemaker_torch_distributed_enabled": True, **typed},
        "pytorch_ddp": {"sagemaker_pytorch_ddp_enabled": True, **typed},
        "smdataparallel": {
            "sagemaker_distributed_dataparallel_enabled": True,
            "sagemaker_distributed_dataparallel_custom_mpi_options": "",
            **typed,
        },
        "pytorch_xla": {"sagemaker_pytorch_xla_multi_worker_enabled": True},
        "chainer": {
            "sagemaker_use_mpi": True,
            "sagemaker_process_slots_per_host": case.processes_per_host,
            "sagemaker_num_processes": case.world_size,
        },
    }
    groups: JsonValue = [group.name for group in case.instance_groups] or None
    return keys[case.launcher] | {"sagemaker_distribution_instance_groups": groups}
