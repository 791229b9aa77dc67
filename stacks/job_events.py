"""Brings SageMaker's state changes from every region to the function that wakes a case.

They travel on a bus of the gate's own, so that no other rule at home sees another region's jobs.
"""

from typing import Any

from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from seatrial.aws.names import JOB_CHANGED, PIPELINE_CHANGED, Names

from .arns import Arns
from .grants import Grant, allow


class JobEventForwarding(Construct):
    """In each region. The home region's also has the bus, so its stack is deployed first."""

    def __init__(self, scope: Construct, here: Arns) -> None:
        super().__init__(scope, "JobEvents")
        deployment, names = here.deployment, here.deployment.names
        bus = Arns(deployment, deployment.home).of("events", f"event-bus/{names.job_events}")
        role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("events.amazonaws.com"))
        allow(role, [Grant(["events:PutEvents"], [bus])])
        rule = events.CfnRule(
            self,
            "Forward",
            name=names.job_events,
            event_pattern=_pattern(names),
            state="ENABLED",
            targets=[events.CfnRule.TargetProperty(id="Home", arn=bus, role_arn=role.role_arn)],
        )
        if here.region == deployment.home:
            rule.node.add_dependency(events.EventBus(self, "Bus", event_bus_name=names.job_events))


def wake_on_job_events(scope: Construct, names: Names, wake: lambda_.IFunction) -> None:
    """At home. A lost event needs no dead letter, since a poll makes up for it."""
    pattern = _pattern(names)
    events.Rule(
        scope,
        "wake",
        rule_name=f"{names.gate}-wake",
        event_bus=events.EventBus.from_event_bus_name(scope, "JobEventBus", names.job_events),
        event_pattern=events.EventPattern(
            source=["aws.sagemaker"],
            detail_type=[JOB_CHANGED, PIPELINE_CHANGED],
            detail=pattern["detail"],
        ),
        targets=[targets.LambdaFunction(wake)],
    )


def _pattern(names: Names) -> dict[str, Any]:
    """A job of the gate's has got its instances or has ended, or a pipeline's execution has."""
    job = {"TrainingJobName": [{"prefix": names.workload_prefix}]}
    pipeline = {"pipelineArn": [{"wildcard": f"*:pipeline/{names.workload_prefix}*"}]}
    changes = [
        {**job, "SecondaryStatus": ["Downloading"]},
        {**job, "TrainingJobStatus": ["Completed", "Failed", "Stopped"]},
        {**pipeline, "currentPipelineExecutionStatus": ["Succeeded", "Failed", "Stopped"]},
    ]
    kinds = [JOB_CHANGED, PIPELINE_CHANGED]
    return {"source": ["aws.sagemaker"], "detail-type": kinds, "detail": {"$or": changes}}
