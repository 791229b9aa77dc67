"""A seeded model of capacity: when images are pushed, and when each region has an outage.

The failover benchmark gives every policy the same trial. Only its `bound` may look inside.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from random import Random

from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.offline.sagemaker.scripted import ScriptedOutcome
from seatrial.testing.catalogs import REGIONS
from seatrial.testing.clock import EPOCH
from seatrial.testing.runner import REAL_RATES, Conditions, Ending, SimulatedRunner

MINUTE = 60
CASES = 2 * (
    ("ml.trn1.32xlarge", 2),
    ("ml.trn1.2xlarge", 1),
    ("ml.g5.12xlarge", 2),
    ("ml.g5.2xlarge", 1),
)
SHAPES = ("error", "pending")
JOB_SECONDS = 10 * MINUTE
HORIZON = 360 * MINUTE  # a push with no verdict by then counts as this long

_BETWEEN_PUSHES = 60 * MINUTE
_HEALTHY_PENDING = (2 * MINUTE, 4 * MINUTE)
_UNTIL_CAPACITY_ERROR = 10 * MINUTE
_OUTAGE_MEDIAN, _OUTAGE_SIGMA = 25 * MINUTE, 1.5
_WARM_UP = 30 * 24 * 60 * MINUTE  # so that the first push may meet an outage too


@dataclass(frozen=True)
class Profile:
    uptimes: tuple[float, float, float]  # the share of time that each region is up, home first
    instances: int | None = None  # the quota in each region, across all types


PROFILES = {
    "calm": Profile((1, 1, 1)),
    "traced": Profile((0.96, 0.71, 0.81)),
    "scarce": Profile((0.5, 0.4, 0.6)),
    "tight": Profile((0.96, 0.71, 0.81), instances=4),
}


class Pool:
    """The outages of one instance type in one region."""

    def __init__(self, random: Random, uptime: float) -> None:
        mean_outage = _OUTAGE_MEDIAN * math.exp(_OUTAGE_SIGMA**2 / 2)
        self._random = random
        self._outage_rate = (1 - uptime) / (uptime * mean_outage)
        self._edges = [EPOCH - _WARM_UP]  # it comes up, goes down, comes up, ...

    def up_at(self, time: float) -> float:
        """The first moment, from then on, at which it has capacity."""
        if not self._outage_rate:
            return time
        edges, random = self._edges, self._random
        while edges[-1] <= time:
            edges.append(edges[-1] + random.expovariate(self._outage_rate))
            edges.append(edges[-1] + random.lognormvariate(math.log(_OUTAGE_MEDIAN), _OUTAGE_SIGMA))
        passed = bisect_right(edges, time)
        return time if passed % 2 else edges[passed]


class Trial:
    def __init__(self, profile: str, shape: str, seed: int, pushes: int) -> None:
        self._profile, self._shape, self._seed = PROFILES[profile], shape, seed
        random = Random(f"{seed} pushes")
        gaps = [random.expovariate(1 / _BETWEEN_PUSHES) for _ in range(pushes)]
        self.push_times = [EPOCH + offset for offset in accumulate(gaps)]
        self._pools = {
            (instance_type, region): Pool(Random(f"{seed} {instance_type} {region}"), uptime)
            for instance_type, _ in CASES
            for region, uptime in zip(REGIONS, self._profile.uptimes, strict=True)
        }

    def conditions(self, whose: Callable[[TrainingJob], tuple[int, int]]) -> Conditions:
        """SageMaker's behaviour in this trial. `whose` gives a job's push and case numbers."""
        draws: Counter[tuple[int, int, str]] = Counter()

        def outcome_of(job: TrainingJob) -> ScriptedOutcome:
            shortage = self._pools[job.instance_type, job.region].up_at(job.created_at)
            shortage -= job.created_at
            if self._shape == "error" and shortage > _UNTIL_CAPACITY_ERROR:
                return ScriptedOutcome("capacity-error", _UNTIL_CAPACITY_ERROR)
            key = (*whose(job), job.region)
            draws[key] += 1
            return ScriptedOutcome("ok", shortage + self._pending(*key, draws[key]))

        return Conditions(
            outcome_of=outcome_of,
            runner=SimulatedRunner(lambda job: Ending(JOB_SECONDS)),
            rates=REAL_RATES,
            instances=self._profile.instances,
        )

    def earliest_start(self, push: int, case: int) -> float:
        """When a case would start if it were requested in every region at the push."""
        return min(
            self._pools[CASES[case][0], region].up_at(self.push_times[push])
            + self._pending(push, case, region, 1)
            for region in REGIONS
        )

    def _pending(self, push: int, case: int, region: str, draw: int) -> float:
        return Random(f"{self._seed} {push} {case} {region} {draw}").uniform(*_HEALTHY_PENDING)
