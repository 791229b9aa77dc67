"""Sweep: ECR's events are best effort, so look for recent pushes that nothing has handled."""

from seatrial.domain.digest import ProcessedPush
from seatrial.workflow.intake import process_push
from seatrial.workflow.shared.batch import Batch
from seatrial.workflow.shared.services import Services


def sweep(services: Services) -> list[str]:
    """The runs that it started or joined. What was pushed before the first deploy is left alone."""
    since = max(
        services.executions.deployed_at(),
        services.clock.now() - services.settings.timings.sweep_window,
    )
    run_ids = []
    with Batch() as batch:
        for repository in services.catalog().repositories:
            with batch.item(repository):
                for record in services.images.pushed_since(repository, since):
                    for tag in record.tags:
                        push = ProcessedPush(repository=repository, digest=record.digest, tag=tag)
                        with batch.item(f"{repository}:{tag}"):
                            run_ids.append(process_push(services, push))
    return list(dict.fromkeys(filter(None, run_ids)))
