"""Retest: on the sweep's schedule, test again the tags that a rule's `retest` names."""

from fnmatch import fnmatchcase

from seatrial.config.gate import Rule
from seatrial.domain.image import ImageRecord, ImageRef
from seatrial.domain.queue import MAX_PRIORITY
from seatrial.domain.verdict import Verdict
from seatrial.planning.select import match_rule
from seatrial.store.results import latest_run, read_result
from seatrial.workflow.shared.batch import Batch
from seatrial.workflow.shared.digests import plan_of
from seatrial.workflow.shared.fresh import start_fresh
from seatrial.workflow.shared.services import Services


def retest(services: Services) -> None:
    with Batch() as batch:
        for repository, rules in services.catalog().config.repositories.items():
            if not any(rule.retest for rule in rules):
                continue
            with batch.item(repository):
                for record in services.images.pushed_since(repository, 0):
                    for tag, every in _named_tags(record, rules):
                        with batch.item(f"{repository}:{tag}"):
                            _retest_if_due(services, record, tag, every)


def _named_tags(record: ImageRecord, rules: tuple[Rule, ...]) -> list[tuple[str, float]]:
    """The image's tags whose plans are retested, each with the seconds between its tests.

    The tag that `retest` names may be a promotion's, which its rule need not take.
    """
    found = []
    for rule in rules:
        if rule.retest and any(fnmatchcase(t, g) for t in record.tags for g in rule.retest.tags):
            own = [tag for tag in record.tags if (match_rule(rules, tag, ()) or [None])[0] is rule]
            found += [(tag, rule.retest.seconds) for tag in own]
    return found


def _retest_if_due(services: Services, listed: ImageRecord, tag: str, every: float) -> None:
    store, now = services.store, services.clock.now()
    record = services.images.find(ImageRef(repository=listed.repository, digest=listed.digest))
    plan = plan_of(services, record, tag) if record and record.runnable else None
    if plan is None or not plan.cases:
        return
    runs = [run for fresh in (False, True) if (run := latest_run(store, plan.id(fresh=fresh)))]
    if any(run.verdict is None or now < run.created_at + every for run in runs):
        return
    # A failure sticks, so more jobs could not change how this image stands.
    if any(read_result(store, run.id, now).standing is Verdict.FAILED for run in runs):
        return
    # It waits behind every push, and an old image that had no run must not take a release's tag.
    last = plan.model_copy(update={"priority": -MAX_PRIORITY, "promote_to": None})
    start_fresh(services, last, listed.pushed_at)
