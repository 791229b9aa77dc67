"""What a CI role needs in order to start runs and read their results."""

from aws_cdk import aws_iam as iam
from constructs import Construct

from .arns import Arns
from .grants import Grant, allow
from .step_grants import read_job_logs, read_results


def read_grants(home: Arns) -> list[Grant]:
    """The permissions for `list`, and for `show` and `logs` by a run's id."""
    regions = (Arns(home.deployment, region) for region in home.deployment.regions)
    return [*read_results(home), *(grant for there in regions for grant in read_job_logs(there))]


def run_grants(home: Arns) -> list[Grant]:
    """The permissions for every command. Changes go through the control step, never directly."""
    return [Grant(["lambda:InvokeFunction"], [home.function("control")]), *read_grants(home)]


class CiPolicy(Construct):
    def __init__(self, scope: Construct, home: Arns) -> None:
        super().__init__(scope, "Ci")
        self.policy = iam.ManagedPolicy(
            self,
            "Policy",
            managed_policy_name=home.deployment.names.ci_policy,
            description="Lets a CI role start Seatrial runs and read their results",
        )
        allow(self.policy, run_grants(home))
