"""`greedy` and `flood_fill`, as in the other snake games, but knowing of hazards and that the longer head wins."""

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import areas
from gridarena.envs.official.grid import OFF
from gridarena.envs.official.rules import Rules, health_at, safe_step
from gridarena.envs.official.state import Board, longest_rival
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.snakes.players import SPARE_HEALTH, SPARE_ROOM, weigh

# What length adds to `flood_fill`'s weights, chosen in duels between variants. It seeks food until it has a safe lead.
SAFE_LEAD, AMBITION, SQUEEZED = 2, 10.0, 300.0


@rule
def _merit(s: Board, g: int, seat: int, rules: Rules, cell: int, careful: bool, scratch: Array) -> float:
    alone, health = areas.room(s, g, seat, rules, cell, areas.FAR, scratch), health_at(s, g, seat, rules, cell)
    if not careful:
        return -float(alone.food_distance)
    own, _ = areas.divide(s, g, seat, rules, cell, areas.FAR, scratch)
    food = min(50, own.food_distance if own.food else alone.food_distance + 4)
    need, is_fed = s.length[g, seat] + SPARE_ROOM, health > min(food, 20) + SPARE_HEALTH
    return float(
        weigh(own.cells, alone.cells, need, areas.head_on(s, g, seat, rules, cell)[0], food, is_fed)
        - AMBITION * food * (s.length[g, seat] < longest_rival(s, g, seat) + SAFE_LEAD)
        - SQUEEZED * max(0.0, 1 - own.cells / need)
        - max(0, s.health[g, seat] - 1 - health)
    )


@kernel
def play(
    g: int, scratch: Array, seats: Array, s: Board, rules: Rules, careful: bool, noise: Array, moves: Array
) -> None:
    """The moves of `flood_fill` if `careful`, else those of `greedy`."""
    for seat in range(seats.shape[1]):
        if not seats[g, seat]:
            continue
        best, moves[g, seat] = -np.inf, s.heading[g, seat]
        for direction in range(4):
            cell = safe_step(s, g, seat, rules, direction)
            if cell != OFF:
                merit = (
                    _merit(s, g, seat, rules, cell, careful, scratch) + rng.derived(noise[g, seat], direction) / 1000
                )
                if merit > best:
                    best, moves[g, seat] = merit, direction
