"""Other people's test files, and the options with which each is run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.offline.environments import Recipe
from seatrial.offline.environments.training import (
    CHAINER,
    HOROVOD,
    PYTORCH,
    TENSORFLOW,
    TORCH_XLA,
    XGBOOST,
)
from tests.e2e.pytest_plugin.builders import SDKS, beside

_ANSWERS = Path(__file__).with_name("answers.yaml")
# The library of AWS's XGBoost image is on no index, so it is built from a checkout.
XGBOOST_LIBRARY, XGBOOST_COMMIT = "sagemaker-xgboost-container", "cb8df91"
_ECR = "111122223333.dkr.ecr.us-west-2.amazonaws.com"
_HELPERS = ("retrying==1.4.2", "tenacity==9.1.2", "invoke==2.2.0", "gitpython==3.1.45")
_HELPERS += ("toml==0.10.2", "fabric==3.2.2", "pytest-rerunfailures==16.1")
_HELPERS += ("awslogs==0.15.0",)
_TOOLKIT_ON_GPUS = ("--docker-base-name=pytorch-training", "--tag=2.9.0-gpu", "--processor=gpu")
_TOOLKIT_ON_GPUS += ("--dockerfile-type=dlc.gpu",)
_KERAS_2 = ("tensorflow-cpu==2.15.1", "tensorflow-io==0.36.0", "numpy==1.23.5")
# The SDK of the files' own time, and what their helpers import.
_V2_OF_2023 = beside(
    "sdk-2.128",
    "sagemaker==2.128.0",
    "setuptools==80.9.0",
    "mock==5.2.0",
    "pyyaml==6.0.3",
    *_HELPERS,
)
_V2 = beside("sdk-2.257", "sagemaker==2.257.6", "setuptools==80.9.0", "stopit==1.1.2", *_HELPERS)
_V3 = beside("sdk-3", "sagemaker==3.27.0", "six==1.17.0", *_HELPERS)


@dataclass(frozen=True)
class PublicFile:
    name: str
    repository: str  # of the organization aws on GitHub
    commit: str
    path: str
    python: Recipe
    image: str
    stand_ins: tuple[Recipe, ...]
    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    packages: tuple[str, ...] = ()  # to add to its stand-in
    made_up_mnist: str | None = None  # the folder that gets it, within a copy of the checkout
    proof: str = ""  # what the output of each test that passes must hold, if tests hide failures

    @property
    def checkout(self) -> str:
        return f"{self.repository}-{self.commit}"


FILES = (
    PublicFile(
        "neuron",
        "deep-learning-containers",
        "b69f310",
        "test/sagemaker_tests/pytorch/training/integration/sagemaker/test_neuron.py",
        _V2_OF_2023,
        "pytorch-training-neuronx:1.13.1-neuronx",
        (TORCH_XLA,),
        (
            f"--seatrial-answers={_ANSWERS}",
            "--aws-id=111122223333",
            "--docker-base-name=pytorch-training-neuronx",
            "--tag=1.13.1-neuronx",
            "--framework-version=1.13.1",
            "--processor=neuronx",
            "--instance-type=ml.trn1.2xlarge",
        ),
        {"PYTHONPATH": ".:src"},
        # Its script downloads nothing if the data is there.
        made_up_mnist="test/sagemaker_tests/pytorch/training/resources/neuron/mlp/MNIST_DATA_train/0",
        proof=r"Final loss is -?\d|\bPASS\b",
    ),
    # Each of its three tests is of another image.
    *(
        PublicFile(
            f"pipeline-{stand_in.name}",
            "sagemaker-python-sdk",
            "483665a",
            "tests/integ/sagemaker/workflow/test_training_steps.py",
            _V2_OF_2023,
            f"{repository}:{tag}",
            (stand_in,),
            (f"--seatrial-replace={repository}", f"-k={test}"),
            packages=_KERAS_2 if stand_in is TENSORFLOW else (),
            made_up_mnist="tests/data/pytorch_mnist/training" if stand_in is PYTORCH else None,
        )
        for test, repository, tag, stand_in in (
            ("debugger", "pytorch-training", "2.9.0-cpu", PYTORCH),
            ("as_join", "sagemaker-xgboost", "3.0-5", XGBOOST),
            ("tensorflow", "tensorflow-training", "2.15.1-cpu", TENSORFLOW),
        )
    ),
    PublicFile(
        "horovod",
        "sagemaker-pytorch-training-toolkit",
        "5eaa126",
        "test/integration/sagemaker/test_horovod.py",
        SDKS["v1"],
        "pytorch-training:2.9.0-gpu",
        (HOROVOD,),
        _TOOLKIT_ON_GPUS,
    ),
    PublicFile(
        "chainer",
        "sagemaker-chainer-container",
        "9691299",
        "test/integration/local/test_failure_scenarios.py",
        SDKS["v1"],
        "chainer:5.0.0-cpu-py3",
        (CHAINER,),
    ),
    PublicFile(
        "xgboost",
        "sagemaker-python-sdk",
        "v2.257.6",
        "tests/integ/test_xgboost.py",
        _V2,
        "sagemaker-xgboost:3.0-5",
        (XGBOOST,),
        ("--seatrial-replace=sagemaker-xgboost",),
        packages=(XGBOOST_LIBRARY,),
    ),
    PublicFile(
        "mnist",
        "deep-learning-containers",
        "e0ecede",
        "test/pytorch/integration/sagemaker/test_sm_training_cpu.py",
        _V3,
        "pytorch-training:2.9.0-cpu",
        (PYTORCH,),
        ("--seatrial-data=s3://dlc-cicd-models/pytorch/sagemaker-test-data/=mnist",),
        {"TEST_IMAGE_URI": f"{_ECR}/pytorch-training:2.9.0-cpu", "PYTHONPATH": "test"},
        made_up_mnist="mnist",
    ),
    # These five were drawn at random, one from each repository's files that start a job.
    PublicFile(
        "hugging-face",
        "sagemaker-python-sdk",
        "v2.257.6",
        "tests/integ/test_huggingface.py",
        _V2,
        "huggingface-pytorch-training:2.9.0-gpu",
        (PYTORCH,),
        ("--seatrial-replace=huggingface-pytorch-training",),
    ),
    PublicFile(
        "data-parallel",
        "sagemaker-pytorch-training-toolkit",
        "5eaa126",
        "test/integration/sagemaker/test_smdataparallel.py",
        SDKS["v1"],
        "pytorch-training:2.9.0-gpu",
        (PYTORCH,),
        _TOOLKIT_ON_GPUS,
    ),
    PublicFile(
        "tuning",
        "sagemaker-tensorflow-training-toolkit",
        "18813ea",
        "test/integration/sagemaker/test_tuning_model_dir.py",
        _V2,
        "tensorflow-training:2.19.1-cpu",
        (),
        ("--docker-base-name=tensorflow-training", "--tag=2.19.1-cpu"),
    ),
    PublicFile(
        "local-ranks",
        "deep-learning-containers",
        "b69f310",
        "test/sagemaker_tests/pytorch/training/integration/local/test_distributed_training.py",
        _V2_OF_2023,
        "pytorch-training:2.9.0-cpu",
        (PYTORCH,),
        (
            f"--seatrial-answers={_ANSWERS}",
            "--docker-base-name=pytorch-training",
            "--tag=2.9.0-cpu",
            "--framework-version=2.9.0",
        ),
        {"PYTHONPATH": ".:src"},
        packages=("packaging==25.0", "opencv-python-headless==4.13.0.92"),
        made_up_mnist="test/sagemaker_tests/pytorch/training/resources/mnist/data/training",
    ),
    PublicFile(
        "experiments",
        "deep-learning-containers",
        "e0ecede",
        "test/tensorflow/integration/sagemaker/test_experiments_cpu.py",
        _V3,
        "tensorflow-training:2.19.1-cpu",
        (),
        (f"--image-uri={_ECR}/tensorflow-training:2.19.1-cpu",),
        {"PYTHONPATH": "test"},
    ),
)
