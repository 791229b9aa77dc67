"""Ways in which SageMaker has refused or ended a job, as a scenario gives them."""

import json

from seatrial.offline.sagemaker.scenario import load_scenario

_QUOTA = (
    "The account-level service limit '{}' is {} Instances, with current utilization of {} "
    "Instances and a request delta of {} Instances. Please contact AWS support."
)
_TYPE_QUOTA = "ml.g5.2xlarge for training job usage"
_UPLOAD = "ClientError: Artifact upload failed:"
_INTERNAL = "InternalServerError: We encountered an internal error. Please try again."


def _refused(code, message):
    return {"refused": code, "message": message}


def _over_quota(*figures):
    return _refused("ResourceLimitExceeded", _QUOTA.format(*figures))


def _failed(reason, during="training"):
    return {"failed": reason, "during": during}


# Each with its verdict or, where the case goes on to pass, with its first attempt's outcome.
ENDINGS = {
    "no-capacity": (
        _failed("CapacityError: Unable to provision requested ML compute capacity.", "pending"),
        "capacity-error",
    ),
    "not-offered": (
        _refused(
            "ResourceLimitExceeded",
            "The requested resource training-job/ml.g5.2xlarge is not available in this region",
        ),
        "not-offered",
    ),
    "unsupported-type": (
        _refused("ValidationException", "Unsupported instance type ml.g5.2xlarge"),
        "not-offered",
    ),
    "no-quota": (_over_quota(_TYPE_QUOTA, 0, 0, 1), "quota-too-small"),
    "busy-quota": (_over_quota(_TYPE_QUOTA, 2, 3, 1), "quota-busy"),
    "shared-quota": (
        _over_quota("Number of instances across all processing jobs", 4, 0, 11),
        "quota-too-small",
    ),
    "throttled": (_refused("ThrottlingException", "Rate exceeded"), "completed"),
    "outage": (_refused("ServiceUnavailable", "Try again"), "completed"),
    "debugger-closed": (
        _refused("ValidationException", "SageMaker Debugger is in maintenance mode"),
        "rejected",
    ),
    "denied": (
        _refused("AccessDeniedException", "not authorized to perform: sagemaker:CreateTrainingJob"),
        "rejected",
    ),
    "no-role": (
        _failed("ClientError: SageMaker was unable to assume the role 'Example'", "pending"),
        "rejected",
    ),
    "no-pull": (_failed("ClientError: Cannot pull algorithm container.", "starting"), "pull-error"),
    "full-at-download": (
        _failed("ClientError: Data download failed:Insufficient disk space", "starting"),
        "rejected",
    ),
    "no-listing": (
        _failed("ClientError: Failed to download data. ListObjectsV2 failed", "starting"),
        "rejected",
    ),
    "internal-early": (_failed(_INTERNAL, "starting"), "internal-error"),
    "internal-late": (_failed(_INTERNAL), "host-fault"),
    "ecc": (
        _failed(
            "AlgorithmError: ExecuteUserScriptError:\nExitCode 1\nErrorMessage "
            '"RuntimeError: CUDA error: uncorrectable ECC error encountered"\n'
            'Command "/opt/conda/bin/python train.py", exit code: 1'
        ),
        "host-fault",
    ),
    "full-at-upload": (_failed(f"{_UPLOAD}Insufficient disk space"), "inconclusive"),
    "no-route": (
        _failed(f"{_UPLOAD}Please ensure that the subnet's route table has a route to S3"),
        "inconclusive",
    ),
    "overran": ({"stopped": "MaxRuntimeExceeded"}, "failed"),
    "no-command": (
        _failed(
            f"{_UPLOAD}API error (400): OCI runtime create failed: container_linux.go:380: "
            "starting container process caused: "
            'exec: "train": executable file not found in $PATH: unknown'
        ),
        "failed",
    ),
    "memory": (_failed("ClientError: Please use an instance type with more memory"), "failed"),
    "memory-at-upload": (
        _failed(f"{_UPLOAD}ClientError: Out of Memory. Please use a larger instance"),
        "failed",
    ),
    "segfault": (_failed("AlgorithmError: Exit Code: 139"), "failed"),
    "not-found": (_failed("AlgorithmError: Exit Code: 127"), "failed"),
    "silent-exit": (_failed("AlgorithmError: , exit code: 1"), "failed"),
}


def scenario_of(folder, answers_by_region):
    path = folder / "scenario.yaml"
    path.write_text(json.dumps({region: {"*": each} for region, each in answers_by_region.items()}))
    return load_scenario(path)


def assert_right(case, answer, right):
    if right in ("failed", "inconclusive"):
        assert case.verdict == right
        assert answer.get("failed", "timeout") in case.reason
    else:
        assert (case.verdict, case.attempts[0].outcome) == ("passed", right)
