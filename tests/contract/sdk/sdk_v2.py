"""Runs under SDK v2: prints the request that its estimators make for each job on standard input."""

import json
import socket
import sys
from unittest import mock


def refuse(*address, **_):
    raise KeyboardInterrupt(f"the SDK tried to reach {address}")  # which it cannot catch


socket.socket.connect = socket.getaddrinfo = refuse

import sagemaker  # noqa: E402
from sagemaker.chainer import Chainer  # noqa: E402
from sagemaker.estimator import Estimator  # noqa: E402
from sagemaker.inputs import TrainingInput  # noqa: E402
from sagemaker.pytorch import PyTorch, TrainingCompilerConfig  # noqa: E402

ESTIMATORS = {"PyTorch": PyTorch, "Chainer": Chainer, "Estimator": Estimator}


def request(estimator, **arguments):
    client = mock.MagicMock()
    session = sagemaker.Session(
        boto_session=mock.MagicMock(region_name="us-west-2"),
        sagemaker_client=client,
        default_bucket="unused",
        sagemaker_config={
            "SchemaVersion": "1.0",
            "SageMaker": {"PythonSDK": {"Modules": {"TelemetryOptOut": True}}},
        },
    )
    if "pytorchxla" in arguments.get("distribution", ()):
        # The SDK offers this runner only with its Training Compiler, on an image of its choice.
        arguments.update(image_uri=None, framework_version="1.13.1", py_version="py39")
        arguments.update(compiler_config=TrainingCompilerConfig())
    training = TrainingInput(
        "s3://data/train",
        distribution="ShardedByS3Key",
        content_type="text/csv",
        input_mode="FastFile",
    )
    ESTIMATORS[estimator](
        sagemaker_session=session,
        instance_count=2,
        instance_type="ml.p4d.24xlarge",
        max_run=1200,
        volume_size=50,
        checkpoint_local_path="/opt/ml/checkpoints",
        hyperparameters={"epochs": 2, "rate": 0.1, "name": "a", "fast": True},
        environment={"OMP_NUM_THREADS": "1"},
        tags=[{"Key": "seatrial:run", "Value": "4f1c"}],
        **arguments,
    ).fit({"training": training}, wait=False, job_name="gate--job")
    return client.create_training_job.call_args.kwargs


requests = {name: request(**job) for name, job in json.load(sys.stdin).items()}
print(json.dumps(requests))
