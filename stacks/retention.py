"""What outlives a stack, and for how long logs are kept."""

from aws_cdk import CfnResource, RemovalPolicy
from aws_cdk import aws_logs as logs
from constructs import Construct


def keep(construct: Construct, logical_id: str) -> None:
    """Keeps a resource through `cdk destroy`, under an id that no refactoring can change."""
    resource = construct.node.default_child or construct
    assert isinstance(resource, CfnResource)
    resource.override_logical_id(logical_id)
    resource.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)


def log_group(scope: Construct, name: str, days: int) -> logs.LogGroup:
    group = logs.LogGroup(scope, "Logs", log_group_name=name, removal_policy=RemovalPolicy.DESTROY)
    resource = group.node.default_child
    assert isinstance(resource, logs.CfnLogGroup)
    resource.retention_in_days = days  # The construct takes only an enumeration's members.
    return group
