"""A region's bucket: packages for the jobs, and the evidence that they leave."""

from aws_cdk import Aws, Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

from seatrial.domain.settings import ISOLATED, NETWORKED, PACKAGES

from .arns import Arns
from .job_roles import WRITE_EVIDENCE
from .linters import acknowledge
from .retention import keep


class JobBucket(Construct):
    def __init__(self, scope: Construct, arns: Arns, account: str | None) -> None:
        """CloudFormation adopts a kept bucket only if `account` makes its name plain text."""
        super().__init__(scope, "Bucket")
        config = arns.deployment.config
        own = config.in_region(arns.region)
        key = kms.Key.from_key_arn(self, "Key", own.kms_key) if own.kms_key else None
        evidence_life = Duration.days(config.evidence_retention_days)
        bucket = s3.Bucket(
            self,
            "Default",
            bucket_name=arns.deployment.names.bucket(account or Aws.ACCOUNT_ID, arns.region),
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            object_ownership=s3.ObjectOwnership.BUCKET_OWNER_ENFORCED,
            encryption=s3.BucketEncryption.KMS if key else s3.BucketEncryption.S3_MANAGED,
            encryption_key=key,
            bucket_key_enabled=True if key else None,
            enforce_ssl=True,
            # Packages never expire: a rerun needs those of its frozen plan.
            lifecycle_rules=[
                s3.LifecycleRule(abort_incomplete_multipart_upload_after=Duration.days(1)),
                s3.LifecycleRule(prefix=f"{ISOLATED}/", expiration=evidence_life),
                s3.LifecycleRule(prefix=f"{NETWORKED}/", expiration=evidence_life),
            ],
        )
        keep(bucket, "Bucket")
        acknowledge(bucket, "S1", "Only the gate's roles write here; CloudTrail can record access.")
        if config.job_role:
            _admit(bucket, config.job_role, arns)


def _admit(bucket: s3.Bucket, job_role: str, arns: Arns) -> None:
    """Lets the team's own job role use the bucket, and denies it any change to the scripts."""
    evidence = [arns.objects(ISOLATED), arns.objects(NETWORKED)]
    for effect, actions, resources in [
        (iam.Effect.ALLOW, ["s3:ListBucket"], [arns.bucket]),
        (iam.Effect.ALLOW, ["s3:GetObject"], [arns.objects(PACKAGES), *evidence]),
        (iam.Effect.ALLOW, WRITE_EVIDENCE, evidence),
        (iam.Effect.DENY, ["s3:Put*", "s3:Delete*"], [arns.bucket, arns.objects(PACKAGES)]),
    ]:
        bucket.add_to_resource_policy(
            iam.PolicyStatement(
                effect=effect,
                principals=[iam.ArnPrincipal(job_role)],
                actions=actions,
                resources=resources,
            )
        )
