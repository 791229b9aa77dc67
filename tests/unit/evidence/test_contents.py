"""Files, and conditions on what they hold."""

from math import inf, nan

import pytest

from tests.unit.evidence.builders import (
    AWS,
    CONTAINER,
    RANK_FILE,
    SANDBOX,
    by_rank,
    failures,
    judged,
    left,
)


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("model/{rank}", ["model/0", "model/1", "model/2", "model/3"]),
        ("output/{local_rank}", ["output/0", "output/1"]),
        ("output/{host}/done", ["output/algo-1/done", "output/algo-2/done"]),
        ("model/{host}-{rank}", [f"model/algo-{r // 2 + 1}-{r}" for r in range(4)]),
        ("output/of-{world_size}", ["output/of-4"]),
    ],
)
def test_every_file_of_a_template_is_needed(template, names):
    expect = {"files": [template]}
    assert judged(expect, left(dict.fromkeys(names, b""))).verdict == "passed"
    for missing in names:
        assessment = judged(expect, left({name: b"" for name in names if name != missing}))
        assert assessment.verdict == "failed"
        assert f"did not leave {missing}" in assessment.reason


def test_hosts_are_in_sagemakers_order():
    files = {f"output/{rank}-algo-{n}": b"" for rank, n in enumerate([1, 10, *range(2, 10)])}
    expect = {"files": ["output/{rank}-{host}"]}
    assert judged(expect, left(files), instance_count=10, processes_per_host=1).verdict == "passed"


def test_a_file_in_the_other_archive_does_not_count():
    assert judged({"files": ["model/done"]}, left({"output/done": b""})).verdict == "failed"


def test_a_folder_counts_if_it_holds_a_file():
    evidence = left({"model/saved/1/graph.pb": b""})
    assert failures(judged({"files": ["model/saved", "model/save"]}, evidence)) == ["model/save"]


def test_the_world_size_comes_from_the_case():
    alone = left(by_rank([{"size": 1}]))
    assessment = judged({"contents": {RANK_FILE: {"size": "{world_size}"}}}, alone)
    assert failures(assessment) == [RANK_FILE, f"{RANK_FILE}: size"]
    assert [rank.ok for rank in assessment.ranks] == [False] * 4


def check_one(condition, value, **fields):
    expect = {"contents": {"output/a.json": {"x": condition}}}
    return judged(expect, left({"output/a.json": {"x": value, "y": 2}}), **fields)


@pytest.mark.parametrize(
    ("condition", "right", "wrong"),
    [
        (1, [1, 1.0], [2, True, "1", [1], None]),
        (False, [False], [0, None]),
        (None, [None], [0, ""]),
        ([], [[]], [["a"], {}, None]),
        ("{world_size}", [4], ["4", 1]),
        ("of {world_size}", ["of 4"], ["of 1"]),
        ({"equals": {"n": ["{world_size}"]}}, [{"n": [4]}], [{"n": [4], "m": 1}, {"n": [4, 4]}]),
        ({"one_of": ["a", 2]}, ["a", 2], ["b", None]),
        ({"matches": r"^{region}/\d{2}$"}, ["us-west-2/12"], ["us-east-1/12", 12]),
        ({"min": 0}, [0, [1, 2]], [-1, nan, inf, [1, -1], [1, nan], [], "1", True, 10**400]),
        ({"max": 0}, [0, -1], [1, -inf, [0, 1]]),
        (
            {"falls_to": 0.5},
            [[4, 5, 1], [-1, -2]],
            [[4, 3], [4, 2], [0, 0], [4, nan, 1], [inf, 1], [-2, -1.5], [1], [], 1, ["a", "b"]],
        ),
        ({"same_as": "y"}, [2], [3, None]),
        ({"version": ">=2.1"}, ["2.10.0", "2.1.0a0+git1f"], ["2.0.1", "new", 2.5, None]),
    ],
)
def test_condition(condition, right, wrong):
    assert [check_one(condition, value).verdict for value in right] == ["passed"] * len(right)
    assert [check_one(condition, value).verdict for value in wrong] == ["failed"] * len(wrong)


@pytest.mark.parametrize(
    ("wanted", "claimed", "found", "verdict"),
    [
        ("{version}", "2.9", "2.9.1+cu128", "passed"),
        ("{version}", "2.9.0", "2.9", "passed"),
        ("{version}", "2.9.0", "2.9.1", "failed"),
        ("{version}", "2.1", "2.10.0", "failed"),
        ("~{version}", "2.9.0", "2.9.1", "passed"),
        ("~{version}", "2.9.0", "2.8.0", "failed"),
        ("~{version}", "2.1.0", "2.10.0", "failed"),
    ],
)
@pytest.mark.parametrize("settings", [AWS, CONTAINER])
def test_a_library_is_the_version_that_the_image_claims(wanted, claimed, found, verdict, settings):
    assessment = check_one({"version": wanted}, found, image_version=claimed, settings=settings)
    assert assessment.verdict == verdict


@pytest.mark.parametrize(
    ("fields", "why"), [({"settings": SANDBOX, "image_version": "1.0"}, "sandbox"), ({}, "trait")]
)
@pytest.mark.parametrize("wanted", ["{version}", "~{version}"])
def test_a_version_that_cannot_be_checked_is_noted_and_not_counted(wanted, fields, why):
    assessment = check_one({"version": wanted}, "2.9", accelerator="cpu", **fields)
    assert assessment.verdict == "passed"
    assert [check.name for check in assessment.checks] == ["status", "output/a.json"]
    assert why in assessment.notes[0]


@pytest.mark.parametrize(
    ("settings", "found", "verdict", "notes"),
    [
        (AWS, "gpu", "passed", ()),
        (AWS, "cpu", "failed", ()),
        (CONTAINER, "gpu", "passed", ()),
        (CONTAINER, "cpu", "passed", ("A CPU stood in for the GPUs.",)),
        (SANDBOX, "tpu", "failed", ("A CPU stood in for the GPUs.",)),
    ],
)
def test_only_the_deployment_lets_a_cpu_stand_in(settings, found, verdict, notes):
    assessment = check_one("{accelerator}", found, settings=settings, cpu_stands_in=True)
    assert (assessment.verdict, assessment.notes) == (verdict, notes)


@pytest.mark.parametrize(
    ("condition", "values", "blamed"),
    [
        ("{rank}", [0, 1, 2, 3], []),
        ("{rank}", [0, 1, 0, 1], [2, 3]),
        ("{local_rank}", [0, 1, 2, 3], [2, 3]),
        ("{host}", ["algo-1"] * 4, [2, 3]),
        ({"same": True}, ["a"] * 4, []),
        ({"same": True}, ["b", "a", "a", "a"], [0]),
        ({"same": True}, [[nan]] * 4, [0, 1, 2, 3]),
        ({"same": True}, [None] * 4, [0, 1, 2, 3]),
        ({"distinct": True}, [1, 2, 3, 4], []),
        ({"distinct": True}, [1, 2, 1.0, 4], [2]),
        ({"sum_of": "sent"}, [[10, -10]] * 4, []),
        ({"sum_of": "sent"}, [[10, -10]] * 3 + [[10, -9]], [3]),
        ({"sum_of": "sent"}, [[n, -n] for n in (1, 2, 3, 4)], [0, 1, 2, 3]),
        ({"sum_of": "sent[0]"}, [10.0] * 4, []),
        ({"sum_of": "absent"}, [0] * 4, [0, 1, 2, 3]),
        ({"list_of": "sent[0]"}, [[1, 2, 3, 4]] * 4, []),
        ({"list_of": "sent[0]"}, [[1, 2, 3, 4]] * 3 + [[4, 3, 2, 1]], [3]),
    ],
)
def test_conditions_over_ranks_blame_the_ranks_at_fault(condition, values, blamed):
    documents = [{"x": value, "sent": [n, -n]} for n, value in enumerate(values, 1)]
    assessment = judged({"contents": {RANK_FILE: {"x": condition}}}, left(by_rank(documents)))
    assert [rank.rank for rank in assessment.ranks if not rank.ok] == blamed
    assert assessment.verdict == ("failed" if blamed else "passed")


def test_the_reason_is_the_first_failure_led_by_its_hint():
    conditions = {"sum": {"sum_of": "sent", "hint": "the sums are wrong"}, "sent": 0}
    documents = [{"sent": n, "sum": n} for n in (1, 2, 3, 4)]
    assert judged({"contents": {RANK_FILE: conditions}}, left(by_rank(documents))).reason == (
        "the sums are wrong: sum in output/rank-0.json is 1; "
        "the sum of sent is 10 (wrong in 4 of 4)"
    )


@pytest.mark.parametrize(
    ("path", "value"),
    [("local-rank", 1), ("a.b-c", [1, 2]), ('a."b-c"[-1]', 2), ("length(@)", 2), ("abs(a)", None)],
)
def test_paths(path, value):
    evidence = left({"output/a": {"local-rank": 1, "a": {"b-c": [1, 2]}}})
    assert judged({"contents": {"output/a": {path: value}}}, evidence).verdict == "passed"


@pytest.mark.parametrize(
    "content",
    [b"", b'{"x": 1', b"\xff\xfe\xfa", b"[" * 40 + b"]" * 40, b"[" * 100_000, b"9" * 5000],
)
def test_a_file_that_is_not_json_fails(content):
    assessment = judged({"contents": {"output/a": {"x": None}}}, left({"output/a": content}))
    assert assessment.verdict == "failed"
    assert "output/a is not valid JSON" in assessment.reason


def test_the_result_shows_hosts_devices_notes_and_curves():
    document = {"host": "algo-1", "device": "cuda:0", "note": "via gloo", "loss": [4, nan, 1]}
    expect = {"contents": {RANK_FILE: {"loss": {"falls_to": 0.5}}}}
    assessment = judged(expect, left(by_rank([document] * 4)))
    assert {(rank.host, rank.device) for rank in assessment.ranks} == {("algo-1", "cuda:0")}
    assert assessment.notes == ("The script notes: via gloo",)
    assert assessment.curves == {"loss": (4, None, 1)}


@pytest.mark.parametrize(
    ("condition", "found", "verdict", "noted"),
    [
        ({"version": "{version}"}, "2.9.0", "passed", True),
        ({"version": "~{version}"}, "2.9.0", "passed", True),
        ({"version": "{version}"}, "1.0.0+cpu", "passed", False),
        ({"version": "{version}"}, None, "failed", False),
        ({"version": "{version}"}, "unknown", "failed", False),
        ({"version": "{version}", "matches": "cu"}, "2.9.0", "failed", True),
        ({"version": "<2"}, "2.9.0", "failed", False),
    ],
)
def test_a_version_that_was_only_guessed_fails_no_image(condition, found, verdict, noted):
    expect = {"contents": {"output/a.json": {"torch": condition}}}
    evidence = left({"output/a.json": {"torch": found}})
    assessment = judged(expect, evidence, image_version="1.0.0", version_inferred=True)
    assert assessment.verdict == verdict
    assert any("seatrial.version" in note for note in assessment.notes) == noted
    stated = judged(expect, evidence, image_version="1.0.0")
    assert stated.verdict == ("failed" if noted else verdict)
