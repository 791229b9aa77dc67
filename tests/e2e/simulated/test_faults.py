"""A quick slice of `make chaos`."""

from dataclasses import replace

import pytest

from seatrial.domain.attempt import AttemptState, Outcome
from seatrial.testing.faults.safeguards import REPLACEMENTS
from seatrial.testing.faults.trial import FaultTrial


def test_no_rule_is_broken():
    reports = [FaultTrial(seed).run() for seed in range(120)]
    assert {report.seed: report.violations for report in reports if report.violations} == {}
    verdicts = {verdict for report in reports for verdict in report.verdicts}
    assert verdicts == {"passed", "failed", "inconclusive"}


def test_a_seed_replays():
    traces = [], []
    for trace in traces:
        FaultTrial(3, trace=trace.append).run()
    assert traces[0]
    assert traces[0] == traces[1]


@pytest.mark.parametrize(
    ("safeguard", "rule"),
    [
        ("reaper", "left running"),
        ("write-ahead", "unrecorded job"),
        *((safeguard, "false pass") for safeguard in REPLACEMENTS),
    ],
)
def test_the_trials_notice_a_missing_safeguard(safeguard, rule):
    violations = (v for seed in range(300) for v in FaultTrial(seed, safeguard).run().violations)
    assert any(violation.startswith(rule) for violation in violations)


@pytest.mark.parametrize(
    ("stamped", "violation"),
    [(True, "second to get another try"), (False, "created after a second host fault")],
)
def test_the_trials_notice_endless_retries_after_host_faults(monkeypatch, stamped, violation):
    def always_retry(state, attempt, result):
        faulty = replace(attempt, outcome=Outcome.HOST_FAULT, state=AttemptState.DISCARDED)
        state.save(replace(faulty, retried_at=state.now if stamped else None), state.case)

    monkeypatch.setattr("seatrial.workflow.judge._after_host_fault", always_retry)
    monkeypatch.setattr("seatrial.testing.faults.random_jobs._HOST_FAULT_RATE", 0.8)
    violations = (v for seed in range(300) for v in FaultTrial(seed).run().violations)
    assert any(violation in each for each in violations)
