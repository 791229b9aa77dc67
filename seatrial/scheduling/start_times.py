"""How long a healthy job takes to get its instances, learnt from the jobs before it."""

from collections.abc import Sequence
from statistics import median

from seatrial.domain.instances import is_slow_to_start
from seatrial.domain.timings import Timings

KEPT = 20  # start times, for each type and region
_ENOUGH = 5
_ABOVE_THE_MEDIAN = 1.5
_ABOVE_THE_SLOWEST = 1.1
_OUTLIER = 2.5  # times the median: that job met a shortage


def start_within(
    instance_type: str, here: Sequence[float], anywhere: Sequence[float], timings: Timings
) -> float:
    """The age at which a request is overdue. A region with few starts borrows the others'."""
    times = here if len(here) >= KEPT / 2 else anywhere
    large = len(times) < _ENOUGH and is_slow_to_start(instance_type)
    least = timings.overdue_if_large if large else timings.overdue
    if len(times) < 2:
        return least
    typical = median(times)
    slowest = max(each for each in times if each <= _OUTLIER * typical)
    learnt = max(_ABOVE_THE_MEDIAN * typical, _ABOVE_THE_SLOWEST * slowest)
    return max(least, min(learnt, timings.longest_start))
