"""python -m benchmarks.fleet [--json] [--seed N] [--only SCENARIO]"""

import argparse
import gc
import json
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.fleet.scenarios import SCENARIOS, Row

SEED = 101  # placement was tuned on seeds below 100


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    parser.add_argument("--seed", type=int, default=SEED, help=f"default {SEED}")
    parser.add_argument("--only", choices=SCENARIOS, action="append", help="repeatable")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(_play, options.seed), options.only or SCENARIOS))
    print(json.dumps(rows, indent=1) if options.json else _markdown(rows))


def _play(seed: int, scenario: str) -> Row:
    logging.disable()
    gc.set_threshold(100_000)  # a simulation only grows, so looking for garbage in it is time lost
    return {"scenario": scenario, **SCENARIOS[scenario](seed)}


def _markdown(rows: list[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[str(row.get(name, "")) for name in names] for row in rows]
    lines = [names, ["---"] * len(names), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    main()
