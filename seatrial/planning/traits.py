"""Reads an image's traits from its rule, labels and names. A trait in doubt is None."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import cast, get_args

from seatrial.config.gate import FRAMEWORKS, Traits
from seatrial.domain.image import VERSION, Accelerator, Image, ImageRecord

LABEL_PREFIX = "seatrial."
# AWS's Deep Learning Containers, and images built on them, put the facts in the labels' names.
DLC_LABEL_PREFIX = "com.amazonaws.ml.engines.sagemaker.dlc."
_LONGEST_LABEL = 64
_FRAMEWORK = re.compile(rf"(?<![a-z])({'|'.join(FRAMEWORKS)})(?![a-z])")
# No framework has reached version 10 or pads with zeros, so 25.12 and 6.01 are dates.
_NUMBER = r"(\d(?:\.(?:0|[1-9]\d?)){1,2}(?:(?:a|b|rc)\d+)?)(?![a-z0-9.])"
# In these repositories AWS starts a tag with the framework's version. Elsewhere it is a guess.
_AWS_REPOSITORY = re.compile(
    r"(huggingface-)?(pytorch|tensorflow)((-trcomp)?-training(-neuronx?)?)?"
    r"|sagemaker-(pytorch|tensorflow(-scriptmode)?|xgboost|chainer)"
)
_WHOLE_AWS_TAG = re.compile(r".*-(py3\d*|sagemaker)(-.*)?")
_ACCELERATOR_WORDS: dict[Accelerator, str] = {
    "cpu": "cpu",
    "gpu": r"gpu|cu\d{2,3}|cuda[\d.]*",
    "neuron": "neuronx?",
}


@dataclass(frozen=True)
class ImageTraits:
    image: Image
    doubts: Mapping[str, str]  # by trait: what was contradicted or not recognised
    version_inferred: bool  # the version is a leading number, which may be the team's own
    accelerators: tuple[Accelerator, ...]  # those that the image claims, contradicted or not


def read_traits(
    record: ImageRecord, tag: str | None, stated: Traits, frameworks: Collection[str] = ()
) -> ImageTraits:
    """The rule has the last word. Otherwise the labels and the name must agree, and the digest's
    other tags count only where both are silent. `frameworks` are those that users' suites know.
    """
    others = sorted(set(record.tags) - {tag})
    pushed = [tag] if tag else []
    dlc_frameworks = dlc_labels(record, "framework")
    doubts: dict[str, str] = {}

    def label(trait: str) -> str:
        return record.labels.get(LABEL_PREFIX + trait, "").strip().lower()[:_LONGEST_LABEL]

    def choose(trait: str, labelled: set[str], named: set[str], aliased: set[str]) -> str | None:
        if value := getattr(stated, trait):
            return str(value)
        if label(trait) and not _is_recognised(trait, label(trait), frameworks):
            doubts[trait] = f'the label {LABEL_PREFIX}{trait} is "{label(trait)}", not a known one'
            return None
        # A name may hold more than one word, as 2.9.0-cpu-cu130 does. A label settles which.
        values = labelled & named if labelled and named else labelled or named
        if labelled and named and not values:
            doubts[trait] = f"its labels say {_listed(labelled)} and its name says {_listed(named)}"
        elif len(values := values or aliased) > 1:
            doubts[trait] = f"it is called both {_listed(values)}"
        return None if trait in doubts else next(iter(values), None)

    in_repository = _frameworks([record.repository])
    framework = choose(
        "framework",
        {FRAMEWORKS.get(label("framework"), label("framework"))} - {""}
        or _frameworks(dlc_frameworks),
        in_repository or _frameworks(pushed),
        _frameworks(others),
    )

    leads = in_repository == {framework}
    is_aws_name = bool(_AWS_REPOSITORY.fullmatch(record.repository))
    labelled = {label("version")} - {""} or _dlc_versions(dlc_frameworks, framework)
    aliased = _versions(others, framework, leads)
    named = _most_exact(_versions(pushed, framework, leads), aliased)
    if labelled:
        # A label overrules a number that may be the team's own, and 2.9 agrees with 2.9.1.
        is_aws_tag = is_aws_name and bool(tag and _WHOLE_AWS_TAG.fullmatch(tag))
        claimed = _versions(pushed, framework, leads and is_aws_tag)
        named = {each for each in claimed if not any(_agree(each, other) for other in labelled)}
    version = choose("version", labelled, named, _most_exact(aliased, aliased))
    spelt_out = _versions(pushed if named else others, framework, leads=False)
    inferred = bool(version) and not (stated.version or labelled or spelt_out or is_aws_name)

    labelled = {label("accelerator")} - {""} or _accelerators(dlc_labels(record, "device"))
    named, aliased = _accelerators([record.repository, *pushed]), _accelerators(others)
    accelerator = choose("accelerator", labelled, named, aliased)
    claims = {accelerator} if accelerator else (labelled | named or aliased)

    image = Image(
        repository=record.repository,
        tags=tuple(pushed),
        digest=record.digest or None,
        framework=framework,
        version=version,
        accelerator=cast(Accelerator | None, accelerator),
    )
    return ImageTraits(
        image,
        doubts,
        inferred,
        tuple(each for each in _ACCELERATOR_WORDS if each in claims and each != "cpu"),
    )


def dlc_labels(record: ImageRecord, topic: str) -> list[str]:
    """What follows the topic in each such label's name, such as `gpu.cu130` for `device`."""
    prefix = f"{DLC_LABEL_PREFIX}{topic}."
    return [name.removeprefix(prefix) for name in record.labels if name.startswith(prefix)]


def _is_recognised(trait: str, value: str, frameworks: Collection[str]) -> bool:
    if trait == "version":
        return bool(re.fullmatch(VERSION, value))
    return value in ({*FRAMEWORKS, *frameworks} if trait == "framework" else get_args(Accelerator))


def _listed(values: Iterable[str]) -> str:
    return " and ".join(sorted(values))


def _frameworks(names: Iterable[str]) -> set[str]:
    return {FRAMEWORKS[word] for name in names for word in _FRAMEWORK.findall(name.lower())}


def _accelerators(names: Iterable[str]) -> set[str]:
    return {
        accelerator
        for name in names
        for accelerator, words in _ACCELERATOR_WORDS.items()
        if re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9])", name.lower())
    }


def _dlc_versions(labels: Iterable[str], framework: str | None) -> set[str]:
    """The framework's version in labels such as `pytorch.2-9-0` and `pytorch-runtime.2-13-0`."""
    parts = (label.partition(".") for label in labels)
    tails = (
        tail.replace("-", ".") for name, _, tail in parts if _frameworks([name]) == {framework}
    )
    return {match[1] for tail in tails if (match := re.match(_NUMBER, tail))}


def _versions(tags: Iterable[str], framework: str | None, leads: bool) -> set[str]:
    """The number after the framework's name or else, if `leads`, the one that starts the tag."""
    versions = set()
    for tag in map(str.lower, tags):
        pairs = re.findall(rf"{_FRAMEWORK.pattern}[-_]?{_NUMBER}", tag)
        if found := {number for word, number in pairs if FRAMEWORKS[word] == framework}:
            versions |= found
        elif leads and (match := re.match(_NUMBER, tag)):
            versions.add(match[1])
    return versions


def _agree(one: str, other: str) -> bool:
    return all(
        a == b for a, b in zip(re.split(r"[.+]", one), re.split(r"[.+]", other), strict=False)
    )


def _most_exact(versions: set[str], aliases: set[str]) -> set[str]:
    """Extends 2.9 to an alias's 2.9.1, so that both tags of one digest lead to one run."""
    exact = set()
    for version in versions:
        longer = {alias for alias in aliases if alias.startswith(f"{version}.")}
        exact.add(longer.pop() if len(longer) == 1 else version)
    return exact
