"""The scripted snakes `greedy` and `flood_fill`."""

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.search import FAR, Movement, Search, explore, first_step, new_search, risk, survey_rivals

# The weights of `flood_fill`, found by a cross-entropy search over games between variants of it.
SPARE_ROOM, SPARE_HEALTH = 8, 12
TRAPPED, COLLISION, CRAMPED = 2500.0, 550.0, 10.0
HUNGRY_APPETITE, FED_APPETITE = 15.0, 0.13


@rule
def _merit(s: Snakes, g: int, seat: int, movement: Movement, cell: int, search: Search) -> float:
    """How much `flood_fill` likes a first step, in cells of territory: those that it reaches before any rival."""
    need = s.length[g, seat] + SPARE_ROOM
    room, any_food = explore(s, g, seat, movement, cell, search, search.unlimited)
    territory, own_food = explore(s, g, seat, movement, cell, search, search.rivals)
    food = min(50, own_food if own_food < FAR else any_food + 4)  # what a rival reaches first is likely gone
    is_fed = movement.starves_at - s.hunger[g, seat] > min(food, 20) + SPARE_HEALTH
    return weigh(territory, room, need, risk(s, g, seat, movement, cell), food, is_fed)


@rule
def weigh(territory: int, room: int, need: int, collision: float, food: int, is_fed: bool) -> float:
    return float(
        territory
        - TRAPPED * max(0.0, 1 - room / need)
        - COLLISION * collision
        - CRAMPED * max(0.0, 1 - territory / need)
        - (FED_APPETITE if is_fed else HUNGRY_APPETITE) * food
    )


@rule
def _move(s: Snakes, g: int, seat: int, movement: Movement, careful: bool, draw: float, search: Search) -> int:
    if careful:
        survey_rivals(s, g, seat, movement, search)
    best, move = -np.inf, s.heading[g, seat] % 4
    for direction in range(4):
        cell = first_step(s, g, seat, movement, direction)
        draw = draw * 1024 % 1  # ten fresh bits for each direction, to break ties
        if cell < 0:
            continue
        if careful:
            merit = _merit(s, g, seat, movement, cell, search)
        else:
            merit = -float(explore(s, g, seat, movement, cell, search, search.unlimited)[1])
        if merit + draw * 1e-3 > best:
            best, move = merit + draw * 1e-3, direction
    return int(move)


@kernel
def play(
    g: int, scratch: Array, seats: Array, s: Snakes, movement: Movement, careful: bool, noise: Array, moves: Array
) -> None:
    """The moves of `flood_fill` if `careful`, else those of `greedy`."""
    for seat in range(seats.shape[1]):
        if seats[g, seat]:
            moves[g, seat] = _move(s, g, seat, movement, careful, noise[g, seat], new_search(scratch))
