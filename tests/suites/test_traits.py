"""Traits come from the rule, the labels, the repository and tag, then other tags; never a guess."""

import pytest

from seatrial.model.config import Traits
from seatrial.model.image import ImageRecord
from seatrial.suites.traits import read_traits

DLC = "com.amazonaws.ml.engines.sagemaker.dlc"


def traits(name, *, tags=(), labels=None, **stated):
    repository, tag = name.split(":")
    record = ImageRecord(repository=repository, digest="", tags=tags, labels=labels or {})
    image = read_traits(record, tag, Traits(**stated))
    return f"{image.framework} {image.version} {image.accelerator}"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pytorch-training:1.5.1-gpu-py36-cu101-ubuntu16.04", "pytorch 1.5.1 gpu"),
        ("pytorch-training:2.3.0-gpu-py311-cu121-ubuntu20.04-sagemaker", "pytorch 2.3.0 gpu"),
        ("pytorch-training:2.8.0-cpu-py312", "pytorch 2.8.0 cpu"),
        ("pytorch:2.13.0-cu133-amzn2023-sagemaker", "pytorch 2.13.0 gpu"),
        ("pytorch-training-neuronx:2.9.0-neuronx-py312-sdk2.30.0", "pytorch 2.9.0 neuron"),
        ("tensorflow-training:2.21.0-gpu-py312-cu129-amzn2023", "tensorflow 2.21.0 gpu"),
        ("huggingface-pytorch-training:2.9.0-transformers5.3.0-gpu-py312", "pytorch 2.9.0 gpu"),
        ("sagemaker-xgboost:3.2-0-cpu-py3", "xgboost 3.2 cpu"),
        ("team/trainer:1.4.0-torch2.10-cuda12.8", "pytorch 2.10 gpu"),
        ("pytorch-training-neuronx:latest", "pytorch None neuron"),
        ("our-trainer:latest", "None None None"),
        ("our-trainer:1.4.0-gpu", "None None gpu"),
        ("pytorch-training:2026.01.15", "pytorch None None"),
        ("pytorch-training:pr-123", "pytorch None None"),
        ("pytorch-training:2.9.0-cpu-cu130", "pytorch 2.9.0 None"),
        ("pytorch-tensorflow:2.9.0-gpu", "None None gpu"),
        ("torchlight:gpus-cuddly", "None None None"),
    ],
)
def test_repository_and_tag(name, expected):
    assert traits(name) == expected


def test_each_trait_has_its_own_first_source():
    labels = {"seatrial.version": "2.8", "seatrial.accelerator": "CPU"}
    name = "pytorch-training:2.9.0-gpu"
    assert traits(name, labels=labels) == "pytorch 2.8 cpu"
    assert traits(name, labels=labels, accelerator="neuron") == "pytorch 2.8 neuron"
    assert traits(name, tags=("2.1.0-cpu",)) == "pytorch 2.9.0 gpu"


def test_labels_that_make_no_sense_are_passed_over():
    labels = {"seatrial.version": "new", "seatrial.accelerator": "tpu", "version": "22.04"}
    assert traits("pytorch:2.9.0-gpu", labels=labels) == "pytorch 2.9.0 gpu"


def test_an_image_built_on_a_deep_learning_container():
    labels = {f"{DLC}.framework.pytorch.2-9-0": "true", f"{DLC}.device.gpu.cu130": "true"}
    assert traits("our-trainer:latest", labels=labels) == "pytorch 2.9.0 gpu"


def test_a_teams_own_release_number_is_not_the_frameworks():
    assert traits("our-trainer:1.4.0", framework="PyTorch") == "pytorch None None"


def test_other_tags_count_only_if_they_agree():
    assert traits("pytorch:latest", tags=("2.9-gpu", "2.9.1-cu130")) == "pytorch 2.9.1 gpu"
    assert traits("pytorch:latest", tags=("2.8.0-gpu", "2.9.0-cpu")) == "pytorch None None"


def test_aliases_of_a_release_have_the_same_traits():
    tags = ("2.9-gpu-py312", "2.9.1-gpu-py312", "latest")
    assert {traits(f"pytorch:{tag}", tags=tags) for tag in tags} == {"pytorch 2.9.1 gpu"}
