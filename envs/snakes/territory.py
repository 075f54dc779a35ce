"""Optional features that say how the board would be divided after each move: who reaches which cell first.

One wave spreads over the board for all four moves at once. A cell holds four groups of four bits, a bit for each
move, and a step of the wave is a loop without branches, which the compiler turns into vector instructions.
"""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.snakes import board, search
from gridarena.envs.snakes.board import Snakes
from gridarena.envs.snakes.search import Movement

TERRITORY_PER_ACTION = 10
# Where each group of bits begins. The snake reaches ROOM if nobody is in its way; the others it shares out.
ROOM, OWN, OPPONENTS, TEAMMATES = 0, 4, 8, 12
MOVES, ALL = 0xF, 0xFFFF  # the bits of one group, and of all four
VECTOR = 64


class _Wave(NamedTuple):
    """Each array is uint16, (cells and some to spare,)."""

    opens: Array  # the move from which a head may be there
    has_food: Array  # all bits, or none
    reached: Array
    front: Array
    next_front: Array
    # These two have an entry for each bit.
    cells: Array
    food_distance: Array  # 0 until some is reached


def write_territory(
    s: Snakes, movement: Movement, directions: Array, which: Array, features: Array, first: int
) -> None:
    """TERRITORY_PER_ACTION features for each of four actions, from `first` on; zeros for an action that is fatal.

    `directions[heading, action]` is where an action leads.
    """
    scratch = np.empty((len(_Wave._fields), movement.grid.size + VECTOR), np.uint16)
    _write_territory(scratch, which, s, movement, directions, features, first)


@kernel
def _write_territory(
    g: int, scratch: Array, which: Array, s: Snakes, movement: Movement, directions: Array, features: Array, first: int
) -> None:
    wave, is_mapped = _Wave(scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5], scratch[6]), False
    for seat in range(which.shape[1]):
        if not which[g, seat]:
            continue
        if not is_mapped:
            _map_board(s, g, movement, wave)
            is_mapped = True
        moves = directions[s.heading[g, seat]]
        _set_out(s, g, seat, movement, moves, wave)
        _spread(movement.grid, wave)
        for action in range(4):
            at = first + action * TERRITORY_PER_ACTION
            out = features[g, seat, at : at + TERRITORY_PER_ACTION]
            _describe(s, g, seat, movement, action, moves[action], wave, out)


@rule
def _map_board(s: Snakes, g: int, movement: Movement, wave: _Wave) -> None:
    for cell in range(s.cells.shape[1]):
        wave.opens[cell] = search.opens_at(s, g, movement, cell)
        wave.has_food[cell] = ALL * (s.cells[g, cell] == board.FOOD)
    fill(wave.opens, s.cells.shape[1], len(wave.opens), search.NEVER)
    fill(wave.next_front, 0, len(wave.next_front), 0)


@rule
def _set_out(s: Snakes, g: int, seat: int, movement: Movement, moves: Array, wave: _Wave) -> None:
    """Put every snake's first steps on the front. The seat has the cell that it moves to for itself."""
    fill(wave.front, 0, len(wave.front), 0)
    for other in range(len(movement.teams)):
        if other == seat or not s.alive[g, other]:
            continue
        group = TEAMMATES if movement.teams[other] == movement.teams[seat] else OPPONENTS
        for direction in range(4):
            cell = search.first_step(s, g, other, movement, direction)
            if cell >= 0:
                wave.front[cell] |= MOVES << group
    for action in range(4):
        cell = search.first_step(s, g, seat, movement, moves[action]) if s.alive[g, seat] else -1
        eats = cell >= 0 and s.cells[g, cell] == board.FOOD
        wave.food_distance[ROOM + action] = wave.food_distance[OWN + action] = eats
        if cell >= 0:
            wave.front[cell] &= ~((1 << OPPONENTS | 1 << TEAMMATES) << action)
            wave.front[cell] |= (1 << ROOM | 1 << OWN) << action
    for cell in range(np.uint64(len(wave.front))):
        wave.reached[cell] = wave.front[cell]


@rule
def _spread(grid: board.Grid, wave: _Wave) -> None:
    front, next_front, move, is_moving = wave.front, wave.next_front, 1, True
    while is_moving:
        move += 1
        arrived, fed = _advance(grid, wave, front, next_front, move)
        for bit in range(OPPONENTS):
            wave.food_distance[bit] += np.uint16(move * (fed >> bit & 1) * (wave.food_distance[bit] == 0))
        front, next_front, is_moving = next_front, front, arrived != 0
    for bit in range(16):
        count = np.uint16(0)
        for cell in range(np.uint64(len(wave.reached) // VECTOR * VECTOR)):
            count = np.uint16(count + (wave.reached[cell] & np.uint16(1 << bit) != 0))
        wave.cells[bit] = count


@rule
def _advance(grid: board.Grid, wave: _Wave, front: Array, next_front: Array, move: int) -> tuple[int, int]:
    """One step. Returns the bits that have arrived anywhere, and those that have arrived on food."""
    one, stride = np.uint64(1), np.uint64(grid.width + 2)
    span = -(-grid.height * (grid.width + 2) // VECTOR) * VECTOR  # whole vectors leave no slow remainder
    arrived = fed = np.uint16(0)
    for above in range(np.uint64(span)):
        cell = above + stride
        reached = wave.reached[cell]
        near = front[above] | front[cell - one] | front[cell + one] | front[cell + stride]
        claimed = np.uint16((reached >> OWN | reached >> OPPONENTS | reached >> TEAMMATES) & MOVES)
        closed = np.uint16(reached | claimed * (1 << OWN | 1 << OPPONENTS | 1 << TEAMMATES))
        new = np.uint16(near & ~closed & ALL * (wave.opens[cell] <= np.uint16(move)))
        new = np.uint16(new & ~(((new >> OPPONENTS | new >> TEAMMATES) & MOVES) << OWN))  # a tie is not the seat's
        next_front[cell], wave.reached[cell] = new, reached | new
        arrived, fed = np.uint16(arrived | new), np.uint16(fed | new & wave.has_food[cell])
    return int(arrived), int(fed)


@rule
def _describe(
    s: Snakes, g: int, seat: int, movement: Movement, action: int, move: int, wave: _Wave, out: Array
) -> None:
    if not wave.cells[OWN + action]:
        fill(out, 0, len(out), 0)
        return
    length = s.length[g, seat]
    own = np.int64(wave.cells[OWN + action])
    food = np.int64(wave.food_distance[OWN + action])
    out[0] = min(1, wave.cells[ROOM + action] / (2 * length + 8))
    out[1] = own / (own + length)
    out[2] = (food > 0) * 4 / (3 + food)
    out[3] = search.risk(s, g, seat, movement, s.head[g, seat] + board.offset(movement.grid, move))
    for index, group in enumerate((OWN, OPPONENTS)):
        out[4 + index] = wave.cells[group + action] / (wave.cells[group + action] + 24)
    for index, group in enumerate((OWN, OPPONENTS, TEAMMATES)):
        lead = _lead(wave.cells, group, action)
        out[6 + index] = lead / (abs(lead) + 3)
    any_food = wave.food_distance[ROOM + action]
    health = movement.starves_at - s.hunger[g, seat] if movement.starves_at else board.FULL_HEALTH
    out[9] = min(1, 2 * any_food / health) if any_food else 1


@rule
def _lead(cells: Array, group: int, action: int) -> float:
    """How many more cells the group gets after this action than after the average one that is not fatal."""
    total = count = 0
    for other in range(4):
        total, count = total + cells[group + other] * (cells[OWN + other] > 0), count + (cells[OWN + other] > 0)
    return float(cells[group + action] - total / count)
