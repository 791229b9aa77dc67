"""Intake: turn a push into a run."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seatrial.domain.digest import ProcessedPush
from seatrial.domain.image import ImageRef
from seatrial.workflow import log
from seatrial.workflow.shared.digests import plan_of
from seatrial.workflow.shared.runs import start_or_join
from seatrial.workflow.shared.services import Services
from seatrial.workflow.shared.supersede import supersede_earlier

# How cosign and the referrers fallback tag what describes an image.
_ABOUT_AN_IMAGE = re.compile(r"sha256-[0-9a-f]{64}(\..+)?")


def intake(services: Services, detail: Mapping[str, Any]) -> str | None:
    """The run that ECR's event started or joined, if any."""
    repository, digest, tag = map(detail.get, ("repository-name", "image-digest", "image-tag"))
    pushed = (
        detail.get("action-type") in ("PUSH", "REPLICATE") and detail.get("result") == "SUCCESS"
    )
    watched = repository in services.catalog().repositories
    if not (pushed and watched and repository and digest and tag):
        return None
    return process_push(services, ProcessedPush(repository=repository, digest=digest, tag=tag))


def process_push(services: Services, push: ProcessedPush) -> str | None:
    if _ABOUT_AN_IMAGE.fullmatch(push.tag) or services.store.get(ProcessedPush, *push.key):
        return None
    record = services.images.find(ImageRef(repository=push.repository, digest=push.digest))
    if record is None:
        # Deleted, or not visible yet. In the second case the sweep finds it.
        log.warning("%s@%s is not in the registry", push.repository, push.digest)
        return None
    # The event says that the tag was pushed, whatever a lagging description says.
    record = record.model_copy(update={"tags": tuple(sorted({*record.tags, push.tag}))})
    plan = plan_of(services, record, push.tag) if record.runnable else None
    run = start_or_join(services, plan, record.pushed_at)[0] if plan else None
    if run and plan and plan.supersede:
        supersede_earlier(services, run, push.tag)
    run_id = run.id if run else None
    # Last, so that a push which was handled half-way is handled again.
    services.store.put(replace(push, run_id=run_id))
    return run_id
