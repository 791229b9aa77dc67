"""Turns a push into a run: from ECR's event, from the sweep that finds lost ones, or to retest."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from seatrial.config.rule import Rule
from seatrial.model.capacity import MAX_PRIORITY
from seatrial.model.digest import ProcessedPush, SweptTags, TagRun
from seatrial.model.image import ImageRecord, ImageRef, short_digest
from seatrial.model.run import Run
from seatrial.model.verdict import Verdict
from seatrial.planning.select import match_rule
from seatrial.store.results import get_run, latest_run, read_result
from seatrial.workflow import log
from seatrial.workflow.digests import DigestPlans
from seatrial.workflow.release.decisions import judged_tags
from seatrial.workflow.release.reconcile import reconcile_digest, reconcile_repository
from seatrial.workflow.run.conclude import cancel, conclude
from seatrial.workflow.run.create import SUPERSEDED, start_fresh, start_or_join, was_stopped
from seatrial.workflow.services import Batch, Services

# How cosign and the referrers fallback tag what describes an image.
_ABOUT_AN_IMAGE = re.compile(r"sha256-[0-9a-f]{64}(\..+)?")
_MAX_REMEMBERED = 25_000  # tags of one repository, which then fill 325 of a row's 400 KB


def intake(services: Services, detail: Mapping[str, Any]) -> str | None:
    """The run that ECR's event started or joined, if any."""
    repository, digest, tag = map(detail.get, ("repository-name", "image-digest", "image-tag"))
    watched = repository in services.catalog().repositories and detail.get("result") == "SUCCESS"
    if not (watched and repository and digest and tag) or _ABOUT_AN_IMAGE.fullmatch(tag):
        return None
    run_id = None
    if detail.get("action-type") in ("PUSH", "REPLICATE"):
        push = ProcessedPush(repository=repository, digest=digest, tag=tag)
        run_id = process_push(services, push, is_news=True)
    reconcile_digest(services, repository, digest, tag)
    return run_id


def process_push(services: Services, push: ProcessedPush, *, is_news: bool) -> str | None:
    """Unless it `is_news`, the tag may have been on the digest for a while."""
    known = services.store.get(ProcessedPush, *push.key)
    is_repeated = bool(known and not _may_have_returned(services, known))
    has_run = bool(known and known.run_id)
    if _ABOUT_AN_IMAGE.fullmatch(push.tag) or (is_repeated and not (is_news and has_run)):
        return None
    record = services.images.find(ImageRef(repository=push.repository, digest=push.digest))
    if record is None:
        # Deleted, or not visible yet. In the second case the sweep finds it.
        log.warning("%s@%s is not in the registry", push.repository, push.digest)
        return None
    has_tag = push.tag in record.tags
    if known and not has_tag:
        return None
    # The event says that the tag was pushed, whatever a lagging description says.
    record = record.model_copy(update={"tags": tuple(sorted({*record.tags, push.tag}))})
    plans = DigestPlans(services, record)
    if is_repeated and plans.run(push.tag):  # else a deploy has changed its plan since
        return None
    plan = plans.to_start(push.tag) if record.runnable else None
    run = start_or_join(services, plan, record.pushed_at)[0] if plan else None
    if run and run.verdict and run.is_open:
        conclude(services, run.id)
    if run and plan and plan.supersede:
        supersede_earlier(services, run, push.tag)
    if run and has_tag:
        last = TagRun(repository=push.repository, tag=push.tag, run_id=run.id, digest=push.digest)
        services.store.put(last)
    run_id = run.id if run else None
    # Last, so that a push which was handled half-way is handled again.
    services.store.put(replace(push, run_id=run_id, beside=record.tags))
    return run_id


def _may_have_returned(services: Services, push: ProcessedPush) -> bool:
    """Whether the tag has been on another digest since, so that this is no repeated event."""
    if push.run_id is None:
        return False
    last = services.store.get(TagRun, push.repository, push.tag)
    if last and last.digest not in ("", push.digest):
        return True
    run = latest_run(services.store, push.run_id.partition("-")[0])
    return bool(run and run.supersede and was_stopped(services, run, SUPERSEDED))


def sweep(services: Services) -> list[str]:
    """The runs that it started or joined. What was pushed before the first deploy is left alone."""
    since = max(
        services.executions.deployed_at(),
        services.clock.now() - services.settings.timings.sweep_window,
    )
    run_ids: list[str | None] = []
    with Batch() as batch:
        for repository in services.catalog().repositories:
            with batch.item(repository):
                listed = services.images.tagged(repository)
                run_ids += _sweep_repository(services, repository, listed, since, batch)
                reconcile_repository(services, repository, listed, batch)
    return list(dict.fromkeys(filter(None, run_ids)))


def _sweep_repository(
    services: Services, repository: str, listed: list[ImageRecord], since: float, batch: Batch
) -> Iterator[str | None]:
    """A new tag leaves its image's push time as it was, so tags are compared between sweeps."""
    now = services.clock.now()
    last = services.store.get(SweptTags, repository, "tags")
    known = set(last.tags) if last and last.at >= since else None
    seen = set()
    for record in listed:
        for tag in record.tags:
            name = SweptTags.name_for(tag, record.digest)
            with batch.item(f"{repository}:{tag}"):
                is_news = known is not None and name not in known
                if record.pushed_at >= since or is_news:
                    push = ProcessedPush(repository=repository, digest=record.digest, tag=tag)
                    yield process_push(services, push, is_news=is_news)
                seen.add(name)
    ageing = last is None or now - last.at > services.settings.timings.sweep_window / 2
    if len(seen) <= _MAX_REMEMBERED and (seen != known or ageing):
        services.store.put(SweptTags(repository=repository, tags=tuple(sorted(seen)), at=now))


def retest(services: Services) -> None:
    with Batch() as batch:
        for repository, rules in services.catalog().config.repositories.items():
            if not any(rule.retest for rule in rules):
                continue
            with batch.item(repository):
                for record in services.images.tagged(repository):
                    with batch.item(f"{repository}@{record.digest}"):
                        _retest_image(services, record, rules)


def _retest_image(services: Services, listed: ImageRecord, rules: tuple[Rule, ...]) -> None:
    if not any(_is_named(listed, rule) for rule in rules):
        return
    record = services.images.find(ImageRef(repository=listed.repository, digest=listed.digest))
    if not (record and record.runnable):
        return
    plans, seen = DigestPlans(services, record), set()
    for tag, every in _named_tags(record, list(judged_tags(services, record)), rules):
        if (plan := plans.plan(tag)) and plan.cases and (plan.id(), every) not in seen:
            seen.add((plan.id(), every))
            _retest_if_due(services, plans, tag, every)


def _is_named(record: ImageRecord, rule: Rule) -> bool:
    globs = rule.retest.tags if rule.retest else ()
    return any(fnmatchcase(tag, glob) for tag in record.tags for glob in globs)


def _named_tags(
    record: ImageRecord, tags: list[str], rules: tuple[Rule, ...]
) -> list[tuple[str, float]]:
    """The image's tags whose plans are retested, each with the seconds between its tests.

    The tag that `retest` names may be a promotion's, which its rule need not take.
    """
    found = []
    for rule in rules:
        if rule.retest and _is_named(record, rule):
            own = [tag for tag in tags if (match_rule(rules, tag, ()) or [None])[0] is rule]
            found += [(tag, rule.retest.seconds) for tag in own]
    return found


def _retest_if_due(services: Services, plans: DigestPlans, tag: str, every: float) -> None:
    store, now = services.store, services.clock.now()
    plan = plans.to_start(tag)
    assert plan
    runs = list(filter(None, [plans.run(tag), latest_run(store, plan.id(fresh=True))]))
    if any(run.verdict is None or now < run.created_at + every for run in runs):
        return
    # A failure sticks, so more jobs could not change how this image stands.
    if any(read_result(store, run.id, now).standing is Verdict.FAILED for run in runs):
        return
    # It waits behind every push, and an old image that had no run must not take a release's tag.
    last = {"priority": -MAX_PRIORITY, "promote_to": None, "supersede": False, "unasked": True}
    start_fresh(services, plan.model_copy(update=last), plans.record.pushed_at)


def supersede_earlier(services: Services, run: Run, tag: str) -> None:
    """After a push of the tag. The reaper catches what late or lost events hide from this."""
    earlier = services.store.get(TagRun, run.image.repository, tag)
    if earlier and earlier.run_id != run.id:
        cancel_if_superseded(services, get_run(services.store, earlier.run_id))


def cancel_if_superseded(services: Services, run: Run) -> None:
    if run.verdict or not (run.supersede and run.image.tags):
        return
    moves = []
    for tag in run.image.tags:
        holder = services.images.find(ImageRef(repository=run.image.repository, tag=tag))
        if holder is None or holder.digest == run.image.digest or holder.pushed_at < run.pushed_at:
            return
        moves.append(f"{tag} has moved to {short_digest(holder.digest)}")
    cancel(services, run.id, f"{SUPERSEDED}: {moves[0]}")
