"""The rules of solo Snake. `g` is a game's row, and the snake has seat 0."""

from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import fill, kernel, on_cpu, rule
from gridarena.envs.snakes import board
from gridarena.envs.snakes.board import Grid, Snakes
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED

MOVE_COUNT = 4  # the four directions; the reverse goes straight on
USUAL_LENGTH = 3
TWISTS_PER_CELL = 4
NO_LIMIT = 2**31


class Rules(NamedTuple):
    grid: Grid
    tail_is_solid: bool
    hunger_per_length: int
    hunger_per_cell: int
    step_reward: float
    food_reward: float
    crash_reward: float
    win_reward: float


def usual_body(grid: Grid) -> Array:
    """In the middle and heading right, tail first."""
    return grid.cell(max(0, grid.width // 2 - 2), grid.height // 2) + np.arange(USUAL_LENGTH)


def reset_scratch(grid: Grid) -> Array:
    return np.empty((2, grid.size), np.int64)


@kernel
def reset(g: int, scratch: Array, which: Array, s: Snakes, rules: Rules, usual: Array, length: int) -> None:
    if not which[g]:
        return
    if length == USUAL_LENGTH:
        _lay(s, g, rules.grid, usual)
        return
    cells = scratch[0, : rules.grid.width * rules.grid.height]
    _random_tour(s.rng, g, rules.grid, cells, scratch[1])
    first = rng.below(s.rng, g, len(cells) - length)
    _lay(s, g, rules.grid, cells[first : first + length])
    if length == 1:
        s.heading[g, 0] = _direction(rules.grid, cells[first], cells[first + 1])


@rule
def _lay(s: Snakes, g: int, grid: Grid, body: Array) -> None:
    """Start a game with this body, tail first."""
    board.clear(s, g, grid)
    board.hatch(s, g, 0, body[0])
    for index in range(1, len(body)):
        board.push_head(s, g, 0, body[index])
        s.heading[g, 0] = _direction(grid, body[index - 1], body[index])
    for index in range(len(body)):
        s.entered_on[g, body[index]] = index + 1 - len(body)
    board.add_food(s, g)


@rule
def _direction(grid: Grid, start: int, end: int) -> int:
    direction = 0
    while start + board.offset(grid, direction) != end:
        direction += 1
    return direction


@rule
def _random_tour(generators: Array, g: int, grid: Grid, cells: Array, places: Array) -> None:
    """Fill `cells` with a random path through the whole board. `places` is scratch.

    Growing a long snake at random nearly always gets stuck. This starts from a zigzag, and keeps joining one
    end to a neighbour and reversing the part between them (Mansfield's backbite move), which cannot fail.
    """
    count = len(cells)
    fill(places, 0, len(places), -1)
    for index in range(count):
        y, x = divmod(index, grid.width)
        cells[index] = board.cell_at(grid, grid.width - 1 - x if y % 2 else x, y)
        places[cells[index]] = index
    for _ in range(min(TWISTS_PER_CELL * count, 2**24 // count)):  # a twist takes up to `count` swaps
        at_start = rng.below(generators, g, 2) == 0
        joint = places[cells[0 if at_start else count - 1] + board.offset(grid, rng.below(generators, g, 4))]
        low, high = (0, joint - 1) if at_start else (joint + 1, count - 1)
        while joint >= 0 and low < high:
            cells[low], cells[high] = cells[high], cells[low]
            places[cells[low]], places[cells[high]] = low, high
            low, high = low + 1, high - 1


@rule
def is_fatal(s: Snakes, g: int, rules: Rules, direction: int) -> bool:
    target = s.head[g, 0] + board.offset(rules.grid, direction)
    return bool(board.is_certain_death(s, g, target) or (rules.tail_is_solid and s.cells[g, target] >= 0))


@on_cpu
def danger(s: Snakes, g: int, rules: Rules) -> list[bool]:
    """For forward, left and right: whether the move crashes."""
    return [is_fatal(s, g, rules, board.TURNED[s.heading[g, 0], move]) for move in board.RELATIVE_MOVES]


@kernel
def mask(g: int, which: Array, s: Snakes, rules: Rules, allowed: Array) -> None:
    """The reverse is never marked. A view that has an action for it maps that action to going straight on."""
    if not which[g, 0]:
        return
    reverse, has_way = board.REVERSE[s.heading[g, 0]], False
    for move in range(MOVE_COUNT):
        allowed[g, 0, move] = move != reverse and not is_fatal(s, g, rules, move)
        has_way |= allowed[g, 0, move]
    for move in range(MOVE_COUNT):
        allowed[g, 0, move] |= move != reverse and not has_way


@kernel
def results(g: int, which: Array, s: Snakes, grid: Grid, out: Results) -> None:
    if which[g]:
        out.won[g, 0], out.score[g, 0] = s.alive[g, 0] and s.length[g, 0] == grid.width * grid.height, s.score[g, 0]


@kernel
def step(g: int, moves: Array, s: Snakes, rules: Rules, rewards: Array) -> None:
    if s.status[g] == RUNNING:
        rewards[g, 0] = _move(s, g, rules, moves[g, 0])


@rule
def _move(s: Snakes, g: int, rules: Rules, move: int) -> float:
    grid, cells = rules.grid, rules.grid.width * rules.grid.height
    direction = s.heading[g, 0] if move == board.REVERSE[s.heading[g, 0]] else move
    target = s.head[g, 0] + board.offset(grid, direction)
    if is_fatal(s, g, rules, direction):  # the body stays as it lay, to show what went wrong
        s.status[g], s.alive[g, 0], s.died_on[g, 0] = TERMINATED, False, s.turn[g] + 1
        s.fate[g, 0] = board.HIT_WALL if s.cells[g, target] == board.WALL else board.HIT_SELF
        return rules.crash_reward
    s.turn[g] += 1
    s.heading[g, 0] = direction
    eats = s.cells[g, target] == board.FOOD
    if eats:
        board.remove_food(s, g, target)
        s.score[g, 0] += 1
    else:
        board.pop_tail(s, g, 0)
    s.hunger[g, 0] = 0 if eats else s.hunger[g, 0] + 1
    board.push_head(s, g, 0, target)
    board.top_up_food(s, g, 1)
    if s.length[g, 0] == cells:
        s.status[g] = TERMINATED
        return rules.food_reward + rules.win_reward
    if moves_left(s, g, rules) <= 0:
        s.status[g] = TRUNCATED
    return rules.food_reward if eats else rules.step_reward


@rule
def moves_left(s: Snakes, g: int, rules: Rules) -> int:
    """Until the game is truncated for want of food."""
    limit = min(rules.hunger_per_length * s.length[g, 0], rules.hunger_per_cell * rules.grid.width * rules.grid.height)
    return int(limit - s.hunger[g, 0])
