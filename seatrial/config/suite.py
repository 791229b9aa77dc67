"""A suite file, as people write it. Built-in suites and users' suites have this one format."""

import re
from typing import Annotated, Any, Literal, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from seatrial.config.hyperparameters import DistributionEntry
from seatrial.config.instance_choice import InstanceChoice
from seatrial.config.rule import Framework
from seatrial.model.case import Distribution, Driver, InputMode, Launcher, StandIn
from seatrial.model.expect import Expect
from seatrial.model.fields import (
    NOT_BOOLEAN,
    Count,
    Duration,
    Entry,
    Globs,
    Region,
    Regions,
    matching,
    one_or_many,
)
from seatrial.model.image import Accelerator

MAX_TIMEOUT = 4 * 3600
MAX_EXECUTIONS = 10
ONE_PLACE = "*"  # the key of a channel's `s3` when it was given as one URI
_S3_URI = r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[^*?]{0,950})?"

Given = Literal["claims", "ignore_packages"]

# A test holds these to the SDK's, which `seatrial plan` has no time to import.
DebuggerRule = Literal[
    "all_zero",
    "check_input_images",
    "class_imbalance",
    "confusion",
    "create_xgboost_report",
    "dead_relu",
    "exploding_tensor",
    "feature_importance_overweight",
    "loss_not_decreasing",
    "nlp_sequence_ratio",
    "overfit",
    "overtraining",
    "poor_weight_initialization",
    "saturated_activation",
    "similar_across_runs",
    "stalled_training_rule",
    "tensor_variance",
    "tree_depth",
    "unchanged_tensor",
    "vanishing_gradient",
    "weight_update_ratio",
]


def version_range(text: str) -> SpecifierSet:
    """Parses a range. A bare version stands for itself and its patch releases."""
    bare = text[:1].isdigit()
    return SpecifierSet(f"=={text.removesuffix('.*')}.*" if bare else text, prereleases=True)


def _version_range(text: str) -> str:
    try:
        version_range(text)
    except InvalidSpecifier:
        raise ValueError(f'"{text}" is not a version or a range, such as ">=2.1,<3".') from None
    return text


def _path_or_channel(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return {"s3" if value.startswith("s3://") else "path": value}


def _s3_uri(text: str) -> str:
    if not re.fullmatch(_S3_URI, text):
        raise ValueError(f'"{text}" is not an S3 URI.')
    return text


def _uri_or_uris(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return {ONE_PLACE: _s3_uri(value)} if isinstance(value, str) else validate(value)


def _package(text: str) -> str:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    if not requirement or requirement.url or requirement.marker:
        raise ValueError(f'"{text}" is not a package on PyPI, such as pandas or "timm>=1.0".')
    return str(requirement)


def _name_or_stand_in(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _regex_by_name(value: Any) -> Any:
    """Takes the SDK's list of {Name, Regex} too."""
    if not isinstance(value, list):
        return value
    entries = [
        {str(key).lower(): item for key, item in each.items()} if isinstance(each, dict) else {}
        for each in value
    ]
    if any(each.keys() != {"name", "regex"} for each in entries):
        raise ValueError("each entry of the list needs a Name and a Regex, and nothing else.")
    by_name = {str(each["name"]): each["regex"] for each in entries}
    if len(by_name) < len(entries):
        raise ValueError("two entries have the same Name.")
    return by_name


def _one_or_several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _or_empty(value: Any) -> Any:
    return {} if value is None or value is True else value


Paths = Annotated[tuple[str, ...], Field(min_length=1), one_or_many(str)]
S3Uri = Annotated[str, AfterValidator(_s3_uri)]
ChannelName = Annotated[
    str, matching(r"[A-Za-z0-9._-]{1,64}", 'a channel name: up to 64 letters, digits or "._-"')
]
VariableName = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]{0,511}", "the name of an environment variable")
]
_MetricRegex = Annotated[str, Field(min_length=1, max_length=500)]
_Variable = Annotated[str, Field(max_length=512)]
JobCount = Annotated[int, Field(ge=1, le=512), NOT_BOOLEAN]  # of hosts, or of processes on each
CaseId = Annotated[
    str, matching(r"[^\W_][\w.-]{0,63}", 'a case id: up to 64 letters, digits or "._-"')
]
_Frameworks = Annotated[tuple[Framework, ...], one_or_many(str)]
_Accelerators = Annotated[tuple[Accelerator, ...], one_or_many(Accelerator)]


class When(Entry):
    """The images that a case is for. Every key must fit, and one item of a list is enough."""

    framework: _Frameworks = Field((), description="Such as pytorch. Each key may be a list.")
    accelerator: _Accelerators = Field((), description="`cpu`, `gpu` or `neuron`.")
    version: Annotated[
        tuple[Annotated[str, AfterValidator(_version_range)], ...], one_or_many(str)
    ] = Field((), description='A version such as 2.9, or a range such as ">=2.1,<3".')
    tag: Globs = Field((), description="Globs for the pushed tag.")


class ChannelEntry(Entry):
    path: str | None = Field(None, description="A local folder or file.")
    s3: Annotated[
        dict[Region, S3Uri],
        WrapValidator(_uri_or_uris, json_schema_input_type=str | dict[str, str]),
    ] = Field({}, description="One URI, which the gate copies, or a URI for each region.")
    content_type: str | None = Field(None, max_length=256, description="Such as text/csv.")
    distribution: Distribution = Field("FullyReplicated", description="Or `ShardedByS3Key`.")
    input_mode: InputMode = Field("File", description="Or `FastFile` or `Pipe`.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.path) == bool(self.s3):
            raise ValueError('a channel needs either "path" or "s3".')
        return self


class StandInEntry(Entry):
    name: StandIn | None = Field(None, description="Default: that of the image's framework.")
    packages: Annotated[tuple[Annotated[str, AfterValidator(_package)], ...], one_or_many(str)] = (
        Field((), description="Packages from PyPI to add to it.")
    )

    @field_validator("packages")
    @classmethod
    def _fit_a_variable(cls, packages: tuple[str, ...]) -> tuple[str, ...]:
        if len(" ".join(packages)) > 512:
            raise ValueError("together they are longer than 512 characters.")
        return packages


class ExecutionEntry(Entry):
    """What one execution changes. Each change becomes a parameter of the pipeline."""

    source: Paths | None = Field(None, description="Replaces the case's own.")
    entry_point: str | None = Field(None, description="Replaces the case's own.")
    hyperparameters: dict[str, JsonValue] = Field({}, description="Laid over the case's own.")
    expect: Expect | None = Field(None, description="Replaces the case's own.")


class PipelineEntry(Entry):
    parameters: Annotated[tuple[str, ...], one_or_many(str)] = Field(
        (),
        description="What is passed as a parameter: InstanceCount, InstanceType, EntryPoint, "
        "SourceDir, OutputPath, CheckpointS3Uri, or the name of a hyperparameter.",
    )
    output_path: str | None = Field(
        None, description='Joined under the gate\'s prefix, such as "runs/{InstanceType}".'
    )
    executions: tuple[Annotated[ExecutionEntry, BeforeValidator(_or_empty)], ...] = Field(
        (ExecutionEntry(),),
        min_length=1,
        max_length=MAX_EXECUTIONS,
        description="Up to 10, one after another. All must pass.",
    )


class DebuggerEntry(Entry):
    rules: dict[
        DebuggerRule,
        Annotated[
            dict[str, str], BeforeValidator(_or_empty, json_schema_input_type=dict[str, str] | None)
        ],
    ] = Field({}, max_length=20, description="Built-in rules, each with its parameters.")
    profiler_interval_ms: Literal[100, 200, 500, 1000, 5000, 60000] | None = Field(
        None, description="Turns the profiler on."
    )


class CaseEntry(Entry):
    id: CaseId = Field(description="Up to 64 letters, digits or `._-`. In full: `suite/id`.")
    description: str = Field("", description="What the case proves.")
    when: Annotated[
        tuple[When, ...],
        Field(min_length=1),
        BeforeValidator(_one_or_several, json_schema_input_type=When | list[When]),
    ] = Field((When(),), description="The images that it is for. Of a list, one must fit.")
    trains: Framework | None = Field(
        None, description="The framework that the script trains with, for `plan` and the result."
    )
    source: Paths | None = Field(
        None, description="A folder, or several folders and files to merge; relative to this file."
    )
    entry_point: str | None = Field(None, description="The script to run, within the source.")
    requirements: str | None = Field(
        None, description="A requirements.txt to install first. It implies `network: true`."
    )
    launcher: Launcher = Field("process", description="What starts the script.")
    toolkit: Literal["optional", "required", "tested"] = Field(
        "optional",
        description="With `required`, the case fails in any image without AWS's toolkit. With "
        "`tested`, it runs nothing in one that neither has nor claims it.",
    )
    distribution: DistributionEntry | None = Field(
        None, description="The SDK's `distribution` options, in place of `launcher`."
    )
    driver: Driver | None = Field(None, description="For model_trainer. Default: torchrun.")
    instance_type: InstanceChoice = Field(
        description="A type or a list of them, best first. Or that for each accelerator, or `any`."
    )
    instance_count: JobCount = Field(1, description="At most 512.")
    processes_per_host: JobCount | None = Field(
        None, description="Default: the instance's devices, else 1; for the process launcher, 1."
    )
    hyperparameters: dict[str, JsonValue] = Field({}, description="The script's arguments.")
    environment: dict[VariableName, _Variable] = Field({}, description="The job's variables.")
    channels: dict[
        ChannelName,
        Annotated[
            ChannelEntry,
            BeforeValidator(_path_or_channel, json_schema_input_type=str | ChannelEntry),
        ],
    ] = Field({}, description="Input data, by channel name.")
    metric_definitions: Annotated[
        dict[Annotated[str, Field(min_length=1, max_length=255)], _MetricRegex],
        BeforeValidator(
            _regex_by_name, json_schema_input_type=dict[str, str] | list[dict[str, str]]
        ),
    ] = Field({}, max_length=40, description="Regular expressions for SageMaker's own metrics.")
    timeout: Duration = Field(1800, description="For each job. Default 30m, at most 4h.")
    network: bool | None = Field(None, description="Give the job a network and credentials.")
    checkpoints: bool | str = Field(
        False, description="Copy /opt/ml/checkpoints, or the folder named here, to S3."
    )
    volume_size: Count = Field(30, le=16384, description="In GB.")
    regions: Annotated[Regions, Field(min_length=1)] | None = Field(
        None, description="Run only in these of the configured regions."
    )
    request: dict[str, JsonValue] = Field({}, description="Other fields of CreateTrainingJob.")
    pipeline: (
        Annotated[
            PipelineEntry,
            BeforeValidator(_or_empty, json_schema_input_type=PipelineEntry | Literal[True]),
        ]
        | None
    ) = Field(None, description="Run the job as the step of a pipeline.")
    debugger: DebuggerEntry | None = Field(None, description="Attach SageMaker Debugger.")
    waits_for: Globs = Field(
        (), description="Cases or suites that must pass before this case starts."
    )
    given: Annotated[tuple[Given, ...], one_or_many(Given)] = Field(
        (), description="Facts that the script gets as SEATRIAL_CLAIMS or SEATRIAL_IGNORE_PACKAGES."
    )
    needs_aws: bool | str = Field(False, description="Why it is inconclusive offline.")
    stand_in: Annotated[
        StandInEntry,
        BeforeValidator(_name_or_stand_in, json_schema_input_type=StandIn | StandInEntry),
    ] = Field(StandInEntry(), description="What runs the script offline, in place of the image.")
    expect: Expect = Field(Expect(), description="How the job must end, and what it must leave.")

    @model_validator(mode="after")
    def _one_way_to_launch(self) -> Self:
        if self.distribution and "launcher" in self.model_fields_set:
            raise ValueError('"distribution" chooses the launcher. Remove one of the two.')
        without_toolkit = self.launcher in ("seatrial", "model_trainer", "image")
        if without_toolkit and self.toolkit != "optional":
            raise ValueError(
                f'the launcher {self.launcher} takes no "toolkit". Remove one of them.'
            )
        stated = {
            self.processes_per_host,
            self.distribution and self.distribution.mpi.processes_per_host,
        }
        if len(stated - {None}) > 1:
            raise ValueError('"processes_per_host" differs from the one in "distribution".')
        return self

    @property
    def may_use_own_launcher(self) -> bool:
        """Whether Seatrial's launcher can do all that the case asks of the toolkit."""
        if self.launcher == "seatrial" or self.toolkit == "tested":
            return True
        sets_toolkit = any(name.startswith("sagemaker_") for name in self.hyperparameters)
        is_plain = self.launcher in ("process", "torch_distributed") and not sets_toolkit
        return is_plain and self.toolkit == "optional" and not self.distribution

    def expanded(self) -> Self:
        """The entry with `distribution` and `metric_definitions` as the keys they stand for."""
        changes: dict[str, Any] = {}
        if options := self.distribution:
            changes = {
                "launcher": options.launcher,
                "processes_per_host": self.processes_per_host or options.mpi.processes_per_host,
                "hyperparameters": self.hyperparameters | options.hyperparameters,
            }
        algorithm = self.request.get("AlgorithmSpecification", {})
        if self.metric_definitions and isinstance(algorithm, dict):
            others = algorithm.get("MetricDefinitions")
            ours = [{"Name": name, "Regex": text} for name, text in self.metric_definitions.items()]
            metrics = {"MetricDefinitions": [*(others if isinstance(others, list) else ()), *ours]}
            changes["request"] = self.request | {"AlgorithmSpecification": algorithm | metrics}
        return self.model_copy(update=changes)

    @field_validator("checkpoints")
    @classmethod
    def _absolute_folder(cls, folder: bool | str) -> bool | str:
        if isinstance(folder, str) and not folder.startswith("/"):
            raise ValueError(f'"{folder}" is neither true, false nor an absolute path in the job.')
        return folder


class SuiteFile(Entry):
    description: str = Field("", description="What the suite is for.")
    when: When = Field(When(), description="Applies to every case, beside its own.")
    cases: tuple[CaseEntry, ...] = Field(min_length=1, description="The suite's cases.")
