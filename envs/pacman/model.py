"""Pacman's exact model, as sparse, successor and dense tables. Playing needs none of them."""

import functools
import operator
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel
from gridarena.envs.pacman import rules
from gridarena.envs.pacman.rules import ACTION_COUNT, MOST_SUCCESSORS, Maze, Pacmen, Rules
from gridarena.envs.sim.kernels import kernel, on_cpu, rule
from gridarena.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MOST_SPARSE_STATES = 20_000_000
MOST_DENSE_STATES = 10_000  # 2 GB


@on_cpu
def _fill(maze: Maze, flags: int, action: int, following: Array, chances: Array) -> None:
    """Both tables are (states, MOST_SUCCESSORS), and start at zero."""
    poses = len(maze.cell_of)
    for state in range(len(following)):
        pair, food = divmod(state, flags)
        agent, ghost = divmod(pair, poses)
        moved = rules.agent_after(maze, agent, ghost, action)
        for option in range(rules.successors(maze, agent, ghost, moved, following[state], chances[state])):
            pair = moved * poses + following[state, option]
            following[state, option] = pair * flags + food * rules.keeps_food(maze, agent)


def _number(poses: int, flags: int, agent: Any, ghost: Any, food: Any) -> Any:
    return (agent * poses + ghost) * flags + food * (flags - 1)


_compiled_number = rule(_number)


@kernel
def _write_numbers(g: int, numbers: Array, s: Pacmen, poses: int, flags: int, food: int) -> None:
    numbers[g] = _compiled_number(poses, flags, s.agent[g], s.ghost[g], s.prizes[g, food])


class Model:
    """States are `(agent * poses + ghost) * 2 + food`; with coins, which it leaves out, `agent * poses + ghost`."""

    def __init__(self, maze: Maze) -> None:
        self._maze = maze
        self._poses, self._flags = len(maze.cell_of), 2 if maze.food >= 0 else 1
        self.states = self._poses**2 * self._flags

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._maze,)  # a copy of an env does not take the tables along

    def number(self, agent: Any, ghost: Any, food: Any) -> Any:
        return _number(self._poses, self._flags, agent, ghost, food)

    def write_numbers(self, state: Pacmen, numbers: Array) -> None:
        _write_numbers(numbers, state, self._poses, self._flags, self._maze.food)

    def parts(self, state: Any) -> tuple[Any, Any, Any]:
        """The inverse of `number`."""
        pair, food = divmod(state, self._flags)
        return pair // self._poses, pair % self._poses, food

    def labels(self, state: Any) -> set[str]:
        if not _is_below(state, self.states):
            raise InputError(f"state: got {state!r}, but it should be an integer from 0 to {self.states - 1}")
        *poses, food = self.parts(int(state))
        agent, ghost = self._maze.cell_of[poses]
        if agent == ghost:
            return {"ghost"}
        return {"food"} if food and agent == self._maze.food else set()

    @functools.cached_property
    def sparse(self) -> "list[csr_matrix[np.float64]]":
        """For each action, [state, next]."""
        from scipy.sparse import csr_matrix

        if self.states > MOST_SPARSE_STATES:
            raise InputError(f"this maze has {self.states:,} states; tables are built for up to {MOST_SPARSE_STATES:,}")
        matrices = []
        for action in range(ACTION_COUNT):
            shape = (self.states, MOST_SUCCESSORS)
            following, chances = np.zeros(shape, np.int32), np.zeros(shape)
            _fill(self._maze, self._flags, action, following, chances)
            starts = np.arange(self.states + 1, dtype=np.int32) * MOST_SUCCESSORS
            matrix = csr_matrix((chances.ravel(), following.ravel(), starts), shape=(self.states, self.states))
            matrix.eliminate_zeros()
            matrix.sum_duplicates()
            matrices.append(matrix.copy())  # the copy drops the room that the zeros took
        return matrices

    def dense(self) -> Array:
        """float32 [next, state, action]."""
        if self.states > MOST_DENSE_STATES:
            raise InputError(
                f"with {self.states:,} states it would take {self.states**2 * ACTION_COUNT * 4 / 1e9:,.0f} GB; "
                "use transitions() or get_successor_states_dict()"
            )
        dense = np.zeros((self.states, self.states, ACTION_COUNT), np.float32)
        for action, matrix in enumerate(self.sparse):
            entries = matrix.tocoo()
            dense[entries.col, entries.row, action] = entries.data
        return dense


class Exact(ExactModel):
    def __init__(self, model: Model, maze: Maze, rules: Rules) -> None:
        self._model, self._maze = model, maze
        self.start, self.horizon = int(model.number(rules.agent, rules.ghost, 1)), rules.max_steps or None
        self.transitions = model.sparse
        agent, ghost, food = model.parts(np.arange(model.states))
        cell = maze.cell_of[agent]
        self.unsafe, self.terminal = cell == maze.cell_of[ghost], cell == maze.terminal
        earns = (cell == maze.food) & (food == 1) & ~self.unsafe
        self.rewards = rules.prize_reward * earns + rules.collision_reward * self.unsafe if maze.food >= 0 else None

    def numbers(self, state: Pacmen) -> Array:
        self.write_numbers(state, numbers := np.empty_like(state.agent))
        return numbers

    def write_numbers(self, state: Pacmen, numbers: Array) -> None:
        self._model.write_numbers(state, numbers)

    def place(self, state: Pacmen, numbers: Array) -> None:
        state.agent[:], state.ghost[:], state.prizes[:, self._maze.food] = self._model.parts(numbers)


class Successors(Mapping[int, list[int]]):
    """state -> its sorted successors over all actions. Entries are read off the sparse tables when asked for."""

    def __init__(self, model: Model) -> None:
        self._matrices, self._states = model.sparse, model.states

    def __getitem__(self, state: int) -> list[int]:
        if not _is_below(state, self._states):
            raise KeyError(state)
        return sorted({following for matrix in self._matrices for following in _row(matrix, state)})

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._states))

    def __len__(self) -> int:
        return self._states


class Probabilities(Mapping[tuple[int, int], Array]):
    """(state, action) -> the probability of each of the state's `Successors`."""

    def __init__(self, model: Model) -> None:
        self._matrices, self._successors = model.sparse, Successors(model)

    def __getitem__(self, key: tuple[int, int]) -> Array:
        if not (isinstance(key, tuple) and len(key) == 2 and _is_below(key[1], ACTION_COUNT)):
            raise KeyError(key)
        state, action = key
        following, chances = self._successors[state], _row(self._matrices[action], state)
        return np.array([chances.get(each, 0.0) for each in following])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((state, action) for state in self._successors for action in range(ACTION_COUNT))

    def __len__(self) -> int:
        return len(self._successors) * ACTION_COUNT


def _row(matrix: "csr_matrix[np.float64]", state: int) -> dict[int, float]:
    span = slice(matrix.indptr[state], matrix.indptr[state + 1])
    return dict(zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True))


def _is_below(number: Any, limit: int) -> bool:
    try:
        return 0 <= operator.index(number) < limit
    except TypeError:
        return False
