import pytest

from seatrial.domain.errors import Unavailable
from seatrial.domain.image import ImageRecord
from seatrial.workflow.intake import intake
from seatrial.workflow.reap import reap
from seatrial.workflow.sweep import sweep
from tests.unit.workflow.builders import REPOSITORY, Bench, project


@pytest.fixture
def bench(tmp_path):
    return Bench(project(tmp_path))


def event(bench, **changes):
    return {
        "action-type": "PUSH",
        "result": "SUCCESS",
        "repository-name": REPOSITORY,
        "image-digest": bench.images.push(REPOSITORY, "v1", "an image"),
        "image-tag": "v1",
    } | {key.replace("_", "-"): value for key, value in changes.items()}


def test_a_push_starts_a_run(bench):
    assert intake(bench.services, event(bench)) in bench.executions.runs


@pytest.mark.parametrize(
    "changes",
    [
        {"image_tag": ""},
        {"image_tag": None},
        {"image_tag": f"sha256-{'a' * 64}.sig"},
        {"image_tag": f"sha256-{'a' * 64}"},
        {"result": "FAILURE"},
        {"action_type": "DELETE"},
        {"repository_name": "somebody-elses"},
        {"image_digest": f"sha256:{'0' * 64}"},
    ],
    ids=str,
)
def test_other_events_start_nothing(bench, changes):
    assert intake(bench.services, event(bench, **changes)) is None
    assert not bench.runs()


def test_an_attestation_starts_nothing(bench):
    artifact = ImageRecord(repository=REPOSITORY, digest="sha256:1", runnable=False)
    bench.intercept("images", "find", lambda real, ref: artifact)
    assert intake(bench.services, event(bench)) is None


def test_repeats_and_aliases_join_one_run(bench):
    for tag in ("v1", "v1", "v1.0", "latest"):
        bench.push(REPOSITORY, tag, "an image")
    assert set(bench.finish().image.tags) == {"v1", "v1.0", "latest"}
    assert len(bench.runs()) == len(bench.sagemaker.jobs()) == 1


def test_an_empty_plan_is_inconclusive_and_blocks_no_later_tag(tmp_path):
    bench = Bench(project(tmp_path, [{"when": {"accelerator": "gpu"}}]))
    empty = bench.run("latest")
    assert (empty.verdict, empty.cases) == ("inconclusive", ())
    assert "traits" in empty.reason
    assert bench.run("2.9.0-gpu-py312").verdict == "passed"


def test_a_plan_that_is_refused_becomes_the_reason_of_its_run(bench, monkeypatch):
    monkeypatch.setattr("seatrial.planning.select.MAX_CASES_IN_A_RUN", 0)
    result = bench.run()
    assert result.verdict == "inconclusive"
    assert "a run takes at most" in result.reason


def test_the_sweep_starts_a_push_whose_event_was_lost_once(bench):
    bench.images.push(REPOSITORY, "v1", "an image")
    assert sweep(bench.services) == [bench.runs()[0].id]
    assert sweep(bench.services) == []
    assert bench.finish().verdict == "passed"


def test_the_sweep_leaves_images_from_before_the_deploy_and_old_ones(bench):
    bench.images.push(REPOSITORY, "v1", "an image")
    bench.clock.run(60)
    bench.intercept("executions", "deployed_at", lambda real: bench.clock.now() - 30)
    assert sweep(bench.services) == []
    bench.clock.run(2 * 24 * 3600)
    bench.intercept("executions", "deployed_at", lambda real: 0)
    assert sweep(bench.services) == []


def test_a_run_whose_execution_never_started_is_started_by_the_reaper(bench):
    working = bench.services

    def fail(real, run_id):
        raise Unavailable("Step Functions is down")

    bench.intercept("executions", "start", fail)
    assert bench.run().verdict is None
    bench.services = working
    reap(bench.services)
    assert bench.finish().verdict == "passed"
