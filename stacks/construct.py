"""The `Gate` construct, and its props."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from aws_cdk import App, Duration, Stack, Stage, Token
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_ecr as ecr
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct
from pydantic_core import to_jsonable_python

from seatrial.aws.names import EVENT_SOURCE, RUN_ENDED, TAG_PROMOTED, Metric
from seatrial.config.gate import LogRetention, RegionConfig
from seatrial.config.loading import parse_config, read_config
from seatrial.config.rule import Rule
from seatrial.config.yaml_file import Document
from seatrial.model.errors import UsageError
from seatrial.planning.project import load_project

from .arns import Arns
from .ci_policy import read_grants, run_grants
from .deployment import Deployment
from .grants import Grant
from .monitoring import count
from .stacks import add_stacks

_Rules = Rule | Sequence[Rule]


class GateProps(TypedDict, total=False):
    """Each replaces the configuration's key of that name. `kms_keys` adds to `per_region`."""

    name: str
    regions: Sequence[str]
    repositories: Mapping[str, _Rules] | Mapping[ecr.IRepository, _Rules]
    capacity_wait: Duration
    budget: float
    daily_budget: float
    fail_fast: bool
    max_waiver: Duration
    prices: Mapping[str, float]
    replication: Literal["managed", "existing"]
    per_region: Mapping[str, RegionConfig]
    kms_keys: Mapping[str, kms.IKey]
    tags: Mapping[str, str]
    permissions_boundary: str
    job_role: iam.IRole | str
    bootstrap_qualifier: str
    log_retention_days: LogRetention
    evidence_retention_days: int
    replica_retention_days: int
    judge_memory: int


def as_keys(props: GateProps, written: Mapping[str, Any]) -> dict[str, Any]:
    """The props as plain data. `written` is what the configuration file holds."""
    keys: dict[str, Any] = {name: value for name, value in props.items() if name != "kms_keys"}
    if "repositories" in props:
        keys["repositories"] = {
            _repository_name(repository): rules
            for repository, rules in props["repositories"].items()
        }
    keys |= {name: f"{v.to_seconds():f}s" for name, v in keys.items() if isinstance(v, Duration)}
    if (role := props.get("job_role")) and not isinstance(role, str):
        keys["job_role"] = _known(role.role_arn, "job_role", "iam.Role.from_role_arn")
    keys.update(to_jsonable_python(keys, exclude_none=True))
    for region, key in props.get("kms_keys", {}).items():
        per_region = keys.setdefault("per_region", written.get("per_region") or {})
        arn = _known(key.key_arn, f"kms_keys.{region}", "kms.Key.from_key_arn")
        per_region[region] = (per_region.get(region) or {}) | {"kms_key": arn}
    return keys


def _repository_name(repository: str | ecr.IRepository) -> str:
    if isinstance(repository, str):
        return _known(repository, "repositories", "ecr.Repository.from_repository_name")
    # A repository of this app tells its name as a token, even if it was given one.
    resource = repository.node.default_child
    given = resource.repository_name if isinstance(resource, ecr.CfnRepository) else None
    remedy = "a repository_name, or ecr.Repository.from_repository_name"
    return _known(given or repository.repository_name, "repositories", remedy)


def _known(value: str, prop: str, remedy: str) -> str:
    """The Lambdas' asset holds these values, and an asset cannot hold a token."""
    if Token.is_unresolved(value):
        raise UsageError(f"the prop {prop}: the value must be known at synth. Use {remedy}.")
    return value


_Standing = Literal["passed", "failed", "inconclusive"]


class Gate(Construct):
    """A gate's stacks, in an App or a Stage: one at home, and one for each region.

    It is configured by the file `config`, by props, or by both. Without a file, the paths of suites
    are relative to the current folder. In a Stage the gate's name ends in the Stage's, unless the
    prop `name` is given. Raises `UsageError` if the configuration or a suite is wrong.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: str | Path | None = None,
        **props: Unpack[GateProps],
    ) -> None:
        super().__init__(scope, id)
        document = read_config(Path(config)) if config else Document("", Path("Gate"))
        document.override(as_keys(props, document.data if isinstance(document.data, dict) else {}))
        stage = Stage.of(self)
        if stage and not App.is_app(stage) and "name" not in props:
            document.override({"name": f"{parse_config(document).name}-{stage.stage_name.lower()}"})
        deployment = Deployment(load_project(document, sdk=True))
        self._home = Arns(deployment, deployment.home)

        self.name = deployment.config.name
        self.home_stack = home = add_stacks(self, deployment)
        self.table = home.table
        self.run_machine, self.case_machine = home.run_machine, home.case_machine
        self.verdict_topic, self.alarm_topic = home.verdict_topic, home.alarm_topic
        self.chat_topic = home.chat_topic
        self.ci_policy, self.runner_policy = home.ci_policy, home.runner_policy
        self.approver_policy = home.approver_policy
        for repository in props.get("repositories", ()):
            if isinstance(repository, ecr.Repository):
                home.add_stack_dependency(Stack.of(repository))

    def grant_run(self, grantee: iam.IGrantable, *, waive: bool = False) -> iam.Grant:
        """Allows starting, cancelling and reading runs. `waive` adds an approver's commands."""
        return _grant(grantee, run_grants(self._home, waive=waive))

    def grant_read(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allows reading the results table and the jobs' logs."""
        return _grant(grantee, read_grants(self._home))

    def on_run_ended(
        self,
        id: str,
        *,
        target: events.IRuleTarget | None = None,
        standing: _Standing | Sequence[_Standing] = ("passed", "failed", "inconclusive"),
        include_partial: bool = False,
    ) -> events.Rule:
        """A rule in the home stack for this gate's `Run Ended` events."""
        detail: dict[str, Sequence[object]] = {
            "standing": [standing] if isinstance(standing, str) else list(standing),
            "partial": [False, True] if include_partial else [False],
        }
        return self._on(id, RUN_ENDED, detail, target)

    def on_promoted(
        self,
        id: str,
        *,
        target: events.IRuleTarget | None = None,
        repository: str | None = None,
        tag: str | None = None,
    ) -> events.Rule:
        """A rule in the home stack for each move of a promoted tag, or of the one that is named."""
        named = {"repository": repository, "tag": tag}
        return self._on(id, TAG_PROMOTED, {k: [v] for k, v in named.items() if v}, target)

    def _on(
        self,
        id: str,
        kind: str,
        fields: Mapping[str, Sequence[object]],
        target: events.IRuleTarget | None,
    ) -> events.Rule:
        detail = {"gate": [self.name], **fields}
        pattern = events.EventPattern(source=[EVENT_SOURCE], detail_type=[kind], detail=detail)
        targets = [target] if target else []
        return events.Rule(self.home_stack, id, event_pattern=pattern, targets=targets)

    def metric(self, name: str) -> cloudwatch.Metric:
        """One of the gate's counts, such as `CasesFailed`, summed over 5 minutes."""
        return count(self._home.deployment.names, Metric(name), self._home.region)

    def metric_runs_passed(self) -> cloudwatch.Metric:
        return self.metric(Metric.RUNS_PASSED)

    def metric_runs_failed(self) -> cloudwatch.Metric:
        return self.metric(Metric.RUNS_FAILED)

    def metric_runs_inconclusive(self) -> cloudwatch.Metric:
        return self.metric(Metric.RUNS_INCONCLUSIVE)

    def metric_failovers(self) -> cloudwatch.Metric:
        return self.metric(Metric.FAILOVERS)

    def metric_step_failures(self) -> cloudwatch.Metric:
        return self.metric(Metric.STEP_FAILURES)


def _grant(grantee: iam.IGrantable, grants: Sequence[Grant]) -> iam.Grant:
    first, *rest = (
        iam.Grant.add_to_principal(
            grantee=grantee,
            actions=list(grant.actions),
            resource_arns=list(grant.resources),
            conditions=dict(grant.conditions) or None,
        )
        for grant in grants
        if grant.resources
    )
    for grant in rest:
        first = first.combine(grant)
    return first
