"""What `seatrial selftest` decides without a gate. tests/e2e/cli/test_selftest.py runs it."""

from importlib.resources import files
from types import SimpleNamespace

import pytest

from seatrial.cli.selftest.checks import AT_HOME, IN_EACH_REGION, Site, Unchecked, cause_of
from seatrial.cli.selftest.jobs import PLANNED_FAILURE, Jobs
from seatrial.config.gate import Config
from seatrial.model.attempt import Outcome
from seatrial.report.findings import Finding, SelftestReport, State, exit_code, print_findings
from seatrial.report.lines import as_json, console

KEY = "arn:aws:kms:us-east-1:111122223333:key/ours"
LOCKED = {"subnets": ["subnet-0a"], "security_groups": ["sg-0c"], "kms_key": KEY}
CONFIG = Config(
    regions=["us-west-2", "us-east-1", "eu-west-1"],
    repositories={"trainer": None},
    per_region={"us-east-1": LOCKED},
)
DENIED = (
    "User: arn:aws:sts::111122223333:assumed-role/Admin/ada@example.com is not authorized on "
    "gate-111122223333-us-west-2, nor is arn:aws:iam::111122223333:user/team/ada"
)


def report(*states):
    about = {"check": "job", "region": "us-west-2", "expected": "it runs", "remedy": "allow it"}
    findings = [Finding(**about, state=State(state), observed=DENIED) for state in states]
    return SelftestReport(
        seatrial="0.1.0", ran_on="aws", instance_type="ml.m5.large", cost=0.04, findings=findings
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--region", "eu-west-1"], "the gate does not use eu-west-1"),
        (["--instance-type", "ml.g5.xlarge"], "Choose a small CPU type"),
        (["--instance-type", "ml.m5.24xlarge"], "does not fit the selftest's $0.75"),
        (["--instance-type", "m5.lage"], "--instance-type"),
    ],
)
def test_a_bad_option_is_refused_before_aws_is_asked(seatrial, project, flags, cause):
    assert cause in seatrial("selftest", "trainer:v1", *flags).refusal()


def test_the_shared_report_names_no_account_and_no_person():
    shared = as_json(report("problem").anonymous())
    assert not [word for word in ("111122223333", "ada") if word in shared]
    assert "arn:aws:sts::<account>:assumed-role/Admin/<name> is not authorized" in shared


def test_the_terminal_has_expected_beside_observed_and_the_exit_code_is_the_worst(capsys):
    print_findings(console(), report("problem").findings)
    lines = [line.split() for line in capsys.readouterr().out.splitlines() if line]
    assert [line[0] for line in lines[:4]] == ["us-west-2", "✗", "expected", "remedy"]
    states = [["ok"], ["ok", "not-checked"], ["not-checked", "problem"]]
    assert [exit_code(report(*each).findings) for each in states] == [0, 3, 1]


def test_two_hosts_run_at_home_and_in_a_vpc_and_no_definition_repeats():
    jobs = Jobs.chosen(CONFIG, (), "ml.m5.large")
    wanted = [(region, "completes") for region in CONFIG.regions]
    first, second = ([each.case for each in jobs.suite(wanted).suite.candidates] for _ in "12")
    assert [case.instance_count for case in first] == [2, 2, 1]
    assert not {case.fingerprint for case in first} & {case.fingerprint for case in second}
    assert PLANNED_FAILURE in (files("seatrial.training_scripts") / "selftest/probe.py").read_text()


@pytest.mark.parametrize(("key", "subnets"), [(KEY, ["subnet-0a"]), (None, [])])
def test_a_key_and_a_vpc_are_checked_where_they_are_configured(key, subnets):
    described = {"OutputDataConfig": {"KmsKeyId": key}, "VpcConfig": {"Subnets": subnets}}
    trial = SimpleNamespace(
        jobs=SimpleNamespace(config=CONFIG),
        case=lambda *_: "a case",
        completed=lambda _: True,
        job=lambda *_: SimpleNamespace(description=described | {"ResourceConfig": {}}),
    )
    checks = [check for check in IN_EACH_REGION if not check.applies(Site(trial, "eu-west-1"))]
    locked = Site(trial, "us-east-1")
    assert {c.name: c.observe(locked)[0] for c in checks if c.applies(locked)} == {
        "key": bool(key),
        "VPC": bool(subnets),
    }


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("ClientError: Access denied to KMS Key: arn:aws:kms:…", "key"),
        ("the job failed: ConnectionError: the job's hosts could not reach each other", "VPC"),
        ("ClientError: Data download failed: ensure that the subnet's route table has S3", "VPC"),
        ("ValidationException: Could not assume role arn:aws:iam::1:role/x", "permissions"),
        ("NoSuchBucket: The specified bucket does not exist", "bucket"),
        ("something new", None),
    ],
)
def test_a_cause_is_told_from_awss_words(reason, cause):
    assert cause_of(reason, "gate", "us-west-2")[0] == cause


@pytest.mark.parametrize(
    ("sent_a_list", "picked", "outcome", "seen"),
    [
        (True, "ml.m5.large", Outcome.COMPLETED, (True, "it picked ml.m5.large")),
        (True, None, Outcome.COMPLETED, (False, "it did not name its pick")),
        (
            False,
            None,
            Outcome.QUOTA_TOO_SMALL,
            (True, "it refused the list, and the gate went on without: no quota"),
        ),
        (False, None, Outcome.COMPLETED, None),
    ],
)
def test_the_list_of_types_is_reported_as_picked_refused_or_never_sent(
    sent_a_list, picked, outcome, seen
):
    resources = {"InstancePreferences": []} if sent_a_list else {}
    site = SimpleNamespace(
        case=lambda _: SimpleNamespace(
            attempts=[SimpleNamespace(outcome=outcome, detail="no quota")]
        ),
        job=lambda _: SimpleNamespace(
            description={"ResourceConfig": resources}, instance_type=picked
        ),
    )
    [check] = [each for each in AT_HOME if each.name == "type list"]
    if seen:
        assert check.observe(site) == seen
    else:
        with pytest.raises(Unchecked, match="no list was sent"):
            check.observe(site)
