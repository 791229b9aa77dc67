"""The run that `seatrial run` asks a gate for."""

from dataclasses import dataclass

from seatrial.cli.gate import GateClient
from seatrial.cli.images import NamedImage
from seatrial.cli.messages import say, warn
from seatrial.planning.project import LoadedSuite
from seatrial.workflow.protocol import (
    Start,
)


@dataclass(frozen=True)
class Request:
    image: NamedImage
    only: tuple[str, ...]
    suite: LoadedSuite | None
    capacity_wait: float | None
    fresh: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether it asks for just the run that a push would start."""
        return not (self.only or self.suite or self.capacity_wait) and bool(self.image.ref.tag)


def start(gate: GateClient, request: Request, local_catalog: str | None = None) -> str:
    """Returns the run's id. `local_catalog` is the fingerprint of the local rules and suites."""
    ref = gate.own(request.image)
    suite = request.suite.suite if request.suite else None
    if request.suite:
        gate.publish(request.suite.suite.packages, request.suite.archives)
    command = Start(
        image=ref,
        only=request.only,
        suite=suite,
        capacity_wait=request.capacity_wait,
        fresh=request.fresh,
    )
    reply = gate.send(command)
    if local_catalog not in (None, reply.catalog) and not suite:
        warn(
            "the local rules or suites differ from the deployed ones, which this run uses. "
            "Deploy them with `cdk deploy --all`, or try one suite with --suite FILE."
        )
    say(f"{'Joined' if reply.joined else 'Started'} run {reply.run_id} of {request.image}")
    return str(reply.run_id)
