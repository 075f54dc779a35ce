"""What an option costs in training throughput. Prints its rows as JSON."""

import json
import sys
import time

import numpy as np

from benchmarks.common import LoneLearner
from gridarena.envs.registry import make_game
from gridarena.safety.shielded import shielded

OPTIONS = [
    ("battlesnake", "replay.fraction=0.25"),
    ("solo_snake", "replay.fraction=0.25"),
    ("pacman_with_coins", "replay.fraction=0.25"),
    ("pacman_with_coins", "safety=shield"),
]
WARM_UP_ITERATIONS = 4


def speeds_in_turn(sides, seconds):
    for side in sides * WARM_UP_ITERATIONS:
        side.iterate()
    steps, spent = np.zeros((2, len(sides)))
    while spent.sum() < seconds:
        for index, side in enumerate(sides):
            started = time.perf_counter()
            steps[index] += side.iterate()[0]
            spent[index] += time.perf_counter() - started
    return steps / spent


def cost(game, option, seconds):
    sides = [LoneLearner(f"env={game}", "replay.fraction=0", *more) for more in ([], [option])]
    off, on = speeds_in_turn(sides, seconds)
    return {
        "game": game,
        "option": option,
        "steps/s off": f"{off:,.0f}",
        "steps/s on": f"{on:,.0f}",
        "cost": f"{1 - on / off:.1%}",
    }


def shield_building():
    started = time.perf_counter()
    shielded(make_game("pacman", {}), bound=0.0)
    seconds = time.perf_counter() - started
    return {
        "game": "pacman",
        "option": "building the shield",
        "steps/s off": "",
        "steps/s on": "",
        "cost": f"{seconds:.1f} s",
    }


if __name__ == "__main__":
    rows = [cost(game, option, 15 * float(sys.argv[1])) for game, option in OPTIONS]
    print(json.dumps([*rows, shield_building()]))
