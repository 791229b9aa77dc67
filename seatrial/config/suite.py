"""A suite file, as people write it. Built-in suites and users' suites have this one format."""

from typing import Annotated, Any, Literal, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from seatrial.config.gate import Framework, InstanceChoice
from seatrial.domain.case import Distribution, Driver, InputMode, Launcher
from seatrial.domain.expect import Expect
from seatrial.domain.fields import (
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
from seatrial.domain.image import Accelerator

MAX_TIMEOUT = 4 * 3600
MAX_EXECUTIONS = 10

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
    if value.startswith("s3://"):
        raise ValueError(f"S3 data needs a URI for each region: {{s3: {{us-west-2: {value}}}}}.")
    return {"path": value}


def _or_empty(value: Any) -> Any:
    return {} if value is None or value is True else value


Paths = Annotated[tuple[str, ...], Field(min_length=1), one_or_many(str)]
S3Uri = Annotated[
    str, matching(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[^*?]{0,950})?", "an S3 URI")
]
ChannelName = Annotated[
    str, matching(r"[A-Za-z0-9._-]{1,64}", 'a channel name: up to 64 letters, digits or "._-"')
]
VariableName = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]{0,511}", "the name of an environment variable")
]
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
    s3: dict[Region, S3Uri] = Field({}, description="A URI for each region that has the data.")
    content_type: str | None = Field(None, max_length=256, description="Such as text/csv.")
    distribution: Distribution = Field("FullyReplicated", description="Or `ShardedByS3Key`.")
    input_mode: InputMode = Field("File", description="Or `FastFile` or `Pipe`.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.path) == bool(self.s3):
            raise ValueError('a channel needs either "path" or "s3".')
        return self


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
    when: When = Field(When(), description="The images that the case is for. Default: all.")
    source: Paths | None = Field(
        None, description="A folder, or several folders and files to merge; relative to this file."
    )
    entry_point: str | None = Field(None, description="The script to run, within the source.")
    launcher: Launcher = Field("process", description="What starts the script.")
    driver: Driver | None = Field(None, description="For model_trainer. Default: torchrun.")
    instance_type: InstanceChoice = Field(description="One type, or one for each accelerator.")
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
    expect: Expect = Field(Expect(), description="How the job must end, and what it must leave.")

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
