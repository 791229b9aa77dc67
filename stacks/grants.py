"""Permissions as values. Each wildcard carries its reason, which cdk-nag is then given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from aws_cdk import Aws
from aws_cdk import aws_iam as iam

from .linters import acknowledge

NO_RESOURCE = "These actions cannot be limited to a resource."
OWN_WORKLOADS = "Workloads are named as they are created, with this gate's prefix."
OWN_OBJECTS = "Objects are named as they are written, under one prefix of this gate's bucket."
OWN_EXECUTIONS = "Executions of this gate's machine are named as they start."
RESERVED_CAPACITY = "SageMaker names the blocks of capacity that a training plan holds."
JOB_LOGS = "SageMaker names the streams of its log group after the jobs."


@dataclass(frozen=True)
class Grant:
    """One IAM statement. With no resources it is left out."""

    actions: Sequence[str]
    resources: Sequence[str]
    why_wildcard: str = ""
    conditions: Mapping[str, Mapping[str, object]] = field(default_factory=dict)


def allow(holder: iam.Role | iam.ManagedPolicy, grants: Iterable[Grant]) -> None:
    given: list[Grant] = []
    for grant in grants:
        if not grant.resources or grant in given:
            continue
        given.append(grant)
        statement = iam.PolicyStatement(
            actions=list(grant.actions),
            resources=list(grant.resources),
            conditions=dict(grant.conditions) or None,
        )
        if isinstance(holder, iam.Role):
            holder.add_to_policy(statement)
        else:
            holder.add_statements(statement)
        for resource in grant.resources:
            if "*" in resource and grant.why_wildcard:
                acknowledge(holder, f"IAM5[Resource::{_as_reported(resource)}]", grant.why_wildcard)


def passing_to_sagemaker(roles: Sequence[str]) -> Grant:
    only_sagemaker = {"StringEquals": {"iam:PassedToService": "sagemaker.amazonaws.com"}}
    return Grant(["iam:PassRole"], roles, "They are one region's roles.", only_sagemaker)


def _as_reported(arn: str) -> str:
    return arn.replace(Aws.PARTITION, "<AWS::Partition>").replace(
        Aws.ACCOUNT_ID, "<AWS::AccountId>"
    )
