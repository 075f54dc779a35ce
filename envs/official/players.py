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

SAFE_LEAD = 2  # it looks for food until it is this much longer than any rival


@rule
def _merit(s: Board, g: int, seat: int, rules: Rules, cell: int, careful: bool, scratch: Array) -> float:
    alone, health = areas.room(s, g, seat, rules, cell, areas.FAR, scratch), health_at(s, g, seat, rules, cell)
    if not careful:
        return -float(alone.food_distance)
    own, _ = areas.divide(s, g, seat, rules, cell, areas.FAR, scratch)
    food = min(50, own.food_distance if own.food else alone.food_distance + 4)
    is_fed = health > min(food, 20) + SPARE_HEALTH and s.length[g, seat] >= longest_rival(s, g, seat) + SAFE_LEAD
    risk, damage = areas.head_on(s, g, seat, rules, cell)[0], max(0, s.health[g, seat] - 1 - health)
    return float(weigh(own.cells, alone.cells, s.length[g, seat] + SPARE_ROOM, risk, food, is_fed) - damage)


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
                merit = _merit(s, g, seat, rules, cell, careful, scratch) + rng.derived(noise[g, seat], direction) / 1000
                if merit > best:
                    best, moves[g, seat] = merit, direction
