"""What the offline mode lacks neither blames nor clears an image."""

import pytest

from tests.unit.evidence.builders import AWS, COMPLETED, CONTAINER, FAILED, SANDBOX, judged, left

MISSING = "ModuleNotFoundError: No module named 'timm'"
OFFLINE = "URLError: <urlopen error [Errno -3] Temporary failure in name resolution>"


def traceback(last_line, job=FAILED):
    return left(logs=["Traceback (most recent call last):", "  File x", last_line], job=job)


@pytest.mark.parametrize(
    ("expect", "job"),
    [({}, FAILED), ({"status": "failed", "logs": "Error"}, FAILED), ({"logs": "done"}, COMPLETED)],
)
def test_a_missing_module_is_inconclusive_and_the_reason_offers_both_remedies(expect, job):
    assessment = judged(expect, traceback(MISSING, job), settings=SANDBOX)
    assert assessment.verdict == "inconclusive"
    assert all(word in assessment.reason for word in ("timm", "--container", "stand_in"))


@pytest.mark.parametrize(
    ("line", "settings", "fields", "verdict"),
    [
        (MISSING, CONTAINER, {}, "failed"),
        (MISSING, AWS, {}, "failed"),
        ("KeyError: 'a'", SANDBOX, {}, "failed"),
        ("AssertionError: Torch not compiled with CUDA enabled", SANDBOX, {}, "inconclusive"),
        (
            "ImportError: cannot import name 'a' from 'b' (/opt/conda/b.py)",
            SANDBOX,
            {},
            "inconclusive",
        ),
        ("ImportError: cannot import name 'a' from 'b' (/opt/ml/code/b.py)", SANDBOX, {}, "failed"),
        ("AttributeError: module 'numpy' has no attribute 'int'", SANDBOX, {}, "inconclusive"),
        (OFFLINE, CONTAINER, {"network": True}, "inconclusive"),
        (OFFLINE, SANDBOX, {}, "failed"),
        (OFFLINE, AWS, {"network": True}, "failed"),
        ("AssertionError: the sum is 1", SANDBOX, {"stand_in": "torch-xla"}, "inconclusive"),
        ("NameError: name 'a' is not defined", SANDBOX, {"stand_in": "torch-xla"}, "failed"),
    ],
)
def test_only_what_the_offline_mode_lacks_is_excused(line, settings, fields, verdict):
    assert judged({}, traceback(line), settings=settings, **fields).verdict == verdict
