import pytest

from seatrial.domain.errors import Unavailable
from seatrial.domain.image import ImageRef
from seatrial.offline.sagemaker.simulated import Ending
from seatrial.workflow.reap import reap
from seatrial.workflow.shared.commands import Rerun, Start, Waive
from seatrial.workflow.sweep import sweep
from tests.unit.workflow.builders import CRASH, REPOSITORY, Bench, everywhere, playing, project

RULES = [
    {"tags": ["pr-*"], "suites": ["./ours.yaml"]},
    {"tags": ["v*"], "suites": ["./ours.yaml"], "promote": "stable"},
    {"suites": ["./ours.yaml"], "instance_types": {"*": "ml.g5.2xlarge"}},
]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return project(tmp_path_factory.mktemp("gate"), rules=RULES)


@pytest.fixture
def bench(catalog):
    return Bench(catalog)


def stable(bench):
    record = bench.images.find(ImageRef(repository=REPOSITORY, tag="stable"))
    return record and record.digest


def test_a_pass_promotes_is_announced_once_and_its_new_tag_starts_nothing(bench):
    result = bench.run()
    assert (stable(bench), result.promoted) == (result.image.digest, ("stable",))
    assert bench.announcer.results == [result]
    bench.push_event(REPOSITORY, "stable", result.image.digest)
    sweep(bench.services)
    bench.clock.run()
    assert len(bench.runs()) == 1


@pytest.mark.parametrize("ran_on", ["sandbox", "container"])
def test_only_aws_promotes(catalog, ran_on):
    bench = Bench(catalog, ran_on=ran_on)
    result = bench.run()
    assert (result.verdict, stable(bench)) == ("passed", None)
    assert "not promoted to stable: only a run on AWS promotes" in result.notes


def test_a_partial_pass_does_not_promote(bench):
    bench.images.push(REPOSITORY, "v1", "an image")
    bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag="v1"), only=("*",)))
    assert (bench.finish().verdict, stable(bench)) == ("passed", None)


def test_naming_a_tag_that_the_digest_lacks_does_not_promote(bench):
    digest = bench.images.push(REPOSITORY, "pr-1", "an image")
    reply = bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag="v1", digest=digest)))
    assert (bench.finish().verdict, stable(bench)) == ("passed", None)
    assert "the tag v1 is not on this digest" in reply.warnings[-1]


def test_a_waived_failure_does_not_promote(bench):
    bench.ending_of = lambda job: CRASH
    run_id = bench.run().run_id
    bench.ask(Waive(run_id=run_id, case_id="ours/one", reason="r", author="a", until=2e9))
    assert (bench.finish().standing, stable(bench)) == ("passed", None)


def test_an_older_run_that_ends_later_does_not_take_the_tag(bench):
    older = bench.begin(30, "v1", "older")
    bench.ending_of = lambda job: Ending(1500 if older in job.name else 60)
    newer = bench.run("v2", "newer")
    assert stable(bench) == newer.image.digest
    assert "which is newer" in bench.result(older).notes[-1]


def test_a_rerun_of_an_older_image_does_not_take_the_tag(bench):
    bench.outcome_of = playing(everywhere("not-offered"))
    older = bench.run("v1", "older")
    bench.outcome_of = playing({})
    newer = bench.run("v2", "newer")
    assert bench.finish(bench.ask(Rerun(run_id=older.run_id)).run_id).verdict == "passed"
    assert stable(bench) == newer.image.digest


def test_a_release_tag_promotes_a_digest_that_has_passed_already(bench):
    tested = bench.run("pr-1")
    assert stable(bench) is None
    assert bench.run("v1").run_id == tested.run_id
    assert stable(bench) == tested.image.digest


def test_an_immutable_tag_is_reported(bench):
    bench.images.immutable.add(REPOSITORY)
    first, second = bench.run("v1", "first"), bench.run("v2", "second")
    assert stable(bench) == first.image.digest
    assert (second.verdict, second.promoted) == ("passed", ())
    assert "immutable" in second.notes[-1]


def test_the_reaper_finishes_a_promotion_that_failed(bench):
    working = bench.services

    def fail(real, *arguments):
        raise Unavailable("ECR is down")

    bench.intercept("images", "tag", fail)
    result = bench.run()
    assert (result.verdict, stable(bench), bench.announcer.results) == ("passed", None, [])
    bench.services = working
    bench.clock.run(300)
    reap(bench.services)
    assert stable(bench) == result.image.digest
    assert [told.promoted for told in bench.announcer.results] == [("stable",)]
