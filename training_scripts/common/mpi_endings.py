"""The ways in which a rank under the toolkit's MPI runner ends: on time, late, or by failing."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable

import job

_SHORTEST_LIFE = 2.5
_began = time.monotonic()


def live_until_seen() -> None:
    """The toolkit's workers look for MPI's daemon once a second, and hang if they never see it."""
    time.sleep(max(0, _began + _SHORTEST_LIFE - time.monotonic()))


def fail(rank: int, world_size: int) -> None:
    """Leaves the marker twice, since a failed job's archive may never be uploaded."""
    job.leave(f"failure-on-rank-{rank}-of-{world_size}", {})
    marker = f"planned failure on rank {rank} of {world_size}"
    job.say(marker)
    raise RuntimeError(marker)


def end_as_asked(rank: int, world_size: int, collective: Callable[[], object]) -> None:
    """Returns on the ranks that are to finish, when they are to."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--node_to_fail", type=int, help="with one rank on each host")
    parser.add_argument("--last_rank_late_by", type=float, default=0)
    asked, _ = parser.parse_known_args()
    live_until_seen()
    if rank == asked.node_to_fail:
        fail(rank, world_size)
    if asked.node_to_fail is not None:
        collective()  # the failed rank never joins it, so only MPI's abort can end this
    if rank == world_size - 1:
        time.sleep(asked.last_rank_late_by)
