"""A quick slice of `make chaos`."""

import logging

import pytest

from benchmarks.chaos.removals import MENDS
from benchmarks.chaos.trial import Trial


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.CRITICAL, logger="seatrial")


def test_no_rule_is_broken():
    reports = [Trial(seed).run() for seed in range(120)]
    assert {report.seed: report.violations for report in reports if report.violations} == {}
    verdicts = {verdict for report in reports for verdict in report.verdicts}
    assert verdicts == {"passed", "failed", "inconclusive"}


def test_a_seed_replays():
    traces = [], []
    for trace in traces:
        Trial(3, trace=trace.append).run()
    assert traces[0]
    assert traces[0] == traces[1]


@pytest.mark.parametrize(
    ("safeguard", "rule"),
    [
        ("reaper", "left running"),
        ("write-ahead", "unrecorded job"),
        *((mend, "false pass") for mend in MENDS),
    ],
)
def test_the_trials_notice_a_missing_safeguard(safeguard, rule):
    violations = (v for seed in range(300) for v in Trial(seed, safeguard).run().violations)
    assert any(violation.startswith(rule) for violation in violations)
