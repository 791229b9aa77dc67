"""Intake: turn a push into a run."""

import re
from collections.abc import Mapping
from typing import Any

from seatrial.model.case import Plan
from seatrial.model.catalog import Catalog
from seatrial.model.digest import Sighting
from seatrial.model.errors import UsageError
from seatrial.model.image import Image, ImageRecord, ImageRef
from seatrial.model.ports import Gate
from seatrial.steps import log
from seatrial.steps.runs import start_or_join
from seatrial.suites.select import plan_for

# How cosign and the referrers fallback tag what describes an image.
_ABOUT_AN_IMAGE = re.compile(r"sha256-[0-9a-f]{64}(\..+)?")


def intake(gate: Gate, catalog: Catalog, detail: Mapping[str, Any]) -> str | None:
    """The run that an `ECR Image Action` event started or joined, if any."""
    repository, digest, tag = map(detail.get, ("repository-name", "image-digest", "image-tag"))
    pushed = (detail.get("action-type"), detail.get("result")) == ("PUSH", "SUCCESS")
    if not (pushed and repository and digest and tag) or repository not in catalog.repositories:
        return None
    return take_in(gate, catalog, Sighting(repository=repository, digest=digest, tag=tag))


def take_in(gate: Gate, catalog: Catalog, sighting: Sighting) -> str | None:
    if _ABOUT_AN_IMAGE.fullmatch(sighting.tag) or gate.ledger.get(Sighting, *sighting.key):
        return None
    record = gate.images.find(ImageRef(repository=sighting.repository, digest=sighting.digest))
    if record is None:
        # Deleted, or not visible yet. In the second case the sweep finds it.
        log.warning("%s@%s is not in the registry", sighting.repository, sighting.digest)
        return None
    plan = _plan(gate, catalog, record, sighting.tag) if record.runnable else None
    run_id = start_or_join(gate, plan, record.pushed_at)[0].id if plan else None
    # Last, so that a push which was handled half-way is handled again.
    gate.ledger.note(sighting)
    return run_id


def _plan(gate: Gate, catalog: Catalog, record: ImageRecord, tag: str) -> Plan | None:
    try:
        return plan_for(catalog, record, tag, cpu_stands_in=gate.settings.cpu_stands_in)
    except UsageError as error:
        # Nobody is there to read an error, so it becomes the reason of an inconclusive run.
        image = Image(repository=record.repository, tags=(tag,), digest=record.digest)
        return Plan(image=image, terms=catalog.terms, why_empty=str(error))
