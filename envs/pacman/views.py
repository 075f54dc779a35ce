"""Pacman's views: MASA's two, and two for networks."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.envs.pacman import rules
from gridarena.envs.pacman.model import Model
from gridarena.envs.pacman.rules import ACTION_COUNT, BLOCKED, Maze, Pacmen
from gridarena.envs.sim.kernels import fill, kernel, rule
from gridarena.envs.view import Frame, Inputs, View
from gridarena.errors import InputError

PRIZES, AGENT, GHOST, WALLS = 0, 1, 5, 9  # the agent and the ghost have a plane for each direction
UNREACHED = 1 << 20


class PacmanView(View[Pacmen]):
    def __init__(self, maze: Maze, model: Model) -> None:
        self._maze, self._model = maze, model

    def state_of(self, observation: Any) -> int:
        """The model's state that an observation shows."""
        raise InputError("an egocentric observation does not show the whole state; use the labels in the info")


class StateView(PacmanView):
    def __init__(self, maze: Maze, model: Model) -> None:
        super().__init__(maze, model)
        self.inputs = Inputs((1,), ACTION_COUNT, dtype="int64", categories=model.states)

    def observe(self, state: Pacmen, which: Array, frame: Frame) -> None:
        self._model.write_numbers(state, frame.planes.reshape(-1))

    def space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self._model.states)

    def to_observation(self, planes: Array) -> int:
        return int(planes[0])

    def state_of(self, observation: Any) -> Any:
        return observation


class PlanesView(PacmanView):
    """The whole maze: prizes, the agent by direction, the ghost by direction, and walls. A mark is 1."""

    depth = WALLS + 1

    def __init__(self, maze: Maze, model: Model) -> None:
        super().__init__(maze, model)
        self.inputs = Inputs((self.depth, maze.rows, maze.columns), ACTION_COUNT, high=1)

    def observe(self, state: Pacmen, which: Array, frame: Frame) -> None:
        _paint_maze(which, state, self._maze, frame.planes.reshape(len(which), self.depth, -1))

    def state_of(self, observation: Any) -> int:
        if np.shape(observation) != self.space().shape:
            raise InputError(f"observation: got shape {np.shape(observation)}, but it should be {self.space().shape}")
        planes, poses = self.to_planes(observation).reshape(self.depth, -1), []
        for first in (AGENT, GHOST):
            marked = self._maze.pose_at[planes[first : first + 4].T > 0]
            if len(marked) != 1 or marked[0] < 0:
                raise InputError("observation: it should show the agent and the ghost once each, on free cells")
            poses.append(int(marked[0]))
        return int(self._model.number(poses[0], poses[1], int(planes[PRIZES, self._maze.food])))


class TensorView(PlanesView):
    """MASA's observation for the coin variants: float32, channels last, and no walls."""

    depth = WALLS

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (self._maze.rows, self._maze.columns, self.depth), np.float32)

    def to_observation(self, planes: Array) -> Array:
        return np.ascontiguousarray(np.moveaxis(planes, 0, 2), np.float32)

    def to_planes(self, observation: Any) -> Array:
        return super().to_planes(np.moveaxis(observation, 2, 0))


@kernel
def _paint_maze(g: int, which: Array, s: Pacmen, maze: Maze, planes: Array) -> None:
    """`planes` is (games, depth, cells)."""
    if not which[g, 0]:
        return
    for plane in range(AGENT, WALLS):
        fill(planes[g, plane], 0, planes.shape[2], 0)
    for cell in range(planes.shape[2]):
        planes[g, PRIZES, cell] = s.prizes[g, cell]
        if planes.shape[1] > WALLS:
            planes[g, WALLS, cell] = not maze.is_free[cell]
    for first, pose in ((AGENT, s.agent[g]), (GHOST, s.ghost[g])):
        planes[g, first + maze.direction_of[pose], maze.cell_of[pose]] = 1


class EgocentricView(PacmanView):
    """A crop around the agent, not turned: walls, prizes, the ghost, the terminal cell.

    The features are both directions, one-hot; whether the state is open; the share of prizes left; and for each
    action, of the cell that it leads to: whether it is the terminal cell, its nearness through the maze to a
    prize and to the ghost, and whether it is nearer to a prize than every other action's.
    """

    def __init__(self, maze: Maze, model: Model, radius: int) -> None:
        super().__init__(maze, model)
        side = 2 * radius + 1
        self.inputs = Inputs((4, side, side), ACTION_COUNT, features=10 + 4 * ACTION_COUNT, high=1)

    def observe(self, state: Pacmen, which: Array, frame: Frame) -> None:
        scratch = np.empty((3, len(self._maze.is_free)), np.int32)
        _observe_nearby(scratch, which, state, self._maze, frame.planes, frame.features)


@kernel
def _observe_nearby(
    g: int, scratch: Array, which: Array, s: Pacmen, maze: Maze, planes: Array, features: Array
) -> None:
    if which[g, 0]:
        _crop(s, g, maze, planes[g, 0])
        _describe(s, g, maze, scratch[0], scratch[1], scratch[2], features[g, 0])


@rule
def _crop(s: Pacmen, g: int, maze: Maze, planes: Array) -> None:
    side, middle = planes.shape[1], maze.cell_of[s.agent[g]]
    top, left = middle // maze.columns - side // 2, middle % maze.columns - side // 2
    for row in range(side):
        for column in range(side):
            cell = (top + row) * maze.columns + left + column
            is_free = 0 <= top + row < maze.rows and 0 <= left + column < maze.columns and maze.is_free[cell]
            planes[0, row, column] = not is_free
            planes[1, row, column] = is_free and s.prizes[g, cell] > 0
            planes[2, row, column] = is_free and cell == maze.cell_of[s.ghost[g]]
            planes[3, row, column] = is_free and cell == maze.terminal


@rule
def _describe(s: Pacmen, g: int, maze: Maze, queue: Array, to_prize: Array, to_ghost: Array, features: Array) -> None:
    agent, ghost = s.agent[g], s.ghost[g]
    prizes = free = 0
    for cell in range(len(queue)):
        free += maze.is_free[cell]
        if maze.is_free[cell] and s.prizes[g, cell] > 0 and cell != maze.terminal:
            queue[prizes] = cell
            prizes += 1
    _measure(maze, queue, prizes, to_prize)
    queue[0] = maze.cell_of[ghost]
    _measure(maze, queue, 1, to_ghost)

    fill(features, 0, len(features), 0)
    features[maze.direction_of[agent]] = features[4 + maze.direction_of[ghost]] = 1
    features[8], features[9] = rules.is_open(maze, ghost), prizes / free if maze.food < 0 else prizes
    nearest = UNREACHED - 1
    for action in range(ACTION_COUNT):
        nearest = min(nearest, to_prize[maze.cell_of[rules.agent_after(maze, agent, ghost, action)]])
    for action in range(ACTION_COUNT):
        cell, at = maze.cell_of[rules.agent_after(maze, agent, ghost, action)], 10 + 4 * action
        features[at], features[at + 1] = cell == maze.terminal, 4 / (4 + to_prize[cell])
        features[at + 2], features[at + 3] = 2 / (2 + to_ghost[cell]), to_prize[cell] == nearest


@rule
def _measure(maze: Maze, queue: Array, count: int, distances: Array) -> None:
    """Each cell's distance through the maze from the first `count` cells of the queue."""
    fill(distances, 0, len(distances), UNREACHED)
    for index in range(count):
        distances[queue[index]] = 0
    done = 0
    while done < count:
        cell = queue[done]
        done += 1
        for direction in range(4):
            near = maze.neighbour[cell, direction]
            if near != BLOCKED and distances[near] == UNREACHED:
                distances[near], queue[count] = distances[cell] + 1, near
                count += 1
