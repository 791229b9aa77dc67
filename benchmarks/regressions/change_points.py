"""Asks Apache Otava, with its defaults, after each release whether it sees a new fall."""

import json
import sys
from itertools import pairwise

from otava.analysis import compute_change_points


def falls(series: list[float]) -> int:
    found, _ = compute_change_points(series)
    return sum(bool(each.stats.mean_2 < each.stats.mean_1) for each in found)


def failed(series: list[float], start: int) -> list[bool]:
    counts = [falls(series[:length]) for length in range(start, len(series) + 1)]
    return [after > before for before, after in pairwise(counts)]


if __name__ == "__main__":
    histories, first = json.load(sys.stdin)
    json.dump([failed(each, first) for each in histories], sys.stdout)
