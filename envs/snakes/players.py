"""The scripted snakes `greedy` and `flood_fill`."""

import numpy as np

from gridarena.envs.jit import Array, kernel, rule
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.search import FAR, Habits, Search, explore, first_step, risk, scratch, survey_rivals

# The weights of `flood_fill`, found by a cross-entropy search over games between variants of it.
SPARE_ROOM, SPARE_HEALTH = 8, 12
TRAPPED, COLLISION, CRAMPED = 2500.0, 550.0, 10.0
HUNGRY_APPETITE, FED_APPETITE = 15.0, 0.13


@rule
def _merit(s: Snakes, g: int, seat: int, habits: Habits, cell: int, search: Search) -> float:
    """How much `flood_fill` likes a first step, in cells of territory: those that it reaches before any rival."""
    need = s.length[g, seat] + SPARE_ROOM
    room, any_food = explore(s, g, seat, habits, cell, search, search.unlimited)
    territory, own_food = explore(s, g, seat, habits, cell, search, search.rivals)
    food = min(50, own_food if own_food < FAR else any_food + 4)  # what a rival reaches first is likely gone
    is_fed = habits.starves_at - s.hunger[g, seat] > min(food, 20) + SPARE_HEALTH
    return float(
        territory
        - TRAPPED * max(0.0, 1 - room / need)
        - COLLISION * risk(s, g, seat, habits, cell)
        - CRAMPED * max(0.0, 1 - territory / need)
        - (FED_APPETITE if is_fed else HUNGRY_APPETITE) * food
    )


@kernel
def play(s: Snakes, habits: Habits, careful: bool, games: Array, seats: Array, noise: Array) -> Array:
    """The moves of `flood_fill` if `careful`, else those of `greedy`."""
    search = scratch(s)
    moves = np.zeros(len(games), np.int64)
    for index in range(len(games)):
        g, seat = games[index], seats[index]
        if careful:
            survey_rivals(s, g, seat, habits, search)
        best, draw = -np.inf, noise[index]
        moves[index] = s.heading[g, seat] % 4
        for direction in range(4):
            cell = first_step(s, g, seat, habits, direction)
            draw = draw * 1024 % 1  # ten fresh bits for each direction, to break ties
            if cell < 0:
                continue
            if careful:
                merit = _merit(s, g, seat, habits, cell, search)
            else:
                merit = -float(explore(s, g, seat, habits, cell, search, search.unlimited)[1])
            if merit + draw * 1e-3 > best:
                best, moves[index] = merit + draw * 1e-3, direction
    return moves
