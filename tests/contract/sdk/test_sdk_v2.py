"""Our requests against SDK v2's estimators. docs/reference/suites.md lists what differs."""

import json
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from seatrial.aws.job_request import job_arguments
from seatrial.offline.environments import Recipe, ensure
from tests.contract.sdk.comparison import IMAGE, JOB, OUTPUT, S3_URI, differences
from tests.unit.planning.builders import SITE, request_of

pytestmark = pytest.mark.heavy

SDK_V2 = Recipe("sagemaker-v2", pip=("sagemaker==2.257.7", "six==1.17.0"))
ESTIMATORS = {
    "process": {},
    "torch_distributed": {"distribution": {"torch_distributed": {"enabled": True}}},
    "mpi": {"distribution": {"mpi": {"enabled": True, "processes_per_host": 8}}},
    "pytorch_ddp": {"distribution": {"pytorchddp": {"enabled": True}}},
    "smdataparallel": {"distribution": {"smdistributed": {"dataparallel": {"enabled": True}}}},
    "pytorch_xla": {"distribution": {"pytorchxla": {"enabled": True}}},
    "chainer": {
        "estimator": "Chainer",
        "use_mpi": True,
        "num_processes": 16,
        "process_slots_per_host": 8,
    },
    "image": {"estimator": "Estimator"},
}
# Our value, then the SDK's.
DELIBERATE = {
    "pytorch_ddp": {
        "HyperParameters.sagemaker_pytorch_ddp_enabled": ("true", None),
        "HyperParameters.sagemaker_distributed_dataparallel_enabled": (None, "true"),
        "HyperParameters.sagemaker_distributed_dataparallel_custom_mpi_options": (None, '""'),
    },
    "pytorch_xla": {
        "AlgorithmSpecification.TrainingImage": (IMAGE, ANY),
        "AlgorithmSpecification.EnableSageMakerMetricsTimeSeries": (None, True),
        "HyperParameters.sagemaker_training_compiler_enabled": (None, "true"),
        "HyperParameters.sagemaker_training_compiler_debug_mode": (None, "false"),
    },
    "chainer": {
        "EnableNetworkIsolation": (False, None),
        "HyperParameters.sagemaker_submit_directory": (
            '"/opt/ml/input/data/code/sourcedir.tar.gz"',
            ANY,
        ),
        "InputDataConfig.code.ChannelName": ("code", None),
        "InputDataConfig.code.DataSource.S3DataSource.S3DataType": ("S3Prefix", None),
        "InputDataConfig.code.DataSource.S3DataSource.S3DataDistributionType": (ANY, None),
    },
    "image": {"HyperParameters.fast": ("true", "True")},
}


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    job_requests, jobs = {}, {}
    for launcher, own in ESTIMATORS.items():
        no_script = {"source": None, "entry_point": None} if launcher == "image" else {}
        job_request = request_of(
            tmp_path_factory.mktemp("v2"), launcher=launcher, **JOB, **no_script
        )
        case = job_request.case
        output = OUTPUT.replace("isolated", "networked") if launcher == "chainer" else OUTPUT
        jobs[launcher] = {
            "estimator": "PyTorch",
            "image_uri": IMAGE,
            "role": SITE.network_role if launcher == "chainer" else SITE.isolated_role,
            "enable_network_isolation": launcher != "chainer",
            "output_path": output,
            "checkpoint_s3_uri": f"{output}/gate--job/checkpoints",
            **own,
        }
        if case.source:
            archive = f"{SITE.package_uri(case.source)}sourcedir.tar.gz"
            jobs[launcher] |= {"entry_point": "train.py", "source_dir": archive}
        job_requests[launcher] = job_request
    ran = subprocess.run(
        [ensure(SDK_V2).python, "-I", Path(__file__).with_name("sdk_v2.py")],
        input=json.dumps(jobs),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, (ran.stderr + ran.stdout)[-3000:]
    theirs = json.loads(ran.stdout.splitlines()[-1])
    return {
        launcher: (job_request, theirs[launcher]) for launcher, job_request in job_requests.items()
    }


@pytest.mark.parametrize("launcher", ESTIMATORS)
def test_the_request_is_the_estimators(requests, launcher):
    job_request, theirs = requests[launcher]
    found = differences(job_arguments(job_request), theirs)
    assert found.pop("StoppingCondition.MaxPendingTimeInSeconds") == (1800, None)
    for path in [path for path in found if path.startswith(("ProfilerConfig", "DebugHookConfig"))]:
        assert found.pop(path)[0] is None
    if job_request.case.source:
        prefix = SITE.package_uri(job_request.case.source)
        archive = None if job_request.case.network else f"{prefix}sourcedir.tar.gz"
        assert found.pop(f"InputDataConfig.code.{S3_URI}") == (prefix, archive)
        assert found.pop("InputDataConfig.code.InputMode") == ("File", None)
    assert found == DELIBERATE.get(launcher, {})
