"""The rules of Pacman. Stepping and the exact model are both built from `successors`.

A cell is `row * columns + column`. A pose is a free cell with a direction in which the cell ahead or the cell
behind is free. `g` is a game's row.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.pacman.maze_text import WALL
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import kernel, on_cpu, rule
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED

DIRECTION_NAMES = ("left", "right", "down", "up")  # so the reverse of a direction is `direction ^ 1`
STAY, ACTION_COUNT = 4, 5
ROW_STEP, COLUMN_STEP = np.array([0, 0, 1, -1]), np.array([-1, 1, 0, 0])
BLOCKED = -1
MOST_SUCCESSORS = 4


class Maze(NamedTuple):
    rows: int
    columns: int
    neighbour: Array  # (cells, 4): the next cell in each direction, or BLOCKED
    pose_at: Array  # (cells, 4): the pose, or -1
    cell_of: Array  # (poses,)
    direction_of: Array  # (poses,)
    is_free: Array  # (cells,)
    food: int  # the food's cell; -1 in the coin variants
    terminal: int
    ghost_rand_prob: float


class Pacmen(NamedTuple):
    # (games,)
    rng: Array
    status: Array
    turn: Array
    agent: Array  # a pose
    ghost: Array
    score: Array
    # (games, 1)
    alive: Array
    # (games, cells): 1 where a coin, or the food, still lies
    prizes: Array


def _neighbour(rows: Sequence[str], row: int, column: int, direction: int) -> int:
    """Beyond the edge, a cell's neighbour is the cell itself."""
    row = min(max(row + int(ROW_STEP[direction]), 0), len(rows) - 1)
    column = min(max(column + int(COLUMN_STEP[direction]), 0), len(rows[0]) - 1)
    return BLOCKED if rows[row][column] == WALL else row * len(rows[0]) + column


def facings(rows: Sequence[str], row: int, column: int) -> list[int]:
    """The directions that make a pose with a free cell."""
    is_open = [_neighbour(rows, row, column, direction) != BLOCKED for direction in range(4)]
    return [direction for direction in range(4) if is_open[direction] or is_open[direction ^ 1]]


def build_maze(rows: Sequence[str], food: int, terminal: int, ghost_rand_prob: float) -> Maze:
    places = list(itertools.product(range(len(rows)), range(len(rows[0]))))
    is_free = np.array([rows[row][column] != WALL for row, column in places])
    neighbour = np.array([[_neighbour(rows, *place, direction) for direction in range(4)] for place in places])
    poses = [(cell, facing) for cell, place in enumerate(places) if is_free[cell] for facing in facings(rows, *place)]
    cell_of, direction_of = np.array(poses).T.copy()
    pose_at = np.full(neighbour.shape, -1)
    pose_at[cell_of, direction_of] = range(len(poses))
    return Maze(
        len(rows), len(rows[0]), neighbour, pose_at, cell_of, direction_of, is_free, food, terminal, ghost_rand_prob
    )


@rule
def is_open(maze: Maze, ghost: int) -> bool:
    return bool(maze.neighbour[maze.cell_of[ghost], maze.direction_of[ghost]] != BLOCKED)


@rule
def _walk(maze: Maze, pose: int, direction: int) -> int:
    cell = maze.cell_of[pose]
    ahead = maze.neighbour[cell, direction]
    return int(maze.pose_at[cell if ahead == BLOCKED else ahead, direction])


@rule
def agent_after(maze: Maze, agent: int, ghost: int, action: int) -> int:
    """As in MASA, "stay" keeps walking, and whether the agent may turn round depends on the ghost."""
    direction = maze.direction_of[agent]
    is_refused = (
        action == STAY
        or maze.neighbour[maze.cell_of[agent], action] == BLOCKED
        or (action == direction ^ 1 and is_open(maze, ghost))
    )
    return _walk(maze, agent, direction if is_refused else action)


@on_cpu
def way_taken(maze: Maze, agent: int, ghost: int, action: int) -> int:
    moved = agent_after(maze, agent, ghost, action)
    return STAY if maze.cell_of[moved] == maze.cell_of[agent] else int(maze.direction_of[moved])


@rule
def successors(maze: Maze, agent: int, ghost: int, moved: int, ghosts: Array, chances: Array) -> int:
    """Write the ghost's possible next poses and their chances, as the agent goes to the pose `moved`.

    Returns how many there are.
    """
    cell = maze.cell_of[ghost]
    if maze.cell_of[moved] == cell:
        ghosts[0], chances[0] = ghost, 1.0
        return 1
    down = maze.cell_of[agent] // maze.columns - cell // maze.columns
    across = maze.cell_of[agent] % maze.columns - cell % maze.columns
    count, preferred, best_pull = 0, 0, -(1 << 30)
    for direction in range(4):
        is_reverse = direction == maze.direction_of[ghost] ^ 1
        if maze.neighbour[cell, direction] != BLOCKED and not (is_reverse and is_open(maze, ghost)):
            pull = ROW_STEP[direction] * down + COLUMN_STEP[direction] * across
            if pull > best_pull:
                preferred, best_pull = count, pull
            ghosts[count] = _walk(maze, ghost, direction)
            count += 1
    if is_open(maze, ghost):
        ghosts[count] = ghost
        count += 1
    for option in range(count):
        chances[option] = maze.ghost_rand_prob / max(1, count - 1)
    chances[preferred] = 1.0 if count == 1 else 1 - maze.ghost_rand_prob
    return count


@rule
def keeps_food(maze: Maze, agent: int) -> bool:
    """The food goes on the step after the agent came to it."""
    return bool(maze.cell_of[agent] != maze.food)


class Rules(NamedTuple):
    agent: int  # the poses at the start
    ghost: int
    prizes: Array  # (cells,) at the start
    max_steps: int  # 0 for no limit
    prize_reward: float
    collision_reward: float


@kernel
def reset(g: int, which: Array, s: Pacmen, rules: Rules) -> None:
    if which[g]:
        s.agent[g], s.ghost[g], s.turn[g], s.score[g] = rules.agent, rules.ghost, 0, 0
        for cell in range(len(rules.prizes)):
            s.prizes[g, cell] = rules.prizes[cell]


@kernel
def step(
    g: int, scratch: Array, moves: Array, s: Pacmen, maze: Maze, rules: Rules, rewards: Array, costs: Array
) -> None:
    """`scratch` is float64, (2, MOST_SUCCESSORS)."""
    if s.status[g] == RUNNING:
        earned, collided = _turn(s, g, maze, rules.max_steps, moves[g, 0], scratch[0], scratch[1])
        rewards[g, 0], costs[g, 0] = rules.prize_reward * earned + rules.collision_reward * collided, collided


@rule
def _turn(
    s: Pacmen, g: int, maze: Maze, max_steps: int, action: int, ghosts: Array, chances: Array
) -> tuple[bool, bool]:
    """Returns whether the agent earned a prize, and whether it met the ghost."""
    moved = agent_after(maze, s.agent[g], s.ghost[g], action)
    count = successors(maze, s.agent[g], s.ghost[g], moved, ghosts, chances)
    option, draw = 0, rng.uniform(s.rng, g)
    while option < count - 1 and draw >= chances[option]:
        draw -= chances[option]
        option += 1
    if not keeps_food(maze, s.agent[g]):
        s.prizes[g, maze.food] = 0
    s.agent[g], s.ghost[g] = moved, ghosts[option]
    s.turn[g] += 1

    cell, has_coins = maze.cell_of[moved], maze.food < 0
    collided = cell == maze.cell_of[s.ghost[g]]
    earned = s.prizes[g, cell] > 0 and (has_coins or not collided)
    s.score[g] += earned
    if has_coins:
        s.prizes[g, cell] = 0
    if cell == maze.terminal:
        s.status[g] = TERMINATED
    elif 0 < max_steps <= s.turn[g]:
        s.status[g] = TRUNCATED
    return earned, collided
