"""Reads an image's traits from its rule, labels and names. A trait in doubt is None."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import cast, get_args

from packaging.version import Version

from seatrial.config.rule import FRAMEWORKS, Traits
from seatrial.model.image import VERSION, Accelerator, Image, ImageRecord

LABEL_PREFIX = "seatrial."
# AWS's Deep Learning Containers, and images built on them, put the facts in the labels' names.
DLC_LABEL_PREFIX = "com.amazonaws.ml.engines.sagemaker.dlc."
# NVIDIA's NGC images, whose tags are dates.
_NGC_LABEL = re.compile(r"^com\.nvidia\.(\w+)\.version$", re.MULTILINE)
_NGC_CUDA_LABEL = "com.nvidia.cuda.version"
# Frameworks on top of a built-in one, and which that is if the image's names do not tell.
_USUAL_BASES = {"huggingface": "pytorch"}
_LONGEST_LABEL = 64
_FRAMEWORK = re.compile(rf"(?<![a-z])({'|'.join(FRAMEWORKS)})(?![a-z])")
# No framework has reached version 10 or pads with zeros, so 25.12 and 6.01 are dates.
_NUMBER = r"(\d(?:\.(?:0|[1-9]\d?)){1,2}(?:(?:a|b|rc)\d+)?)(?![a-z0-9.])"
# In these repositories AWS starts a tag with the framework's version. Elsewhere it is a guess.
_AWS_REPOSITORY = re.compile(
    r"(huggingface-)?(pytorch|tensorflow)((-trcomp)?-training(-neuronx?)?)?"
    r"|jax-training-neuronx|sagemaker-(pytorch|tensorflow(-scriptmode)?|xgboost|chainer)"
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
    base_framework: str | None  # the built-in one that it trains with, as pytorch for huggingface
    other_version: str | None  # a leading number that an inherited label was preferred to
    overruled: tuple[str, ...]  # a sentence for each inherited label that the name overruled
    claims_toolkit: bool
    entry_point: tuple[str, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self.other_version:
            return self.overruled
        return (
            *self.overruled,
            f"the image inherits a label of version {self.image.version}, and the "
            f"{self.other_version} of its tag may be a release number, so it may hold either. "
            "To have one checked, set `traits: {version: ...}` or the label seatrial.version.",
        )


def read_traits(
    record: ImageRecord, tag: str | None, stated: Traits, frameworks: Collection[str] = ()
) -> ImageTraits:
    """The rule has the last word. Otherwise the team's labels and the name must agree. Labels from
    a base image come next, and the digest's other tags last. `frameworks` are those that users'
    suites know.
    """
    others = sorted(set(record.tags) - {tag})
    pushed = [tag] if tag else []
    dlc_frameworks = dlc_labels(record, "framework")
    doubts: dict[str, str] = {}
    overruled: list[str] = []

    def label(trait: str) -> set[str]:
        value = record.labels.get(LABEL_PREFIX + trait, "").strip().lower()[:_LONGEST_LABEL]
        return {FRAMEWORKS.get(value, value) if trait == "framework" else value} - {""}

    def choose(trait: str, inherited: set[str], named: set[str], aliased: set[str]) -> str | None:
        if value := getattr(stated, trait):
            return str(value)
        own = label(trait)
        if unknown := [each for each in own if not _is_recognised(trait, each, frameworks)]:
            doubts[trait] = f'the label {LABEL_PREFIX}{trait} is "{unknown[0]}", not a known one'
            return None
        if not own and inherited and named and not inherited & named:
            overruled.append(
                f"the image's name says {trait} {_listed(named)}, and a label that it inherits "
                f"says {_listed(inherited)}. The name counts."
            )
            inherited = set()
        labelled = own or inherited
        # A name may hold more than one word, as 2.9.0-cpu-cu130 does. A label settles which.
        values = labelled & named if labelled and named else labelled or named
        if labelled and named and not values:
            doubts[trait] = f"its labels say {_listed(labelled)} and its name says {_listed(named)}"
        elif len(values := values or aliased) > 1:
            doubts[trait] = f"it is called both {_listed(values)}"
        return None if trait in doubts else next(iter(values), None)

    in_repository = _frameworks([record.repository])
    inherited = _frameworks([*dlc_frameworks, *_NGC_LABEL.findall("\n".join(record.labels))])
    named, aliased = in_repository or _frameworks(pushed), _frameworks(others)
    on_top = label("framework") - FRAMEWORKS.keys()  # so it contradicts no built-in one
    framework = choose("framework", inherited, set() if on_top else named, aliased)
    base = _base_framework(framework, named or inherited or aliased)

    leads = in_repository == {base or framework}
    is_aws_name = bool(_AWS_REPOSITORY.fullmatch(record.repository))
    inherited = _dlc_versions(dlc_frameworks, base)
    aliased = _versions(others, base or framework, leads)
    named = _most_exact(_versions(pushed, base or framework, leads), aliased)
    other_version = None
    if labelled := label("version") or inherited:
        # A label overrules a number that may be the team's own, and 2.9 agrees with 2.9.1.
        is_aws_tag = is_aws_name and bool(tag and _WHOLE_AWS_TAG.fullmatch(tag))
        named = _unlike(labelled, _versions(pushed, base or framework, leads and is_aws_tag))
        leading = _unlike(labelled, _versions(pushed, base, leads=True))
        if leading and not (named or stated.version or label("version")):
            number = min(leading)
            named = {number} if all(_is_upgrade(each, number) for each in inherited) else set()
            other_version = None if named else number
    version = choose("version", inherited, named, _most_exact(aliased, aliased))
    spelt_out = _versions(pushed if named else others, base or framework, leads=False)
    is_sure = stated.version or version in labelled or spelt_out or is_aws_name

    inherited = _accelerators(dlc_labels(record, "device"))
    inherited |= {"gpu"} if _NGC_CUDA_LABEL in record.labels else set()
    named, aliased = _accelerators([record.repository, *pushed]), _accelerators(others)
    accelerator = choose("accelerator", inherited, named, aliased)
    claims = (
        {accelerator} if accelerator else (label("accelerator") or inherited) | named or aliased
    )

    claims_toolkit = _claims_toolkit(record, [*pushed, *others], base)
    return ImageTraits(
        image=Image(
            repository=record.repository,
            tags=tuple(pushed),
            digest=record.digest or None,
            framework=framework,
            version=version,
            accelerator=cast(Accelerator | None, accelerator),
        ),
        doubts=doubts,
        version_inferred=bool(version) and not is_sure,
        accelerators=tuple(each for each in _ACCELERATOR_WORDS if each in claims and each != "cpu"),
        base_framework=base,
        other_version=other_version,
        overruled=tuple(overruled),
        claims_toolkit=claims_toolkit if stated.toolkit is None else stated.toolkit,
        entry_point=record.entry_point,
    )


def _base_framework(framework: str | None, named: set[str]) -> str | None:
    if framework is None or framework in FRAMEWORKS:
        return framework
    return min(named) if len(named) == 1 else _USUAL_BASES.get(framework)


def _claims_toolkit(record: ImageRecord, tags: Collection[str], framework: str | None) -> bool:
    """Whether it is named or labelled as those of AWS's images are that have the toolkit."""
    if framework == "jax" or (tags and all("ec2" in tag.split("-") for tag in tags)):
        return False
    is_aws_name = bool(_AWS_REPOSITORY.fullmatch(record.repository))
    # NVIDIA's images and many others are named `pytorch` too, so there the tag must say it.
    is_telling = "-" in record.repository or any("sagemaker" in tag.split("-") for tag in tags)
    has_labels = any(name.startswith(DLC_LABEL_PREFIX) for name in record.labels)
    return has_labels or (is_aws_name and is_telling)


def dlc_labels(record: ImageRecord, topic: str) -> list[str]:
    """What follows the topic in each such label's name, such as `gpu.cu130` for `device`."""
    prefix = f"{DLC_LABEL_PREFIX}{topic}."
    return [name.removeprefix(prefix) for name in record.labels if name.startswith(prefix)]


def _is_recognised(trait: str, value: str, frameworks: Collection[str]) -> bool:
    if trait == "version":
        return bool(re.fullmatch(VERSION, value))
    known = {*FRAMEWORKS, *_USUAL_BASES, *frameworks}
    return value in (known if trait == "framework" else get_args(Accelerator))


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


def _unlike(versions: set[str], others: set[str]) -> set[str]:
    """Those of `others` that agree with none of the versions."""
    return {other for other in others if not any(_agree(other, each) for each in versions)}


def _is_upgrade(old: str, new: str) -> bool:
    """Whether `new` is a later release of the same major version. A team's own seldom is."""
    return Version(old).major == Version(new).major and Version(old) < Version(new)


def _most_exact(versions: set[str], aliases: set[str]) -> set[str]:
    """Extends 2.9 to an alias's 2.9.1, so that both tags of one digest lead to one run."""
    exact = set()
    for version in versions:
        longer = {alias for alias in aliases if alias.startswith(f"{version}.")}
        exact.add(longer.pop() if len(longer) == 1 else version)
    return exact
