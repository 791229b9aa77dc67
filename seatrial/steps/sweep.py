"""Sweep: ECR's events are best effort, so look for recent pushes that nothing has handled."""

from seatrial.model.digest import Sighting
from seatrial.model.ports import Gate
from seatrial.steps.intake import take_in
from seatrial.steps.rounds import Round


def sweep(gate: Gate) -> list[str]:
    """The runs that it started or joined. What was pushed before the first deploy is left alone."""
    since = max(
        gate.executions.deployed_at(), gate.clock.now() - gate.settings.timings.sweep_window
    )
    run_ids = []
    with Round() as this_round:
        for repository in gate.catalog().repositories:
            with this_round.item(repository):
                for record in gate.images.pushed_since(repository, since):
                    for tag in record.tags:
                        sighting = Sighting(repository=repository, digest=record.digest, tag=tag)
                        with this_round.item(f"{repository}:{tag}"):
                            run_ids.append(take_in(gate, sighting))
    return list(dict.fromkeys(filter(None, run_ids)))
