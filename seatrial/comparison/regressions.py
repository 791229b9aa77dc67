"""Decides whether a metric has got worse than in recent passes, allowing for their noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import Literal

_LATEST = 5  # passes, whose median follows an improvement
# The passes from which their noise may widen the limit, and from which it may narrow the margin.
_FEWEST_TO_WIDEN, _FEWEST_TO_NARROW = 4, 10
_STANDARD_ERRORS = 2.75
# The mean distance between two normal draws, capped as `_noise` does, in standard deviations.
_MEAN_STEP = 1.09


@dataclass(frozen=True)
class Reference:
    """What a new measurement is held to. All but `sign` are in the metric's own unit."""

    sign: int  # 1 if higher is better, else -1
    level: float
    allowed: float  # how much worse than the level it may be
    margin: float  # a measurement this close to the limit is in doubt as well

    def loss(self, value: float) -> float:
        """How much worse than the level a value is."""
        return self.sign * (self.level - value)

    def is_beyond(self, value: float) -> bool:
        loss = self.loss(value)
        return loss > self.allowed and not math.isclose(loss, self.allowed)

    def is_suspect(self, value: float) -> bool:
        return self.is_beyond(value - self.sign * self.margin)

    def is_confirmed(self, first: float, second: float) -> bool:
        """Both must be suspect, so that one slow host cannot carry their mean past the limit."""
        both = self.is_suspect(first) and self.is_suspect(second)
        return both and self.is_beyond(fmean((first, second)))


def reference(
    past: Sequence[float], better: Literal["higher", "lower"], max_regression: float
) -> Reference:
    """The reference from a metric's past values, oldest first. There must be at least one."""
    sign = 1 if better == "higher" else -1
    # The older half holds still while small steps add up, so a drift cannot drag the level along.
    older, latest = median(past[: (len(past) + 1) // 2]), median(past[-_LATEST:])
    level = max(older, latest, key=lambda value: sign * value)
    allowed = max_regression * abs(level)
    if len(past) < _FEWEST_TO_WIDEN:
        return Reference(sign, level, allowed, allowed / 3)
    noise = _noise(past)
    # The error of two measurements' mean, and that of the level.
    error = noise * math.sqrt(1 / 2 + 1 / min(len(past), _LATEST))
    allowed = max(allowed, _STANDARD_ERRORS * error)
    margin = allowed / 3 if len(past) < _FEWEST_TO_NARROW else min(noise, allowed / 3)
    return Reference(sign, level, allowed, margin)


def _noise(past: Sequence[float]) -> float:
    """The standard deviation, from capped steps between neighbours: a new level hardly moves it."""
    steps = [abs(b - a) for a, b in pairwise(past)]
    cap = 3 * median(steps)
    return fmean(min(step, cap) for step in steps) / _MEAN_STEP
