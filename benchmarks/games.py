"""The games' own speed on one core, observations and masks included, beside the packages that they follow.

Every game is played with random allowed moves. Choosing them is not timed, on either side; resets are.
"""

import json
import random
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pypzbattlesnake
import textarena

from gridarena.envs import BattleSnake
from gridarena.envs.registry import make_game

BATCH = 1024
ROUNDS = 5  # the sides take turns, so that a slow spell of the machine falls on all of them
BATTLESNAKE = {"teams_count": 2, "team_snakes_count": 2, "size": (9, 9), "min_food_count": 3, "food_spawn_interval": 10}


class Clock:
    def __init__(self):
        self.seconds = self.steps = 0

    def __enter__(self):
        self.started = time.perf_counter()

    def __exit__(self, *error):
        self.seconds += time.perf_counter() - self.started


def batched(name, games=BATCH, **options):
    simulator, clock, seeds = make_game(name, options).simulator(games), Clock(), np.random.default_rng(0)
    simulator.observer()
    moves = np.zeros(simulator.acting.shape, np.int64)
    while True:
        ended = np.flatnonzero(simulator.over)
        fresh = seeds.integers(2**63, size=len(ended))
        with clock:
            simulator.reset(ended, fresh)
        steps = np.count_nonzero(simulator.acting)
        simulator.play_scripted("random", simulator.acting, moves)
        with clock:
            simulator.step(moves)
        clock.steps += steps
        yield clock


def single(env):
    clock = Clock()
    while True:
        with clock:
            env.reset()
        while env.agents:
            with clock:
                masks = {agent: env.action_masks(agent) for agent in env.agents}
            actions = {agent: random.choice([a for a in range(5) if mask[a]]) for agent, mask in masks.items()}
            try:
                with clock:
                    env.step(actions)
            except KeyError:  # pypzbattlesnake can remove one snake twice
                break
            clock.steps += len(actions)
        yield clock


def textarena_snake(players):
    """It has no masks, so safe moves are worked out here, off the clock. Its turn limit counts messages."""
    clock, steps = Clock(), {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}
    while True:
        env, done = textarena.make("Snake-v0-standard-raw", max_turns=100 * players), False
        with clock:
            env.reset(players)
        while not done:
            with clock:
                player, _ = env.get_observation()
            snakes = env.state.game_state["snakes"]
            taken = {cell for snake in snakes.values() if snake.alive for cell in list(snake.positions)[:-1]}
            x, y = snakes[player].head
            safe = [
                w
                for w, (dx, dy) in steps.items()
                if 0 <= x + dx < 10 and 0 <= y + dy < 10 and (x + dx, y + dy) not in taken
            ]
            message = f"[{random.choice(safe or ['up'])}]"
            with clock:
                done, _ = env.step(message)
            clock.steps += 1
        yield clock


def race(sides, scale):
    """Each side's agent steps a second."""
    for side in sides.values():  # compile, and forget the time that it took
        clock = next(side)
        clock.seconds = clock.steps = 0
    speeds = {}
    for lap in range(1, ROUNDS + 1):
        for name, side in sides.items():
            clock = next(clock for clock in side if clock.seconds > 0.5 * scale * lap)
            speeds[name] = clock.steps / clock.seconds
    return speeds


def scaling(scale):
    """The default training view, with ten times the games, the cells, and then the snakes too."""
    usual = {**BATTLESNAKE, "view": "egocentric", "hints": True}
    sizes = {
        "1,024 games, 9x9, 4 snakes": usual,
        "10,240 games": usual | {"games": 10 * BATCH},
        "27x30": usual | {"size": (27, 30)},
        "27x30, 40 snakes": usual | {"size": (27, 30), "teams_count": 20},
    }
    sides, memory = {name: batched("battlesnake", **options) for name, options in sizes.items()}, {}
    next(batched("battlesnake", 1, **usual))
    for name, side in sides.items():
        tracemalloc.start()
        next(side)
        memory[name] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    speeds, first = race(sides, scale), next(iter(sizes))
    return [
        {
            "size": name,
            "ns an agent step": f"{1e9 / speeds[name]:.0f}",
            "x the first": f"{speeds[first] / speeds[name]:.2f}",
            "peak MB": f"{memory[name] / 1e6:.1f}",
            "x the first's": f"{memory[name] / memory[first]:.1f}",
        }
        for name in sizes
    ]


def compare(scale):
    sides = {
        "pypzbattlesnake": (single(pypzbattlesnake.BattleSnake(**BATTLESNAKE, render_mode=None)), "pypzbattlesnake"),
        "BattleSnake, one PettingZoo env": (single(BattleSnake(**BATTLESNAKE)), "pypzbattlesnake"),
        "battlesnake, batched, egocentric": (
            batched("battlesnake", **BATTLESNAKE, view="egocentric"),
            "pypzbattlesnake",
        ),
        "the same with hints": (
            batched("battlesnake", **BATTLESNAKE, view="egocentric", hints=True),
            "pypzbattlesnake",
        ),
        "textarena": (textarena_snake(4), "textarena"),
        "ffa_snake, batched, egocentric": (batched("ffa_snake", num_players=4, view="egocentric"), "textarena"),
    }
    speeds = race({name: side for name, (side, _) in sides.items()}, scale)
    return [
        {
            "game": name,
            "agent steps/s": f"{speeds[name]:,.0f}",
            "x its reference": f"{speeds[name] / speeds[reference]:.1f}",
        }
        for name, (_, reference) in sides.items()
    ]


_BUILD = """
import json, time, gridarena
started = time.perf_counter()
tables = gridarena.parallel_env("pacman").transitions()
seconds = time.perf_counter() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) * 1024, sum(table.nnz for table in tables)]))
"""


def pacman_model(scale):
    """In a new process, imports and all. The first of the two fills the cache of compiled code."""
    for _ in range(2):
        output = subprocess.run([sys.executable, "-c", _BUILD], capture_output=True, check=True).stdout
    seconds, peak, entries = json.loads(output)
    return [
        {
            "model": "pacman",
            "entries": f"{entries:,}",
            "seconds": f"{seconds:.2f}",
            "peak MB of the process": f"{peak / 1e6:.0f}",
        }
    ]
