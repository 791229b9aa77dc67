"""What a CI role needs in order to start runs and read their results."""

from aws_cdk import aws_iam as iam
from constructs import Construct

from .arns import Arns
from .grants import Grant, allow
from .step_grants import read_job_logs, read_results


class CiPolicy(Construct):
    """It cannot write to the table or start a job: every change goes through the control step."""

    def __init__(self, scope: Construct, home: Arns) -> None:
        super().__init__(scope, "Ci")
        deployment = home.deployment
        self.policy = iam.ManagedPolicy(
            self,
            "Policy",
            managed_policy_name=deployment.names.ci_policy,
            description="Lets a CI role start Seatrial runs and read their results",
        )
        allow(self.policy, [Grant(["lambda:InvokeFunction"], [home.function("control")])])
        allow(self.policy, read_results(home))
        for region in deployment.regions:
            allow(self.policy, read_job_logs(Arns(deployment, region)))
