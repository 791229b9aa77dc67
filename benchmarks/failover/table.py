"""Plays every policy on every trial, on all cores."""

import gc
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product as combinations

from benchmarks.failover import baselines, product
from benchmarks.failover.score import Row, Score, pooled
from benchmarks.failover.trial import PROFILES, SHAPES, Trial

POLICIES: dict[str, Callable[[Trial], Score]] = {
    "first-region": partial(baselines.play, baselines.first_region),
    "dlc-helper": partial(baselines.play, baselines.dlc_helper),
    "in-turn": partial(baselines.play, baselines.in_turn),
    "race-all": partial(baselines.play, baselines.race_all),
    "seatrial": product.play,
    "bound": baselines.bound,
}

Game = tuple[str, str, str, int]  # profile, shape, policy and seed


def measure(
    seeds: Sequence[int], pushes: int, on_progress: Callable[[int, int], None]
) -> list[Row]:
    cells = list(combinations(PROFILES, SHAPES, POLICIES))
    games = dict.fromkeys(_game(*cell, seed) for cell in cells for seed in seeds)
    longest_first = sorted(games, key=lambda game: game[2] != "seatrial")
    scores: dict[Game, Score] = {}
    with ProcessPoolExecutor() as pool:
        played = pool.map(partial(_play, pushes), longest_first)
        for game, score in zip(longest_first, played, strict=True):
            scores[game] = score
            on_progress(len(scores), len(games))
    return [pooled(*cell, [scores[_game(*cell, seed)] for seed in seeds]) for cell in cells]


def _game(profile: str, shape: str, policy: str, seed: int) -> Game:
    """Where capacity is never short, the shapes of a shortage are one game."""
    never_short = min(PROFILES[profile].uptimes) == 1
    return profile, SHAPES[0] if never_short else shape, policy, seed


def _play(pushes: int, game: Game) -> Score:
    profile, shape, policy, seed = game
    logging.disable()  # each throttled call would print a warning
    gc.set_threshold(100_000)  # a world only grows, so looking for garbage in it is time lost
    return POLICIES[policy](Trial(profile, shape, seed, pushes))
