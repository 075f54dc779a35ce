"""The `cycle` player, which goes round a Hamiltonian cycle and so never meets itself."""

import itertools

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.solo_snake.rules import MOVE_COUNT, Rules, is_fatal, moves_left, usual_body

Cell = tuple[int, int]


def _comb(width: int, height: int) -> list[Cell]:
    """A cycle through a board of even height: to and fro along the rows, and back up the first column."""
    rows = [[(x, y) for x in range(1, width)][:: -1 if y % 2 else 1] for y in range(height)]
    return [*itertools.chain.from_iterable(rows), *((0, y) for y in reversed(range(height)))]


def _tour(grid: Grid) -> list[Cell]:
    """A cycle through every cell. Where both sides are odd there is none, and it leaves out a corner."""
    width, height = grid
    if height % 2 == 0:
        return _comb(width, height)
    if width % 2 == 0:
        return [(x, y) for y, x in _comb(height, width)]
    tour = _comb(width, height - 1)
    for x in range(width - 1, 1, -2):  # dip into the last row, two cells at a time
        at = tour.index((x, height - 2)) + 1
        tour[at:at] = [(x, height - 1), (x - 1, height - 1)]
    return tour


def places(grid: Grid) -> Array:
    """Each cell's place on the cycle, which runs the way that leads a new snake away from its body."""
    tour = [grid.cell(*cell) for cell in _tour(grid)]
    order = np.zeros(grid.size, np.int64)
    order[tour] = range(len(tour))
    if len(tour) < grid.width * grid.height:  # the corner that was left out can stand in for the cell across from it
        order[grid.cell(0, grid.height - 1)] = order[grid.cell(1, grid.height - 2)]
    *body, head = usual_body(grid)
    both_ways = (order, -order % len(tour))
    return max(both_ways, key=lambda way: ((way[body] - way[head]) % len(tour)).min())


@kernel
def play(g: int, seats: Array, s: Snakes, rules: Rules, order: Array, moves: Array) -> None:
    if seats[g, 0]:
        moves[g, 0] = _next_move(s, g, rules, order, rules.grid.width * rules.grid.height // 2 * 2)


@rule
def _next_move(s: Snakes, g: int, rules: Rules, order: Array, size: int) -> int:
    """The next cell of the cycle. On a board so large that hunger would end the game first, it cuts corners."""
    head = s.head[g, 0]
    to_food = (order[s.food[g, 0]] - order[head]) % size
    to_tail = (order[s.tail[g, 0]] - order[head] - 1) % size + 1
    farthest = max(1, min(to_food, to_tail - size // 4)) if to_food > moves_left(s, g, rules) else 1
    best, best_merit = s.heading[g, 0] % MOVE_COUNT, -np.inf
    for move in range(MOVE_COUNT):
        if move != board.REVERSE[s.heading[g, 0]] and not is_fatal(s, g, rules, move):
            target = head + board.offset(rules.grid, move)
            ahead = (order[target] - order[head] - 1) % size + 1
            merit = (ahead if ahead <= farthest else -ahead) + 0.5 * (s.cells[g, target] == board.FOOD)
            if merit > best_merit:
                best, best_merit = move, merit
    return int(best)
