"""A bucket, an image and a job's role on the shared emulator, and an endpoint in front of them."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import boto3
from botocore.config import Config

from seatrial.offline.images import StandInImage
from seatrial.offline.sagemaker.endpoint import Endpoint
from tests.e2e.quick_hosts import QuickHosts
from tests.e2e.waiting import eventually
from tests.unit.offline.sagemaker.builders import REGION, request

JOB_ACTIONS = (
    "ecr:GetAuthorizationToken",
    "ecr:BatchGetImage",
    "ecr:GetDownloadUrlForLayer",
    "ecr:BatchCheckLayerAvailability",
    "s3:GetObject",
    "s3:PutObject",
    "s3:ListBucket",
    "logs:CreateLogGroup",
    "logs:CreateLogStream",
    "logs:PutLogEvents",
)


class Account:
    def __init__(self, emulator):
        self.emulator = emulator
        self.s3 = emulator.client("s3", REGION)
        self.bucket = self.new_bucket(REGION)
        self.repository = _name()
        digest = emulator.push(self.repository, "1", StandInImage(self.repository), age=1)
        self.image = f"000000000000.dkr.ecr.{REGION}.amazonaws.com/{self.repository}@{digest}"
        self.job_role = self.new_role(JOB_ACTIONS)
        self.session = boto3.Session()

    def new_bucket(self, region):
        name, where = _name(), {"LocationConstraint": region}
        self.emulator.client("s3", region).create_bucket(
            Bucket=name, CreateBucketConfiguration=where
        )
        return name

    def new_role(self, actions):
        iam, name = self.emulator.client("iam"), _name()
        trust = _policy(Action="sts:AssumeRole", Principal={"Service": "sagemaker.amazonaws.com"})
        role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]
        policy = _policy(Action=list(actions), Resource="*")
        iam.put_role_policy(RoleName=name, PolicyName="all", PolicyDocument=policy)
        return role["Arn"]

    def request(self, behaviour="completes", image=None, **fields):
        algorithm = {"TrainingImage": image or self.image, "TrainingInputMode": "File"}
        ours = {
            "AlgorithmSpecification": algorithm,
            "RoleArn": self.job_role,
            "OutputDataConfig": {"S3OutputPath": f"s3://{self.bucket}/out"},
            "Environment": {"QUICK_JOB": behaviour} if behaviour else {},
            "EnableNetworkIsolation": True,
        }
        return request(_name(), **ours | fields)

    def channel(self, name, prefix, bucket=None, **source):
        uri = f"s3://{bucket or self.bucket}/{prefix}"
        source = {"S3DataType": "S3Prefix", "S3Uri": uri, **source}
        return {"ChannelName": name, "DataSource": {"S3DataSource": source}}

    def put(self, files):
        for key, text in files.items():
            self.s3.put_object(Bucket=self.bucket, Key=key, Body=text.encode())

    def get(self, key):
        return self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    @contextmanager
    def serving(self, folder, hosts=None, **options):
        with Endpoint(self.emulator, hosts or QuickHosts(), folder, **options) as endpoint:
            yield Served(self, endpoint)


@dataclass
class Served:
    account: Account
    endpoint: Endpoint

    def __post_init__(self):
        self.client = self.client_for(REGION)

    def client_for(self, region, role=None):
        return self.account.session.client(
            "sagemaker",
            region,
            endpoint_url=self.endpoint.url,
            aws_access_key_id=self.account.emulator.access_key(role) if role else "test",
            aws_secret_access_key="test",
            config=Config(proxies={}, retries={"total_max_attempts": 1}),
        )

    def start(self, sent):
        self.client.create_training_job(**sent)
        return sent["TrainingJobName"]

    def describe(self, name):
        return self.client.describe_training_job(TrainingJobName=name)

    def until(self, name, *secondary_statuses):
        eventually(lambda: self.describe(name)["SecondaryStatus"] in secondary_statuses)
        return self.describe(name)

    def run(self, sent):
        return self.until(self.start(sent), "Completed", "Failed", "Stopped", "MaxRuntimeExceeded")


def _name():
    return f"endpoint-{uuid4().hex[:12]}"


def _policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})
