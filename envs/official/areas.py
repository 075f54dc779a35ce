"""Area control: which cells a snake reaches before its rivals do.

Both sides spread over the board at once, a move at a time, while tails clear behind them. A tie goes to the longer
snake. A side can wait for a body to clear for as many moves as it has cells.
"""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official import grid as bits
from gridarena.envs.official.grid import OFF, ZERO, Grid, ones
from gridarena.envs.official.rules import Rules, safe_step
from gridarena.envs.official.state import Board, longest_rival, segment
from gridarena.envs.sim.kernels import rule

FAR = 64
OWN, RIVALS, _FREE, _NEW_OWN, _NEW_RIVALS = range(5)  # the bitboards of the scratch


class Share(NamedTuple):
    cells: int
    food: int
    food_distance: int  # FAR if it has none


def area_scratch(grid: Grid) -> Array:
    return np.empty((5, len(grid.inside)), np.uint64)


@rule
def divide(s: Board, g: int, seat: int, rules: Rules, first: int, horizon: int, scratch: Array) -> tuple[Share, Share]:
    """The seat's share and its rivals', within `horizon` moves. They stay in `scratch[OWN]` and `scratch[RIVALS]`.

    Unless `first` is OFF, the seat moves to that cell, and has it for itself.
    """
    return _spread(s, g, seat, rules, first, True, horizon, scratch)


@rule
def room(s: Board, g: int, seat: int, rules: Rules, first: int, horizon: int, scratch: Array) -> Share:
    """What the seat would have if no rival's head moved."""
    return _spread(s, g, seat, rules, first, False, horizon, scratch)[0]


@rule
def _spread(
    s: Board, g: int, seat: int, rules: Rules, first: int, is_contested: bool, horizon: int, scratch: Array
) -> tuple[Share, Share]:
    grid, free, own, rivals = rules.grid, scratch[_FREE], scratch[OWN], scratch[RIVALS]
    new_own, new_rivals, food = scratch[_NEW_OWN], scratch[_NEW_RIVALS], s.food[g]
    for word in range(np.uint64(len(free))):
        free[word] = grid.inside[word] & ~s.bodies[g, word]
        own[word] = rivals[word] = new_own[word] = new_rivals[word] = ZERO
    for other in range(s.alive.shape[1]):
        if not (s.alive[g, other] and (is_contested or other == seat)):
            continue
        for direction in range(4):
            cell = safe_step(s, g, other, rules, direction)
            if cell != OFF and (other != seat or first in (OFF, cell)):
                bits.add(new_own if other == seat else new_rivals, cell)
    if first != OFF:
        bits.remove(new_rivals, first)
    lead = s.length[g, seat] - longest_rival(s, g, seat)
    own_ties, rival_ties = ~ZERO if lead > 0 else ZERO, ~ZERO if lead < 0 else ZERO
    own_cells = rival_cells = 0
    own_food = rival_food = FAR
    for move in range(1, horizon + 1):
        is_clearing, before = _clear_tails(s, g, move, rules.constricts, free), own_cells + rival_cells
        for word in range(np.uint64(len(free))):
            ours, theirs = new_own[word] & free[word], new_rivals[word] & free[word]
            free[word] &= ~(ours | theirs)
            ours, theirs = ours & (own_ties | ~theirs), theirs & (rival_ties | ~ours)
            own[word], rivals[word] = own[word] | ours, rivals[word] | theirs
            own_cells, rival_cells = own_cells + ones(ours), rival_cells + ones(theirs)
            own_food = min(own_food, move if ours & food[word] else FAR)
            rival_food = min(rival_food, move if theirs & food[word] else FAR)
        if own_cells + rival_cells == before and not (is_clearing and max(own_cells, rival_cells) >= move):
            break
        for word in range(len(free)):
            new_own[np.uint64(word)] = bits.widened(grid, own, word) if own_cells >= move else ZERO
            new_rivals[np.uint64(word)] = bits.widened(grid, rivals, word) if rival_cells >= move else ZERO
    return Share(own_cells, common(own, food), own_food), Share(rival_cells, common(rivals, food), rival_food)


@rule
def _clear_tails(s: Board, g: int, move: int, constricts: bool, free: Array) -> bool:
    """Free the cells that bodies leave on that move from now, if nobody eats. Returns whether more will follow."""
    has_more = False
    for seat in range(0 if constricts else s.alive.shape[1]):
        index = s.length[g, seat] - move
        if s.alive[g, seat] and 0 <= index < s.span[g, seat]:
            bits.add(free, segment(s, g, seat, index))
        has_more |= s.alive[g, seat] and index > 0
    return has_more


@rule
def common(first: Array, second: Array) -> int:
    count = 0
    for word in range(np.uint64(len(first))):
        count += ones(first[word] & second[word])
    return count


@rule
def head_on(s: Board, g: int, seat: int, rules: Rules, cell: int) -> tuple[float, float]:
    """The chances of losing and of winning a meeting of heads on a cell, were the others to choose at random."""
    is_safe = is_alone = 1.0
    for other in range(s.alive.shape[1]):
        if other == seat or not s.alive[g, other]:
            continue
        options = meetings = 0
        for direction in range(4):
            step = safe_step(s, g, other, rules, direction)
            options, meetings = options + (step != OFF), meetings + (step == cell)
        if s.length[g, other] >= s.length[g, seat]:
            is_safe *= 1 - meetings / max(1, options)
        else:
            is_alone *= 1 - meetings / max(1, options)
    return 1 - is_safe, 1 - is_alone
