"""python -m benchmarks.regressions [--histories N] [--noise SHARE] [--seed N]"""

import argparse
import random
from statistics import fmean

from benchmarks.regressions.methods import Release, fixed_threshold, otava, seatrial

_LEVEL = 1000
_EARLIER_RELEASES = (1, 5, 20)
# The true speed of each release that follows the sound ones, as a share of theirs.
_SCENARIOS = {
    "sound": [1.0],
    "step": [0.85] * 3,
    "drift": [0.97**step for step in range(1, 7)],
}
# Each column's scenario, and how many of its releases may bring the failure.
_COLUMNS = {
    "Sound, failed": ("sound", 1),
    "15% slower, caught at once": ("step", 1),
    "by its third release": ("step", 3),
    "3% drift, caught by the sixth": ("drift", 6),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regressions")
    parser.add_argument("--histories", type=int, default=1000, help="for each figure")
    parser.add_argument("--noise", type=float, default=0.03)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)

    def release(share: float) -> Release:
        first, second = (_LEVEL * share * rng.gauss(1, arguments.noise) for _ in range(2))
        return first, second

    methods = {"Seatrial": seatrial, "10% against the last run": fixed_threshold, "Otava": otava}
    print(
        f"| Earlier releases | Method | {' | '.join(_COLUMNS)} |\n|--:|---|{'--:|' * len(_COLUMNS)}"
    )
    for earlier in _EARLIER_RELEASES:
        histories = {
            name: [[*map(release, [1.0] * earlier + shares)] for _ in range(arguments.histories)]
            for name, shares in _SCENARIOS.items()
        }
        for name, method in methods.items():
            failed = {scenario: method(each, earlier) for scenario, each in histories.items()}
            cells = [
                f"{fmean(any(each[:within]) for each in failed[scenario]):.1%}"
                for scenario, within in _COLUMNS.values()
            ]
            print(f"| {earlier} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
