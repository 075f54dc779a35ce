"""Optional features that say how the board is divided: which cells a snake can reach before any other."""

import numpy as np

from gridarena.envs.jit import Array, kernel
from gridarena.envs.snakes import search
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.search import FAR, Habits

TERRITORY_PER_ACTION = 4
ROOM_SCALE = 16


@kernel
def write_territory(s: Snakes, habits: Habits, which: Array, moves: Array, features: Array, first: int) -> None:
    """Four features for each of four actions, from `first` on; zeros for an action that is fatal.

    They are the territory after the move, squashed; the same, against the snake's length; the nearness of food
    within it; and the chance of a collision, were the others to move at random.
    """
    scratch = search.scratch(s)
    for g in range(which.shape[0]):
        for seat in range(which.shape[1]):
            if not which[g, seat]:
                continue
            out = features[g, seat, first : first + 4 * TERRITORY_PER_ACTION].reshape(4, TERRITORY_PER_ACTION)
            out[:] = 0
            search.survey_rivals(s, g, seat, habits, scratch)
            for action in range(4 * s.alive[g, seat]):
                cell = search.first_step(s, g, seat, habits, moves[g, seat, action])
                if cell >= 0:
                    cells, food = search.explore(s, g, seat, habits, cell, scratch, scratch.rivals)
                    out[action, 0] = np.tanh(cells / (2 * ROOM_SCALE))
                    out[action, 1] = cells / (cells + s.length[g, seat])
                    out[action, 2] = (food < FAR) * 4 / (3 + food)
                    out[action, 3] = search.risk(s, g, seat, habits, cell)
