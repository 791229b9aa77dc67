"""Sweep: ECR's events are best effort, so look for recent pushes that nothing has handled."""

from collections.abc import Iterator

from seatrial.domain.digest import ProcessedPush, SweptTags
from seatrial.workflow.intake import process_push
from seatrial.workflow.shared.batch import Batch
from seatrial.workflow.shared.services import Services

_MAX_REMEMBERED = 25_000  # tags of one repository, which then fill 325 of a row's 400 KB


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
                run_ids += _sweep_repository(services, repository, since, batch)
    return list(dict.fromkeys(filter(None, run_ids)))


def _sweep_repository(
    services: Services, repository: str, since: float, batch: Batch
) -> Iterator[str | None]:
    """A new tag leaves its image's push time as it was, so tags are compared between sweeps."""
    now = services.clock.now()
    last = services.store.get(SweptTags, repository, "tags")
    known = set(last.tags) if last and last.at >= since else None
    seen = set()
    for record in services.images.pushed_since(repository, 0):
        for tag in record.tags:
            name = SweptTags.name_for(tag, record.digest)
            with batch.item(f"{repository}:{tag}"):
                if record.pushed_at >= since or (known is not None and name not in known):
                    push = ProcessedPush(repository=repository, digest=record.digest, tag=tag)
                    yield process_push(services, push)
                seen.add(name)
    ageing = last is None or now - last.at > services.settings.timings.sweep_window / 2
    if len(seen) <= _MAX_REMEMBERED and (seen != known or ageing):
        services.store.put(SweptTags(repository=repository, tags=tuple(sorted(seen)), at=now))
