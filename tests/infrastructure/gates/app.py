"""A team's own CDK app, with three gates and a stack of its own that uses one."""

import sys
from pathlib import Path

from aws_cdk import App, CfnTag, Environment, Stack, Validations, aws_cloudwatch, aws_iam, aws_s3
from cdk_nag import AwsSolutionsChecks

from seatrial.stacks.gate import add_gate

app = App(outdir=sys.argv[1], context={"@aws-cdk/core:validateAgainstDefaultRules": True})
homes = [
    add_gate(app, Path(__file__).with_name(f"{name}.yaml")) for name in ("plain", "locked", "lone")
]
theirs = Stack(app, "theirs", env=Environment(region="us-west-2"))
role = aws_iam.Role(theirs, "Ci", assumed_by=aws_iam.AccountRootPrincipal())
role.add_managed_policy(homes[0].ci_policy)
aws_s3.Bucket(theirs, "Careless")  # Shows that cdk-nag is looking.
empty = [CfnTag(key="team", value="")]  # And that the CDK's own validation is.
aws_cloudwatch.CfnDashboard(theirs, "Mistagged", dashboard_body="{}", tags=empty)
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
app.synth()
