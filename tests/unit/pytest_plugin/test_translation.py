"""A request becomes a case from which the gate makes the same request."""

import io
import json
from types import SimpleNamespace

import pytest

from seatrial.aws.job_request import job_arguments
from seatrial.config.suite import StandInEntry
from seatrial.planning.packages import Archives
from seatrial.pytest_plugin.call_site import CallSite, call_site
from seatrial.pytest_plugin.translation.inputs import NotCarried
from seatrial.pytest_plugin.translation.protections import confined_to
from seatrial.pytest_plugin.translation.translator import Translator
from tests.unit.planning.builders import plan_of, requests_in, write_project

SCRIPT = b'import horovod.torch\nraise ValueError(f"rank {1} fails (on purpose)")\n'


class Bucket:
    def __init__(self, objects):
        archives = Archives()
        source = archives[archives.add({"train.py": SCRIPT}).sha256]
        self._objects = {"job/sourcedir.tar.gz": source, **objects}

    def get_paginator(self, _):
        def paginate(Bucket, Prefix):
            found = [{"Key": k, "Size": len(v)} for k, v in self._objects.items()]
            return [{"Contents": [each for each in found if each["Key"].startswith(Prefix)]}]

        return SimpleNamespace(paginate=paginate)

    def get_object(self, Bucket, Key):
        return {"Body": io.BytesIO(self._objects[Key])}


def channel(uri, kind="S3Prefix"):
    source = {"S3DataSource": {"S3DataType": kind, "S3Uri": uri}}
    return {"InputDataConfig": [{"ChannelName": "train", "DataSource": source}]}


def translated(folder, values=(), objects=(), site=None, region=None, **fields):
    script = {
        "sagemaker_program": "train.py",
        "sagemaker_submit_directory": "s3://ours/job/sourcedir.tar.gz",
    }
    request = {
        "AlgorithmSpecification": {"TrainingImage": "theirs", "TrainingInputMode": "File"},
        "HyperParameters": {k: json.dumps(v) for k, v in (script | dict(values)).items()},
        "ResourceConfig": {"InstanceType": "ml.p4d.24xlarge", "InstanceCount": 2},
        "StoppingCondition": {"MaxRuntimeInSeconds": 86400},
        **fields,
    }
    translator = Translator(folder, 3600, StandInEntry(), readable=not region)
    return translator.translate(request, Bucket(dict(objects)), "one", site or CallSite(), region)


@pytest.mark.parametrize(
    ("values", "launcher"),
    [
        ({"a": [1, "b"], "c": {"d": None}, "e": "f g", "h": "1.10", "i": "no", "j": 1e-5}, None),
        ({"k": None, "l": "", "m": "007", "n": "é # ü: 2", "o": "2026-01-02"}, None),
        ({"sagemaker_mpi_enabled": True, "sagemaker_mpi_num_of_processes_per_host": 3}, "mpi"),
        ({"sagemaker_torch_distributed_enabled": True}, "torch_distributed"),
        ({"sagemaker_mpi_enabled": False, "sagemaker_parameter_server_enabled": True}, None),
        ({"command": "a; b"}, "image"),
        ({"sagemaker_torch_distributed_enabled": True, "log": 1}, "image"),
    ],
)
def test_every_hyperparameter_is_sent_as_the_test_sent_it(tmp_path, values, launcher):
    translation = translated(tmp_path, values)
    assert translation.entry.get("launcher") == launcher
    plan = plan_of(write_project(tmp_path), suite=translation.suite.suite)
    [sent] = map(job_arguments, requests_in(plan))
    assert {k: json.dumps(v) for k, v in values.items()}.items() <= sent["HyperParameters"].items()
    assert sent["HyperParameters"]["sagemaker_program"] == '"train.py"'


def test_uploaded_data_becomes_a_folder_and_other_data_keeps_its_uri(tmp_path):
    objects = {"data/a/b.csv": b"1"}
    assert translated(tmp_path, (), objects, **channel("s3://ours/data")).entry["channels"] == {
        "train": "./data/train"
    }
    assert (tmp_path / "data/train/a/b.csv").read_text() == "1"
    elsewhere = translated(tmp_path, **channel("s3://theirs/sets"))
    assert elsewhere.entry["channels"]["train"] == elsewhere.absent_data[0] == "s3://theirs/sets"


def test_what_is_changed_or_left_out_is_said(tmp_path):
    translation = translated(
        tmp_path, {"model_dir": "s3://ours/m"}, RetryStrategy={"MaximumRetryAttempts": 2}
    )
    assert translation.entry["hyperparameters"] == {"model_dir": "/opt/ml/checkpoints/model_dir"}
    assert (translation.entry["timeout"], translation.entry["stand_in"]) == ("1h", "horovod")
    assert ["retries" in translation.notes[0], "model_dir" in translation.notes[1]] == [True, True]


def test_a_planned_failure_must_show_the_scripts_own_words(tmp_path):
    expect = translated(tmp_path, site=CallSite(expects_failure=True)).entry["expect"]
    assert (expect["status"], expect["logs"]) == ("failed", [r"fails \(on purpose\)"])


@pytest.mark.parametrize(
    ("fields", "objects", "reason"),
    [
        (channel("s3://ours/list", "ManifestFile"), {}, "is not a prefix in S3"),
        (channel("s3://ours/data"), {"data/../../up": b""}, "leads out of its folder"),
        ({}, {"job/sourcedir.tar.gz": b"junk"}, "cannot be unpacked"),
        ({"ResourceConfig": {"InstanceType": "ml.z9.large"}}, {}, "unknown instance type"),
        ({"AlgorithmSpecification": {"AlgorithmName": "a"}}, {}, "and no image"),
    ],
)
def test_a_job_that_cannot_be_a_case_says_why(tmp_path, fields, objects, reason):
    with pytest.raises(NotCarried, match=reason):
        translated(tmp_path, (), objects, **fields)


def test_the_call_site_tells_a_planned_failure_from_a_later_one():
    def fit():
        sites.append(call_site())
        raise RuntimeError("on purpose")

    sites = [call_site()]
    with pytest.raises(RuntimeError, match="purpose"):
        fit()
    expectation = pytest.raises(RuntimeError)
    with expectation:
        fit()
    assert [(site.expects_failure, site.match) for site in sites] == [
        (False, None),
        (True, "purpose"),
        (True, None),
    ]
    assert len(sites[0].assertions) == 2


RULE = {
    "RuleConfigurationName": "AllZero",
    "RuleEvaluatorImage": "895741380848.dkr.ecr.us-west-2.amazonaws.com/sagemaker-debugger-rules",
    "RuleParameters": {"rule_to_invoke": "AllZero"},
}
COLLECTIONS = [{"CollectionName": "gradients"}]
DEBUGGED = {
    "DebugRuleConfigurations": [RULE],
    "DebugHookConfig": {"S3OutputPath": "s3://ours/t", "CollectionConfigurations": COLLECTIONS},
    "ProfilerConfig": {"S3OutputPath": "s3://ours/p"},
}


def test_debuggers_built_in_rules_run_in_the_region_of_their_image(tmp_path):
    region = confined_to(DEBUGGED, "us-west-2", None)
    translation = translated(tmp_path, region=region, **DEBUGGED)
    plan = plan_of(write_project(tmp_path), suite=translation.suite.suite)
    [sent] = map(job_arguments, requests_in(plan))
    assert (translation.entry["regions"], translation.notes) == (["us-west-2"], ())
    assert sent["DebugRuleConfigurations"] == [RULE]
    assert sent["DebugHookConfig"]["CollectionConfigurations"] == COLLECTIONS
    assert sent["ProfilerConfig"]["ProfilingIntervalInMilliseconds"] == 500
    assert "s3://ours" not in str([sent["DebugHookConfig"], sent["ProfilerConfig"]])


@pytest.mark.parametrize(
    ("region", "rule"), [("us-west-2", RULE | {"InstanceType": "ml.t3.medium"}), (None, RULE)]
)
def test_a_rule_with_its_own_instance_and_any_rule_in_an_export_is_left_out(tmp_path, region, rule):
    fields = DEBUGGED | {"DebugRuleConfigurations": [rule]}
    translation = translated(tmp_path, region=region, **fields)
    assert translation.suite.suite.candidates[0].case.debugger is None
    assert "without Debugger's rules" in translation.notes[0]
