"""Requests that the gate changes or refuses, and tests that need more than an empty account."""

# ruff: noqa: F811

import boto3
import pytest
from test_boto3 import sagemaker, start, wait  # noqa: F401

NEW, OLD = "pytorch-training:2.9.0-cpu", "pytorch-training:2.8.0-cpu"
KEY = "arn:aws:kms:us-west-2:111122223333:key/1234"
OUTPUT = {"S3OutputPath": "s3://our-results/out"}
PROTECTED = {
    "vpc": {"VpcConfig": {"Subnets": ["subnet-1"], "SecurityGroupIds": ["sg-1"]}},
    "key": {"OutputDataConfig": OUTPUT | {"KmsKeyId": KEY}},
    "spot": {"EnableManagedSpotTraining": True},
}
RULES = "895741380848.dkr.ecr.us-west-2.amazonaws.com/sagemaker-debugger-rules:latest"
DEBUGGED = {
    "DebugRuleConfigurations": [{"RuleConfigurationName": "AllZero", "RuleEvaluatorImage": RULES}],
    "DebugHookConfig": {"S3OutputPath": "s3://our-results/tensors"},
}


def channel(uri):
    source = {"S3DataSource": {"S3DataType": "S3Prefix", "S3Uri": uri}}
    return {"InputDataConfig": [{"ChannelName": "training", "DataSource": source}]}


def test_another_image_that_would_pass(start, wait):
    with pytest.raises(Exception, match="Failed"):
        wait(start(image=OLD, divisor=0))


def test_two_images(start, wait):
    assert wait(start(image=NEW))["TrainingJobStatus"] == wait(start())["TrainingJobStatus"]


def test_describes_what_ran(start, wait):
    described = wait(start(fields={"RetryStrategy": {"MaximumRetryAttempts": 2}}))
    assert "RetryStrategy" not in described
    assert "/pytorch-training@sha256:" in described["AlgorithmSpecification"]["TrainingImage"]
    assert not described["RoleArn"].endswith("role/ours")


def test_asserts_on_what_was_left_out(start, wait):
    retries = {"MaximumRetryAttempts": 2}
    assert wait(start(fields={"RetryStrategy": retries}))["RetryStrategy"] == retries


def test_debugs(start, wait):
    described = wait(start(fields=DEBUGGED))
    assert described["DebugRuleConfigurations"][0]["RuleConfigurationName"] == "AllZero"
    assert described["DebugHookConfig"] == DEBUGGED["DebugHookConfig"]
    assert described["DebugRuleEvaluationStatuses"][0]["RuleEvaluationStatus"] == "NoIssuesFound"


@pytest.mark.parametrize("name", PROTECTED)
def test_protected(start, sagemaker, name):
    job = start(fields=PROTECTED[name])
    assert sagemaker.describe_training_job(TrainingJobName=job)


def test_lacks_its_own_module(start, wait):
    wait(start(module="sums"))


def test_lacks_a_library(start, wait):
    wait(start(module="humanize"))


def test_calls_what_torch_lacks(start, wait):
    wait(start(module="torch", call="zeroes"))


def test_has_data_in_s3(start, wait, archive):
    job = start(fields=channel("s3://our-data/year=2026/"), script="local/train.py")
    assert archive(wait(job)["ModelArtifacts"]["S3ModelArtifacts"]) == {"algo-1": "15"}


def test_lacks_data_in_s3(start, wait):
    wait(start(fields=channel("s3://our-data/year=2025/")))


@pytest.mark.parametrize("name", ["/ours/known", "/theirs"])
def test_reads_a_parameter(name):
    assert boto3.client("ssm").get_parameter(Name=name)["Parameter"]["Value"] == "42"
