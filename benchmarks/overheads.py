"""What an option costs in training throughput. Prints its rows as JSON."""

import json
import sys
import time

from benchmarks.common import task_for
from gridarena.envs.registry import make_game
from gridarena.safety.shielded import shielded
from gridarena.training import local_ray

OPTIONS = [
    ("battlesnake", "replay.fraction=0.25"),
    ("solo_snake", "replay.fraction=0.25"),
    ("pacman_with_coins", "replay.fraction=0.25"),
    ("pacman_with_coins", "safety=shield"),
]
WARM_UP_ITERATIONS = 4


def algorithm_for(*overrides):
    from gridarena.training.distributed.driver import ColumnarPPO

    task = task_for(*overrides)
    algorithm = ColumnarPPO(task, warn=print)
    algorithm.begin(task.first_weights(), pool={})
    return algorithm


def cost(game, option, seconds):
    sides = [
        algorithm_for(f"env={game}", "replay.fraction=0"),
        algorithm_for(f"env={game}", "replay.fraction=0", option),
    ]
    for side in sides * WARM_UP_ITERATIONS:
        side.iterate()
    first, spent = [side.agent_steps for side in sides], [0.0, 0.0]
    while sum(spent) < seconds:
        for index, side in enumerate(sides):
            started = time.perf_counter()
            side.iterate()
            spent[index] += time.perf_counter() - started
    off, on = ((side.agent_steps - steps) / each for side, steps, each in zip(sides, first, spent, strict=True))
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
    with local_ray(cpus=1):
        rows = [cost(game, option, 15 * float(sys.argv[1])) for game, option in OPTIONS]
    print(json.dumps([*rows, shield_building()]))
