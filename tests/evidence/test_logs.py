"""Checks on logs, metrics and checkpoints."""

import pytest

from tests.evidence.builders import failures, judged, left

ACCURACY = {"metrics": {"accuracy": {"regex": r"accuracy=(\S+)", "min": 0.9, "max": 1}}}


@pytest.mark.parametrize(
    ("expect", "logs", "verdict"),
    [
        ({"logs": ["all-reduce o+k"]}, ["x", "> all-reduce ok"], "passed"),
        ({"logs": ["all-reduce ok"]}, ["all-reduce", "ok"], "failed"),
        ({"logs": ["a", "b"]}, ["a"], "failed"),
        ({"logs": ["a"]}, [], "failed"),
        ({"logs": [r"^{host} \d{2}$"]}, ["algo-2 10", "algo-1 11"], "passed"),
        ({"logs": [r"^{host} \d{2}$"]}, ["algo-1 10", "algo-1 11"], "failed"),
        ({"not_in_logs": ["Socket"]}, ["Using EFA"], "passed"),
        ({"not_in_logs": ["Socket"]}, ["Using EFA", "Using Socket"], "failed"),
        ({"not_in_logs": ["Socket"]}, [], "inconclusive"),
        (ACCURACY, ["accuracy=0.1", "accuracy=0.9"], "passed"),
        (ACCURACY, ["accuracy=0.95", "accuracy=0.89"], "failed"),
        (ACCURACY, ["accuracy=1.5"], "failed"),
        (ACCURACY, ["accuracy=0.95", "accuracy=nan"], "failed"),
        (ACCURACY, ["accuracy=0.95", "accuracy=high"], "failed"),
        (ACCURACY, ["loss=1"], "failed"),
        ({"metrics": {"loss": {"regex": r"loss=(\S+)"}}}, ["loss=inf"], "failed"),
    ],
)
def test_logs(expect, logs, verdict):
    assert judged(expect, left(logs=logs)).verdict == verdict


def test_a_long_metric_keeps_its_last_value_and_the_shape_of_its_curve():
    expect = {"metrics": {"step": {"regex": r"step (\d+)"}}}
    assessment = judged(expect, left(logs=[f"step {n}" for n in range(5003)]))
    curve = assessment.curves["step"]
    assert assessment.metrics == {"step": 5002}
    assert (len(curve), curve[0], curve[-1]) == (200, 0, 5002)
    assert curve[100] == pytest.approx(2500, abs=30)


@pytest.mark.parametrize(
    ("names", "failed"),
    [
        (["a", "epoch-8.h5"], []),
        (["epoch-7.h5"], ["checkpoint: epoch-8"]),
        ([], ["checkpoint: epoch-8"]),
    ],
)
def test_checkpoints(names, failed):
    assert failures(judged({"checkpoints": ["epoch-8"]}, left(checkpoints=names))) == failed
