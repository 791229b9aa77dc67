"""Reads an image's traits. What cannot be told is None, never a guess."""

import re
from collections.abc import Iterable, Mapping
from typing import get_args

from seatrial.model.config import Traits
from seatrial.model.image import VERSION, Accelerator, Image, ImageRecord

LABEL_PREFIX = "seatrial."
# AWS's Deep Learning Containers, and images built on them, say it in the label's name.
_DLC_LABEL = re.compile(
    r"com\.amazonaws\.ml\.engines\.sagemaker\.dlc\.(framework|device)\.([\w-]+)(?:\.(.*))?"
)
_FRAMEWORKS = {
    "pytorch": "pytorch",
    "torch": "pytorch",
    "tensorflow": "tensorflow",
    "xgboost": "xgboost",
    "chainer": "chainer",
}
_FRAMEWORK = re.compile(rf"(?<![a-z])({'|'.join(_FRAMEWORKS)})(?![a-z])")
# The first number has two digits at most, so that a date is no version.
_NUMBER = r"(\d{1,2}(?:\.\d+){1,2}(?:(?:a|b|rc)\d+)?)(?![a-z0-9.])"
_ACCELERATOR_WORDS: dict[Accelerator, str] = {
    "cpu": "cpu",
    "gpu": r"gpu|cu\d{2,3}|cuda[\d.]*",
    "neuron": "neuronx?",
}


def read_traits(record: ImageRecord, tag: str | None, stated: Traits) -> Image:
    """Each trait from the rule, else the labels, else the repository and tag, else other tags."""
    others = sorted(set(record.tags) - {tag})
    tags = [tag, *others] if tag else others
    pushed = [tag] if tag else []
    labels = {
        name.removeprefix(LABEL_PREFIX): value.strip().lower()
        for name, value in record.labels.items()
        if name.startswith(LABEL_PREFIX)
    }
    dlc = _dlc_labels(record.labels)
    named = _frameworks([record.repository])
    framework = _first_told(
        {stated.framework},
        {labels.get("framework")},
        _frameworks(name for name, _ in dlc["framework"]),
        named or _frameworks(pushed),
        _frameworks(others),
    )
    leads = named == {framework}
    other_versions = _versions(others, framework, leads)
    version = _first_told(
        {stated.version},
        {text for text in [labels.get("version", "")] if re.fullmatch(VERSION, text)},
        _versions(
            (f"{name}-{rest.replace('-', '.')}" for name, rest in dlc["framework"]), framework
        ),
        _most_exact(_versions(pushed, framework, leads), other_versions),
        _most_exact(other_versions, other_versions),
    )
    accelerator = _first_told(
        {stated.accelerator},
        {labels.get("accelerator")} & set(get_args(Accelerator)),
        _accelerators(name for name, _ in dlc["device"]),
        _accelerators([record.repository, *pushed]),
        _accelerators(others),
    )
    return Image.model_validate(
        {
            "repository": record.repository,
            "tags": tags,
            "digest": record.digest or None,
            "framework": framework,
            "version": version,
            "accelerator": accelerator,
        }
    )


def _first_told(*sources: Iterable[str | None]) -> str | None:
    """The first source that speaks decides. If it contradicts itself, nothing is known."""
    for source in sources:
        if told := {value for value in source if value}:
            return told.pop() if len(told) == 1 else None
    return None


def _dlc_labels(labels: Mapping[str, str]) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {"framework": [], "device": []}
    for name in labels:
        if match := _DLC_LABEL.fullmatch(name):
            found[match[1]].append((match[2], match[3] or ""))
    return found


def _frameworks(names: Iterable[str]) -> set[str]:
    return {_FRAMEWORKS[word] for name in names for word in _FRAMEWORK.findall(name.lower())}


def _accelerators(names: Iterable[str]) -> set[str]:
    return {
        accelerator
        for name in names
        for accelerator, words in _ACCELERATOR_WORDS.items()
        if re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9])", name.lower())
    }


def _versions(tags: Iterable[str], framework: str | None, leads: bool = False) -> set[str]:
    """A number after the framework's name, or at the start if the repository names the framework.

    In any other repository, a leading number may be the team's own release.
    """
    versions = set()
    for tag in map(str.lower, tags):
        pairs = re.findall(rf"{_FRAMEWORK.pattern}[-_]?{_NUMBER}", tag)
        if found := {number for word, number in pairs if _FRAMEWORKS[word] == framework}:
            versions |= found
        elif leads and (match := re.match(_NUMBER, tag)):
            versions.add(match[1])
    return versions


def _most_exact(versions: set[str], aliases: set[str]) -> set[str]:
    """2.9 beside 2.9.1 is 2.9.1, so that both tags of one digest lead to one run."""
    exact = set()
    for version in versions:
        longer = {alias for alias in aliases if alias.startswith(f"{version}.")}
        exact.add(longer.pop() if len(longer) == 1 else version)
    return exact
