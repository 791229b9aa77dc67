"""A repository's rule: what its images are tested with, and how they are released."""

import re
from string import Formatter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    model_validator,
)

from seatrial.config.instance_choice import InstanceChoice
from seatrial.model.capacity import MAX_PRIORITY
from seatrial.model.delivery import Place
from seatrial.model.errors import UsageError
from seatrial.model.fields import (
    NOT_BOOLEAN,
    Entry,
    Globs,
    Percentage,
    Region,
    did_you_mean,
    matching,
    one_or_many,
    parse_duration,
    parse_percentage,
)
from seatrial.model.image import REPOSITORY, TAG, VERSION, Accelerator
from seatrial.model.instances import InstanceType, accelerator_of

# The words that name a framework in a rule, a label or a tag.
FRAMEWORKS = {
    "pytorch": "pytorch",
    "torch": "pytorch",
    "tensorflow": "tensorflow",
    "xgboost": "xgboost",
    "chainer": "chainer",
    "jax": "jax",
}
DEFAULT_SUITE = "default"  # in a rule's `suites`, stands for those that the image's traits choose
PROMOTION_FIELDS = ("framework", "version", "accelerator", "tag")
_MAX_VARIABLE = 512  # characters in the value of a job's environment variable
_DIGEST = "sha256:[0-9a-f]{64}"


def _promotion_template(template: str) -> str:
    if template.lower() in ("true", "false"):
        raise ValueError('name the tag to give, such as "{version}-stable", or leave the key out.')
    template = re.sub(r"\{\w+\}", lambda placeholder: placeholder[0].lower(), template)
    try:
        fields = [field for _, field, _, _ in Formatter().parse(template) if field is not None]
    except ValueError:
        raise ValueError(f'"{template}" has an unmatched brace.') from None
    for field in fields:
        if field not in PROMOTION_FIELDS:
            choices = " It may use " + ", ".join(f"{{{name}}}" for name in PROMOTION_FIELDS) + "."
            hint = did_you_mean(field, PROMOTION_FIELDS) or choices
            raise ValueError(f"unknown placeholder {{{field}}}.{hint}")
    if not re.fullmatch(TAG, re.sub(r"\{\w+\}", "x", template)):
        raise ValueError(f'"{template}" cannot make a tag: use letters, digits, ".", "_" and "-".')
    return template


def _framework(name: str) -> str:
    return FRAMEWORKS.get(name.lower(), name.lower())


def _fits_a_variable(globs: tuple[str, ...]) -> tuple[str, ...]:
    if len(",".join(globs)) > _MAX_VARIABLE:
        raise ValueError(f"the names together are over {_MAX_VARIABLE} characters. Use globs.")
    return globs


Framework = Annotated[str, Field(max_length=64), AfterValidator(_framework)]
PackageGlobs = Annotated[
    tuple[Annotated[str, matching(r"[\w.*?-]+", "the name of a package, or a glob")], ...],
    AfterValidator(_fits_a_variable),
    one_or_many(str),
]


class Traits(Entry):
    framework: Framework | None = Field(None, description="Such as pytorch or tensorflow.")
    version: Annotated[str, matching(VERSION, "a version, such as 2.9")] | None = Field(
        None, description="The framework's version."
    )
    accelerator: Accelerator | None = Field(None, description="`cpu`, `gpu` or `neuron`.")
    toolkit: bool | None = Field(
        None, description="Whether they must have AWS's training toolkit. Default: AWS's images do."
    )


def _retest_period(text: object) -> str:
    if parse_duration(text) < 3600:
        raise ValueError("must be at least 1h.")
    return str(text).lower()


class Retest(Entry):
    every: Annotated[str, BeforeValidator(_retest_period)] = Field(
        description="The time between an image's tests, such as 7d. At least 1h."
    )
    tags: Globs = Field(min_length=1, description="Globs for the tags to test again.")

    @property
    def seconds(self) -> float:
        return parse_duration(self.every)


def _has_gpus(instance_type: str) -> str:
    if accelerator_of(instance_type) != "gpu":
        raise ValueError(
            f"{instance_type} has no GPU, and only GPU kernels are read from an image."
        )
    return instance_type


_GpuType = Annotated[InstanceType, AfterValidator(_has_gpus)]


def _percentage_or_off(value: object) -> str:
    if value is False or str(value).lower() == "off":  # Some editors rewrite `off` as false.
        return "off"
    if parse_percentage(value) >= 1:
        raise ValueError("must be under 100%, or a throughput of 0 would pass.")
    return TypeAdapter(Percentage).validate_python(value)


_KEY_ARN = r"arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+"
KeyArn = Annotated[str, matching(_KEY_ARN, "the ARN of a KMS key")]


SessionName = Annotated[
    str, matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", 'a name of up to 64 letters, digits or "._-"')
]
Repository = Annotated[str, matching(REPOSITORY, "the name of an ECR repository")]


def _account_id(value: object) -> str:
    if not re.fullmatch(r"[0-9]{12}", str(value)):
        raise ValueError(f'"{value}" is not the id of an account, which has 12 digits.')
    return str(value)


def _flag_or_key(value: bool | str) -> bool | str:
    if isinstance(value, str) and not re.fullmatch(_KEY_ARN, value):
        raise ValueError(f'"{value}" is not true, false or the ARN of a KMS key.')
    return value


class ReleaseTo(Entry):
    repository: Repository = Field(description="Its name in ECR.")
    account: Annotated[str, BeforeValidator(_account_id)] | None = Field(
        None, description="The account that owns it. Default: the gate's."
    )
    region: Region | None = Field(None, description="Default: the home region.")
    create: bool = Field(False, description="Create it, so that only the gate can push to it.")

    @model_validator(mode="after")
    def _in_reach(self) -> Self:
        if self.create and self.account:
            raise ValueError("the gate creates a repository only in its own account.")
        return self

    def place(self, home: str) -> Place:
        return Place(repository=self.repository, region=self.region or home, account=self.account)


class Rule(Entry):
    tags: Globs = Field(("*",), min_length=1, description="Globs for its tags. Default: all.")
    suites: Annotated[Globs, Field(min_length=1)] | None = Field(
        None, description="Suites, case globs or suite files. `default` is the image's own suites."
    )
    requires: Annotated[tuple[SessionName, ...], one_or_many(str)] = Field(
        (), description="Pytest sessions that must have recorded a pass, by name."
    )
    traits: Traits = Field(Traits(), description="What the images are, whatever they say.")
    instance_types: dict[str, InstanceChoice] = Field(
        {}, description="Other instance types, by case glob. The first that matches counts."
    )
    promote: Annotated[str, AfterValidator(_promotion_template)] | None = Field(
        None, description='The tag for the latest releasable image, such as "{version}-stable".'
    )
    release_to: Annotated[tuple[ReleaseTo, ...], one_or_many(ReleaseTo)] = Field(
        (), description="Repositories that get each promoted image, under the promoted tag."
    )
    attest: Annotated[bool | str, AfterValidator(_flag_or_key)] | None = Field(
        None,
        description="Sign what is promoted, with the gate's own key or the KMS key of this ARN. "
        "Default: if the rule has `release_to`.",
    )
    promote_without_accelerator: bool = Field(
        False, description="Release a GPU or Neuron image although no case computes on one."
    )
    health_first: bool | None = Field(
        None,
        description="Whether accelerated cases wait for the health suite to pass. "
        "Default: unless the line's last image passed it.",
    )
    runs_on: Annotated[tuple[_GpuType, ...], one_or_many(_GpuType)] = Field(
        (), description="GPU instance types that the images must have kernels for."
    )
    ignore_packages: PackageGlobs = Field(
        (), description="Packages that the health suite leaves out, by name or glob."
    )
    priority: Annotated[int, Field(ge=-MAX_PRIORITY, le=MAX_PRIORITY), NOT_BOOLEAN] = Field(
        0, description="From -100 to 100. Runs with a higher one go first in every queue."
    )
    supersede: bool = Field(
        False, description="Cancel a run once all its tags have moved to newer digests."
    )
    baseline: Annotated[str, matching(f"{TAG}|{_DIGEST}", "a tag or a digest")] | None = Field(
        None, description="The tag or digest of the image to compare with."
    )
    max_regression: Annotated[str, BeforeValidator(_percentage_or_off)] | None = Field(
        None,
        description="Fail if a metric with `better` is this much worse, or never with `off`. "
        "Default: 25% for built-in metrics. A metric's own limit comes first.",
    )
    retest: Retest | None = Field(None, description="Test some tags again on a schedule.")
    create: bool = Field(False, description="Create the repository. Default: it exists already.")

    @model_validator(mode="after")
    def _releases_what_it_promotes(self) -> Self:
        if (self.release_to or self.attest) and not self.promote:
            raise ValueError(
                'release_to and attest need a tag to release under: add promote: "stable".'
            )
        return self

    @property
    def attests(self) -> bool:
        return bool(self.release_to if self.attest is None else self.attest)

    @property
    def key_arn(self) -> str | None:
        return self.attest if isinstance(self.attest, str) else None

    @property
    def has_default_suites(self) -> bool:
        return self.suites is None or DEFAULT_SUITE in self.suites


def _rules(value: Any) -> Any:
    return [rule or {} for rule in value] if isinstance(value, list | tuple) else [value or {}]


Rules = Annotated[
    tuple[Rule, ...],
    Field(min_length=1),
    BeforeValidator(_rules, json_schema_input_type=Rule | list[Rule] | None),
]


def require_session(name: str, required: tuple[str, ...], repository: str) -> None:
    if name not in required:
        hint = did_you_mean(name, required) or f" Add `requires: [{name}]` to one, and deploy."
        raise UsageError(f'no rule of the repository {repository} requires "{name}".{hint}')
