import json

import pytest

from tests.infrastructure.templates import ACCOUNT, listed

LOCKED = ("locked-home", "locked-eu-west-1", "locked-eu-central-1")
KEY = f"arn:aws:kms:eu-west-1:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
TEAM_ROLE = f"arn:aws:iam::{ACCOUNT}:role/team/training"
TAKE_NO_TAGS = {
    "AWS::IAM::ManagedPolicy",
    "AWS::IAM::Policy",
    "AWS::Lambda::Permission",
    "AWS::S3::BucketPolicy",
    "AWS::SNS::TopicPolicy",
    "AWS::SQS::QueuePolicy",
}


def settings(assembly, stack):
    return json.loads((assembly.bundle(stack) / "deployment/settings.json").read_text())


@pytest.mark.parametrize("stack", LOCKED)
def test_every_role_has_the_boundary(stack, assembly):
    boundaries = {
        role["PermissionsBoundary"] for role in assembly[stack].properties("AWS::IAM::Role")
    }
    assert boundaries == {f"arn:aws:iam::{ACCOUNT}:policy/team-boundary"}


@pytest.mark.parametrize("stack", LOCKED)
def test_every_resource_that_takes_tags_has_the_teams(stack, assembly):
    untagged = {
        resource["Type"]
        for resource in assembly[stack].resources().values()
        if {"Key": "cost-centre", "Value": "ml-42"} not in resource["Properties"].get("Tags", [])
    }
    assert untagged <= TAKE_NO_TAGS


@pytest.mark.parametrize("stack", LOCKED)
def test_the_qualifier_picks_the_bootstrap(stack, assembly):
    assert "/cdk-bootstrap/team/version" in assembly[stack].path.read_text()
    assert "hnb659fds" not in assembly[stack].path.read_text()


def test_the_key_encrypts_the_bucket_and_the_table_and_its_users_may_use_it(assembly):
    home, region = assembly["locked-home"], assembly["locked-eu-west-1"]
    assert KEY in str(region.only("AWS::S3::Bucket")["BucketEncryption"])
    assert home.only("AWS::DynamoDB::Table")["SSESpecification"]["KMSMasterKeyId"] == KEY
    assert region.granted("locked-eu-west-1-isolated-job", "kms:CreateGrant") == {KEY}
    assert "GrantIsForAWSResource" not in region.path.read_text()  # SageMaker does not set it.
    assert home.granted("locked-launch", "kms:GenerateDataKey") == {KEY}
    assert home.granted("locked-judge", "kms:Decrypt") == {KEY}


def test_a_region_with_no_key_or_subnets_gets_no_rights_to_them(assembly):
    action = "ec2:CreateNetworkInterface"
    assert assembly["locked-eu-west-1"].granted("locked-eu-west-1-network-job", action)
    plain = assembly["locked-eu-central-1"].path.read_text()
    assert "ec2:" not in plain
    assert "kms:" not in plain


def test_jobs_are_given_the_network_the_key_and_the_tags(assembly):
    deployed = settings(assembly, "locked-home")
    site = deployed["regions"]["eu-west-1"]
    assert (site["subnets"], site["security_groups"]) == (["subnet-0a", "subnet-0b"], ["sg-0c"])
    assert site["kms_key"] == KEY
    assert deployed["tags"] == {"cost-centre": "ml-42"}


def test_the_teams_own_job_role_replaces_ours(assembly):
    site = settings(assembly, "lone-home")["regions"]["us-west-2"]
    assert site["isolated_role"] == site["network_role"] == TEAM_ROLE
    region = assembly["lone-us-west-2"]
    trusted = [r for r in region.properties("AWS::IAM::Role") if "sagemaker." in str(r)]
    assert [role["RoleName"] for role in trusted] == ["lone-us-west-2-pipeline"]
    assert region.granted("lone-us-west-2-pipeline", "iam:PassRole") == {TEAM_ROLE}
    assert TEAM_ROLE in assembly["lone-home"].granted("lone-launch", "iam:PassRole")


def test_the_teams_own_job_role_cannot_alter_scripts(assembly):
    policy = assembly["lone-us-west-2"].only("AWS::S3::BucketPolicy")["PolicyDocument"]
    [denial] = [
        each
        for each in policy["Statement"]
        if each["Effect"] == "Deny" and each["Principal"] == {"AWS": TEAM_ROLE}
    ]
    assert set(denial["Action"]) == {"s3:Put*", "s3:Delete*"}
    assert f"arn:aws:s3:::lone-{ACCOUNT}-us-west-2/packages/*" in listed(denial["Resource"])
