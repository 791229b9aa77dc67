"""Intake: turn a push into a run."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seatrial.model.digest import Sighting
from seatrial.model.image import ImageRef
from seatrial.model.ports import Gate
from seatrial.steps import log
from seatrial.steps.digests import plan_of
from seatrial.steps.runs import start_or_join

# How cosign and the referrers fallback tag what describes an image.
_ABOUT_AN_IMAGE = re.compile(r"sha256-[0-9a-f]{64}(\..+)?")


def intake(gate: Gate, detail: Mapping[str, Any]) -> str | None:
    """The run that an `ECR Image Action` event started or joined, if any."""
    repository, digest, tag = map(detail.get, ("repository-name", "image-digest", "image-tag"))
    pushed = (detail.get("action-type"), detail.get("result")) == ("PUSH", "SUCCESS")
    watched = repository in gate.catalog().repositories
    if not (pushed and watched and repository and digest and tag):
        return None
    return take_in(gate, Sighting(repository=repository, digest=digest, tag=tag))


def take_in(gate: Gate, sighting: Sighting) -> str | None:
    if _ABOUT_AN_IMAGE.fullmatch(sighting.tag) or gate.ledger.get(Sighting, *sighting.key):
        return None
    record = gate.images.find(ImageRef(repository=sighting.repository, digest=sighting.digest))
    if record is None:
        # Deleted, or not visible yet. In the second case the sweep finds it.
        log.warning("%s@%s is not in the registry", sighting.repository, sighting.digest)
        return None
    # The event says that the tag was pushed, whatever a lagging description says.
    record = record.model_copy(update={"tags": tuple(sorted({*record.tags, sighting.tag}))})
    plan = plan_of(gate, record, sighting.tag) if record.runnable else None
    run_id = start_or_join(gate, plan, record.pushed_at)[0].id if plan else None
    # Last, so that a push which was handled half-way is handled again.
    gate.ledger.note(replace(sighting, run_id=run_id))
    return run_id
