"""No doubtful trait, other tag, partial run or old waiver makes an image look passed."""

import json
from dataclasses import replace

import pytest

from seatrial.domain.digest import Waiver
from seatrial.domain.image import ImageRef
from seatrial.offline.sagemaker.simulated import Ending
from seatrial.report.html import as_html
from seatrial.report.junit import as_junit
from seatrial.report.lines import console
from seatrial.report.markdown import as_markdown
from seatrial.report.terminal import print_result
from seatrial.workflow.shared.commands import Find, Rerun, Start, Waive
from seatrial.workflow.sweep import sweep
from tests.contract.aws.test_announcer import sent_for
from tests.unit.workflow.builders import CRASH, REPOSITORY, Bench, everywhere, playing, project

CHEAP = {"id": "cheap", "instance_type": "ml.m5.xlarge"}
ON_GPU = {"id": "gpu", "when": {"framework": "pytorch", "accelerator": "gpu"}}
RULES = [
    {"tags": ["pr-*"], "suites": ["ours/cheap"]},
    {"suites": ["./ours.yaml"], "promote": "stable"},
]
RELEASE = "pytorch2.9.0-gpu"


def bench_of(folder, cases=(CHEAP, ON_GPU), rules=RULES):
    return Bench(project(folder, cases, rules))


@pytest.fixture
def bench(tmp_path):
    return bench_of(tmp_path)


def break_gpu_case(bench):
    bench.ending_of = lambda job: CRASH if "-ours-gpu-" in job.name else Ending()


def stable(bench):
    record = bench.images.find(ImageRef(repository=REPOSITORY, tag="stable"))
    return record and record.digest


def check(bench, **name):
    run_id = bench.ask(Find(image=ImageRef(repository=REPOSITORY, **name))).run_id
    return bench.result(run_id).standing if run_id else None


def waive(bench, run_id, case_id="ours/gpu"):
    return bench.ask(Waive(run_id=run_id, case_id=case_id, reason="why", author="us", until=2e9))


def every_report(result):
    screen = console()
    with screen.capture() as terminal:
        print_result(screen, result)
    sent = sent_for(result)
    formats = [render(result) for render in (as_html, as_junit, as_markdown)]
    return [terminal.get(), *formats, sent["Message"], sent["Detail"]]


@pytest.mark.parametrize(
    ("tag", "labels", "trait"),
    [
        ("pytorch2.9.0", {}, "accelerator"),
        (RELEASE, {"seatrial.framework": "pytroch"}, "framework"),
        ("gpu", {"seatrial.framework": "jax"}, "framework"),
        (RELEASE, {"seatrial.accelerator": "cpu"}, "accelerator"),
        (RELEASE, {"seatrial.accelerator": "tpu"}, "accelerator"),
    ],
)
def test_a_case_that_might_apply_keeps_the_plan_from_passing(bench, tag, labels, trait):
    bench.push(REPOSITORY, tag, "an image", labels)
    result = bench.finish()
    assert [case.verdict for case in result.cases] == ["passed"]
    assert (result.verdict, result.standing, stable(bench)) == ("inconclusive",) * 2 + (None,)
    assert all(f"traits: {{{trait}: ...}}" in report for report in every_report(result))
    assert "traits" in bench.ask(Rerun(run_id=result.run_id)).error


@pytest.mark.parametrize(
    ("when", "stated"), [("pytroch", "pytorch"), ("pytorch", "pytroch"), ("jax", "jaxx")]
)
def test_a_misspelt_framework_in_a_rule_or_a_suite_drops_no_case_quietly(tmp_path, when, stated):
    rule = {"suites": ["./ours.yaml"], "traits": {"framework": stated}}
    result = bench_of(tmp_path, [CHEAP, {"when": {"framework": when}}], rule).run()
    assert (result.verdict, "a misspelling?" in result.reason) == ("inconclusive", True)


def test_a_trait_that_decides_nothing_may_be_unknown(tmp_path):
    rule = {"suites": ["./ours.yaml"], "traits": {"framework": "jax"}}
    assert bench_of(tmp_path, rules=rule).run("v1").verdict == "passed"


def test_an_undecided_plan_does_not_join_a_pass_of_the_same_cases(bench):
    assert bench.run("pr-7").verdict == "passed"
    assert bench.run("pytorch2.9.0").verdict == "inconclusive"


def test_waivers_and_reruns_leave_an_undecided_plan_inconclusive(bench):
    bench.outcome_of = playing(everywhere("not-offered"))
    first = bench.run("pytorch2.9.0")
    waive(bench, first.run_id, "ours/cheap")
    assert bench.result(first.run_id).standing == "inconclusive"
    bench.outcome_of = playing({})
    again = bench.finish(bench.ask(Rerun(run_id=first.run_id)).run_id)
    assert (again.cases[0].verdict, again.standing) == ("passed", "inconclusive")


@pytest.mark.parametrize(
    ("tag", "types", "said"),
    [
        ("pytorch2.9.0-neuronx", {}, "no case ran on a Neuron device"),
        (RELEASE, {"*": "ml.c5.2xlarge"}, "no case ran on a GPU"),
    ],
)
@pytest.mark.parametrize("meant", [False, True])
def test_an_untested_accelerator_is_said_and_not_promoted(tmp_path, tag, types, said, meant):
    rule = RULES[1] | {"instance_types": types}
    rule |= {"promote_without_accelerator": True} if meant else {}
    bench = bench_of(tmp_path, [{}], rule)
    result = bench.run(tag)
    assert (result.verdict, bool(stable(bench))) == ("passed", meant)
    assert all(said in report for report in every_report(result))


def test_a_tag_that_claims_a_gpu_while_the_run_goes_on_stops_its_promotion(tmp_path):
    bench = bench_of(tmp_path, [CHEAP], RULES[1])
    bench.begin(30, "v1")
    result = bench.run("v1-gpu")
    assert (len(bench.runs()), result.verdict, stable(bench)) == (1, "passed", None)


def test_a_waived_gpu_case_is_no_case_that_ran_on_a_gpu(bench):
    refuse, allow = playing(everywhere("not-offered")), playing({})
    bench.outcome_of = lambda job: refuse(job) if "-ours-gpu-" in job.name else allow(job)
    waive(bench, bench.run(RELEASE).run_id)
    assert bench.result().headline == "passed (with waivers, no case ran on a GPU)"


@pytest.mark.parametrize("tags", [("pr-7", RELEASE), (RELEASE, "pr-7")])
def test_a_digest_stands_as_the_worst_of_its_tags(bench, tags):
    break_gpu_case(bench)
    [digest] = {bench.run(tag).image.digest for tag in tags}
    assert [check(bench, digest=digest), check(bench, tag="pr-7")] == ["failed", "passed"]
    told = {result.standing: result.image.tags for result in bench.announcer.results}
    assert told == {"passed": ("pr-7",), "failed": (RELEASE,)}
    reply = bench.ask(Find(image=ImageRef(repository=REPOSITORY, tag="pr-7")))
    assert reply.warnings[0].startswith(f"as {RELEASE}, this digest failed")


def test_a_tag_with_no_run_keeps_its_digest_from_passing_until_that_is_run(bench):
    digest = bench.run("pr-7").image.digest
    bench.images.push(REPOSITORY, RELEASE, "an image")
    assert check(bench, digest=digest) is None
    reply = bench.ask(Start(image=ImageRef(repository=REPOSITORY, digest=digest)))
    assert bench.finish(reply.run_id).image.tags == (RELEASE,)
    assert check(bench, digest=digest) == "passed"


def test_a_later_tag_that_tells_the_version_leaves_the_earlier_tags_run_standing(tmp_path):
    bench = bench_of(tmp_path, [CHEAP | {"expect": {"logs": ["done|{version}"]}}, ON_GPU])
    digest = bench.run("pr-7").image.digest
    bench.run(RELEASE)
    assert [check(bench, digest=digest), check(bench, tag="pr-7")] == ["passed", "passed"]


def test_a_promoted_tag_under_another_rule_needs_no_run(tmp_path):
    rules = [RULES[1] | {"tags": ["py*"]}, {"suites": ["ours/cheap"]}]
    bench = bench_of(tmp_path, rules=rules)
    assert bench.run(RELEASE).image.digest == stable(bench)
    assert check(bench, digest=stable(bench)) == "passed"


def test_a_digest_that_failed_under_another_tag_is_not_promoted(tmp_path):
    light = {"promote": "stable", "promote_without_accelerator": True}
    bench = bench_of(tmp_path, rules=[RULES[0] | light, {"suites": ["./ours.yaml"]}])
    break_gpu_case(bench)
    bench.run(RELEASE)
    result = bench.run("pr-7")
    assert (result.verdict, stable(bench)) == ("passed", None)
    assert f"the digest failed as {RELEASE}" in result.notes[-1]


def test_a_tag_that_is_only_named_is_not_announced(bench):
    digest = bench.images.push(REPOSITORY, "pr-7", "an image")
    bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag=RELEASE, digest=digest)))
    assert bench.finish().image.tags == ()


@pytest.mark.parametrize("recorded", [True, False], ids=["today", "format 1"])
def test_a_waiver_for_an_inconclusive_case_does_not_excuse_its_failure(bench, recorded):
    bench.outcome_of = playing(everywhere("not-offered"))
    first = bench.run(RELEASE)
    for case in first.cases:
        waive(bench, first.run_id, case.id)
    for waiver in [] if recorded else bench.store.all(Waiver):
        bench.store.put(replace(waiver, verdict=None, fingerprint=None))
    assert check(bench, tag=RELEASE) == "passed"
    bench.outcome_of = playing({})
    break_gpu_case(bench)
    assert bench.finish(bench.ask(Rerun(run_id=first.run_id)).run_id).standing == "failed"
    assert bench.result(first.run_id).standing == "failed"


def test_a_waiver_before_the_verdict_excuses_no_failure_and_says_so(bench):
    break_gpu_case(bench)
    assert "only if it ends as inconclusive" in waive(bench, bench.begin(5, RELEASE)).warnings[0]
    assert bench.finish().standing == "failed"


def test_a_waiver_does_not_excuse_the_failure_of_another_definition(tmp_path):
    bench = bench_of(tmp_path / "old")
    break_gpu_case(bench)
    waive(bench, bench.run(RELEASE).run_id)
    bench.catalog = project(tmp_path / "new", [CHEAP, ON_GPU | {"instance_count": 2}], RULES)
    bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag=RELEASE)))
    assert bench.finish().standing == "failed"


def test_a_waiver_is_announced(bench):
    break_gpu_case(bench)
    waive(bench, bench.run(RELEASE).run_id)
    assert [told.standing for told in bench.announcer.results] == ["failed", "passed"]
    sent = sent_for(bench.announcer.results[-1])
    [waiver] = json.loads(sent["Detail"])["waivers"]
    assert (waiver["case"], waiver["verdict"], waiver["author"]) == ("ours/gpu", "failed", "us")
    assert "passed (with waivers)" in sent["Subject"]
    assert stable(bench) is None


def test_the_later_push_takes_the_tag_from_one_that_was_swept_late(tmp_path):
    bench = bench_of(tmp_path, [CHEAP], RULES[1])
    bench.images.push(REPOSITORY, "v1", "older")
    bench.clock.run(60)
    newer = bench.begin(30, "v2", "newer")
    bench.ending_of = lambda job: Ending(1500 if newer in job.name else 60)
    sweep(bench.services)
    assert bench.finish(newer).image.digest == stable(bench)


def test_a_filter_can_tell_a_partial_pass_and_it_names_no_tag(bench):
    bench.images.push(REPOSITORY, RELEASE, "an image")
    bench.ask(Start(image=ImageRef(repository=REPOSITORY, tag=RELEASE), only=("ours/cheap",)))
    partial, whole = sent_for(bench.finish()), sent_for(bench.run(RELEASE))
    flags = [sent["MessageAttributes"]["partial"]["StringValue"] for sent in (partial, whole)]
    assert flags == ["true", "false"]
    assert RELEASE not in partial["Detail"] + partial["Message"]


def test_a_failure_that_does_not_repeat_is_said_to_stand(bench):
    break_gpu_case(bench)
    first = bench.run(RELEASE)
    bench.ending_of = lambda job: Ending()
    again = bench.finish(bench.ask(Rerun(run_id=first.run_id, failed=True)).run_id)
    assert again.cases[0].failed_in == first.run_id
    assert all("did not repeat, and still stands" in report for report in every_report(again))
    assert sent_for(again)["MessageAttributes"]["standing"]["StringValue"] == "failed"


@pytest.mark.parametrize(
    ("platforms", "instance_type", "verdict"),
    [
        (("linux/arm64",), "ml.g5.2xlarge", "inconclusive"),
        (("windows/amd64",), "ml.g5.2xlarge", "inconclusive"),
        (("linux/amd64", "linux/arm64"), "ml.g5.2xlarge", "passed"),
        (("linux/arm64",), "ml.p6e-gb200.36xlarge", "passed"),
    ],
)
def test_an_image_for_another_platform_costs_nothing(tmp_path, platforms, instance_type, verdict):
    prices = {"ml.p6e-gb200.36xlarge": 50}
    bench = Bench(project(tmp_path, [{"instance_type": instance_type}], prices=prices))
    built_for = {"platforms": platforms}
    bench.intercept("images", "find", lambda real, ref: real(ref).model_copy(update=built_for))
    result = bench.run()
    assert (result.verdict, bool(bench.sagemaker.jobs())) == (verdict, verdict == "passed")
    assert (f"built only for {platforms[0]}" in result.reason) == (verdict == "inconclusive")
