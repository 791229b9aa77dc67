"""Traits come from the rule, the labels, the repository and tag, then other tags; never a guess."""

import pytest

from seatrial.config.rule import Traits
from seatrial.model.image import ImageRecord
from seatrial.planning.claims import read_claims
from seatrial.planning.traits import read_traits

DLC = "com.amazonaws.ml.engines.sagemaker.dlc"


def read(name, *, tags=(), labels=None, **stated):
    repository, tag = name.split(":")
    record = ImageRecord(repository=repository, digest="", tags=tags, labels=labels or {})
    return record, tag, read_traits(record, tag, Traits(**stated))


def traits(name, **keys):
    image = read(name, **keys)[2].image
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
        ("nvidia/pytorch:25.12-py3", "pytorch None None"),
        ("pytorch-training:26.1-gpu", "pytorch None gpu"),
        ("pytorch-training:6.01.15-gpu", "pytorch None gpu"),
        ("pytorch-training:1.20260115", "pytorch None None"),
        ("trainer:pytorch-24.07-gpu", "pytorch None gpu"),
        ("pytorch-training:pr-123", "pytorch None None"),
        ("pytorch-training:2.9.0-cpu-cu130", "pytorch 2.9.0 None"),
        ("pytorch-tensorflow:2.9.0-gpu", "None None gpu"),
        ("torchlight:gpus-cuddly", "None None None"),
    ],
)
def test_repository_and_tag(name, expected):
    assert traits(name) == expected


def test_the_rule_has_the_last_word_and_the_pushed_tag_comes_before_other_tags():
    labels = {"seatrial.version": "2.8", "seatrial.accelerator": "CPU"}
    assert traits("pytorch-training:2.9.0", labels=labels) == "pytorch 2.8 cpu"
    name = "pytorch-training:2.9.0-gpu"
    assert traits(name, labels=labels, accelerator="neuron") == "pytorch 2.8 neuron"
    assert traits(name, tags=("2.1.0-cpu",)) == "pytorch 2.9.0 gpu"


@pytest.mark.parametrize(
    ("name", "label", "value", "expected", "doubt"),
    [
        ("pytorch:2.9.0-gpu", "accelerator", "cpu", "pytorch 2.9.0 None", "say cpu and its name"),
        ("pytorch:2.9.0-gpu", "accelerator", "tpu", "pytorch 2.9.0 None", '"tpu", not a known'),
        ("pytorch:2.9.0-gpu", "framework", "pytroch", "None None gpu", '"pytroch", not a known'),
        ("pytorch:2.9.0-gpu", "framework", "tensorflow", "None None gpu", "say tensorflow"),
        ("pytorch:2.9.0-gpu", "version", "new", "pytorch None gpu", '"new", not a known'),
        ("pytorch:2.9.0-gpu-py312", "version", "2.8", "pytorch None gpu", "say 2.8 and its name"),
        ("trainer:torch2.9-gpu", "version", "2.8.1", "pytorch None gpu", "say 2.8.1 and its name"),
    ],
)
def test_a_contradicted_or_unrecognised_trait_is_in_doubt(name, label, value, expected, doubt):
    labels = {f"seatrial.{label}": value}
    assert traits(name, labels=labels) == expected
    assert doubt in read(name, labels=labels)[2].doubts[label]


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("trainer:torch2.9-gpu", {"seatrial.version": "2.9.1+cu130"}, "pytorch 2.9.1+cu130 gpu"),
        (
            "pytorch:2.9.0-gpu",
            {"seatrial.framework": " Torch", "v": "3"},
            "pytorch 2.9.0 gpu",
        ),
        ("pytorch:2.9.0-cpu-cu130", {"seatrial.accelerator": "gpu"}, "pytorch 2.9.0 gpu"),
        ("a:b", {"seatrial.accelerator": "cpu", f"{DLC}.device.gpu.cu130": ""}, "None None cpu"),
    ],
)
def test_labels_that_only_look_like_contradictions(name, labels, expected):
    assert traits(name, labels=labels) == expected


@pytest.mark.parametrize("name", ["pytorch-training:1.4.0", "trainer:v42", "pytorch:1.4.0-gpu"])
def test_the_current_containers_label_gives_the_version(name):
    labels = {f"{DLC}.framework.pytorch-runtime.2-13-0": "true"}
    assert traits(name, labels=labels).startswith("pytorch 2.13.0")


@pytest.mark.parametrize(
    ("name", "keys", "inferred"),
    [
        ("pytorch-trainer:1.0.0-gpu", {}, True),
        ("team/pytorch:1.0.0-gpu", {}, True),
        ("pytorch-trainer:latest", {"tags": ("1.0.0-gpu",)}, True),
        ("pytorch-trainer:1.0.0-torch2.9", {}, False),
        ("pytorch-trainer:1.0.0-gpu", {"version": "2.9"}, False),
        ("pytorch-trainer:1.0.0-gpu", {"labels": {"seatrial.version": "2.9"}}, False),
        ("pytorch-training:2.9.0-gpu", {}, False),
        ("huggingface-pytorch-training-neuronx:2.9.0", {}, False),
    ],
)
def test_a_leading_number_is_a_claim_only_under_a_name_that_aws_uses(name, keys, inferred):
    assert read(name, **keys)[2].version_inferred is inferred


@pytest.mark.parametrize(
    ("name", "keys", "claims"),
    [
        ("a:2.9.0-gpu-py312-cu130-ubuntu22.04", {}, {"python": "3.12", "cuda": "13.0"}),
        ("a:py36-cu92", {}, {"python": "3.6", "cuda": "9.2"}),
        ("a:python3.11-cuda12.8.1-cudnn9", {}, {"python": "3.11", "cuda": "12.8"}),
        ("a:cuda12-py3-sdk2.30.0", {}, {}),
        ("a:neuronx-sdk2.30.1-ubuntu24.04", {}, {"neuron": "2.30.1"}),
        ("a:py311", {"labels": {f"{DLC}.python.py312": ""}}, {"python": "3.11"}),
        ("a:b", {"labels": {f"{DLC}.device.gpu.cu128": ""}}, {"cuda": "12.8"}),
        ("a:b", {"tags": ("py311-cu128", "py312")}, {"cuda": "12.8"}),
        ("pytorch-trainer:1.0", {}, {"inferred": ["version"]}),
    ],
)
def test_claims(name, keys, claims):
    found = read_claims(*read(name, **keys))
    assert {k: v for k, v in found.items() if k not in Traits.model_fields} == claims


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
