"""Gives a digest that passed the tag that its rule names."""

from dataclasses import replace

from seatrial.domain.digest import ProcessedPush, Promotion
from seatrial.domain.errors import Refused, Unavailable
from seatrial.domain.image import ACCELERATOR_NAMES, ImageRef
from seatrial.domain.run import Run
from seatrial.domain.verdict import RanOn, Verdict
from seatrial.store.results import get_run, read_result
from seatrial.workflow import FOLLOW_UP_FAILED, log
from seatrial.workflow.shared.case_state import retry_on_conflict
from seatrial.workflow.shared.digests import digest_results, plan_of
from seatrial.workflow.shared.services import Services

_REGISTRY_LAG = 600  # seconds in which a missing image may be a stale read


def promote(services: Services, run: Run, tag: str) -> None:
    """Moves the tag, or writes in the run why not."""
    why_not = _objection(services, run, tag) or _move_tag(services, run, tag)
    log.info("tag %s: %s", tag, why_not or "promoted")

    def write_outcome() -> None:
        current = get_run(services.store, run.id)
        if tag not in current.promotions_due:
            return
        if why_not:
            services.store.commit(
                replace(current, not_promoted={**current.not_promoted, tag: why_not})
            )
        else:
            services.store.commit(replace(current, promoted=(*current.promoted, tag)))

    retry_on_conflict(write_outcome)


def _objection(services: Services, run: Run, tag: str) -> str | None:
    if run.verdict is not Verdict.PASSED:
        return "the run did not pass"
    if run.partial:
        return "the run is partial"
    if run.ran_on is not RanOn.AWS:
        return "only a run on AWS promotes"
    result = read_result(services.store, run.id, services.clock.now())
    if result.standing is not Verdict.PASSED or any(case.waived for case in result.cases):
        return "another run has since failed one of its cases"
    record = services.images.find(
        ImageRef(repository=run.image.repository, digest=run.image.digest)
    )
    if record is None and services.clock.now() < (run.ended_at or 0) + _REGISTRY_LAG:
        raise Unavailable(f"the registry does not show {run.image.digest}")
    if record is None:
        return "the image is no longer in the registry"
    for each in digest_results(services, record):
        if each.result and each.result.standing is Verdict.FAILED:
            return f"the digest failed as {each.tag}, in run {each.result.run_id}"
    # A tag that came after the run began may claim an accelerator. Today's plans know of it.
    plans = (plan_of(services, record, each) for each in record.tags)
    if result.untested_accelerators and not any(p and p.promote_to == tag for p in plans):
        return f"no case ran on {ACCELERATOR_NAMES[result.untested_accelerators[0]]}"
    return None


def _move_tag(services: Services, run: Run, tag: str) -> str | None:
    """Moves the tag, or says why not. A lease on its row stands in for a conditional ECR write."""
    repository, digest, now = run.image.repository, run.image.digest or "", services.clock.now()
    holder = services.store.get(Promotion, repository, tag)
    if holder and holder.digest != digest and _is_newer(holder, run):
        return f"run {holder.run_id}, which is newer, has claimed it"
    if holder and now < holder.writing_until:
        raise Unavailable(f"run {holder.run_id} is writing the tag {tag}")
    same = holder if holder and holder.digest == digest else None
    claim = Promotion(
        revision=holder.revision if holder else 0,
        repository=repository,
        tag=tag,
        digest=digest,
        run_id=run.id,
        run_created_at=max(run.first_created_at, same.run_created_at if same else 0),
        pushed_at=run.pushed_at,
        writing_until=now + services.settings.timings.lease,
    )
    # First, so that the push event which the new tag raises starts nothing.
    services.store.put(ProcessedPush(repository=repository, digest=digest, tag=tag))
    services.store.commit(claim)
    why_not = None
    try:
        services.images.tag(repository, digest, tag)
    except Refused as error:
        why_not = f"the registry refused: {error}"
        log.error("run %s is not promoted to %s: %s", run.id, tag, error, extra=FOLLOW_UP_FAILED)
    services.store.commit(replace(claim, revision=claim.revision + 1, writing_until=0))
    return why_not


def _is_newer(holder: Promotion, run: Run) -> bool:
    """Whether the holder was pushed later. A run's time only breaks ties: events get lost."""
    return (holder.pushed_at, holder.run_created_at) > (run.pushed_at, run.first_created_at)
