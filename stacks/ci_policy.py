"""What a CI role needs in order to start runs and read their results."""

from aws_cdk import aws_iam as iam
from constructs import Construct

from .arns import Arns
from .grants import Grant, allow
from .regions import in_regions
from .step_grants import read_job_logs, read_results


def read_grants(home: Arns) -> list[Grant]:
    """For `list`, `history` and `status`, and for `show` and `logs` by a run's id."""
    return [*read_results(home), *in_regions(home.deployment, read_job_logs)]


def run_grants(home: Arns, *, waive: bool) -> list[Grant]:
    """The permissions for the commands. Changes go through a function, never to the table."""
    functions = [home.function("submit"), *([home.function("control")] if waive else [])]
    return [Grant(["lambda:InvokeFunction"], functions), *read_grants(home)]


class CiPolicies(Construct):
    def __init__(self, scope: Construct, home: Arns) -> None:
        super().__init__(scope, "Ci")
        self.with_waivers = iam.ManagedPolicy(
            self,
            "Policy",
            managed_policy_name=home.deployment.names.ci_policy,
            # CloudFormation replaces a policy whose description changes, and cannot, by its name.
            description="Lets a CI role start Seatrial runs and read their results",
        )
        allow(self.with_waivers, run_grants(home, waive=True))
        self.without_waivers = iam.ManagedPolicy(
            self,
            "Runner",
            managed_policy_name=home.deployment.names.runner_policy,
            description="Lets a CI role start Seatrial runs and read their results, but not waive",
        )
        allow(self.without_waivers, run_grants(home, waive=False))
