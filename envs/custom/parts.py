"""One part of an observation, and reading it as its space declares it."""

import reprlib
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.envs.custom.nesting import Path, subscripts
from gridarena.errors import InputError

_ARRAYS = spaces.Box, spaces.MultiBinary


class Part(NamedTuple):
    """A space, and where it is in the observation."""

    path: Path
    space: Any

    @property
    def name(self) -> str:
        return "the observation" + subscripts(self.path)

    def take(self, observation: Any) -> Any:
        try:
            for key in self.path:
                observation = observation[key]
        except (LookupError, TypeError):
            raise InputError(f"{self.name} is missing, but its space has it as {self.space}") from None
        return observation

    def flat(self, observation: Any) -> Array:
        space, value = self.space, self.take(observation)
        if isinstance(space, _ARRAYS):
            return self.array(value).reshape(-1)
        if not space.contains(value):  # it would mark the wrong place of a one-hot vector
            raise InputError(f"{self.name} is {reprlib.repr(value)}, but its space is {space}")
        return np.asarray(spaces.flatten(space, value))

    def flat_batch(self, observations: Any, count: int) -> Array | None:
        """A row for each game of a vector env. None unless it is plain and in order: `flat` then says what is wrong."""
        space, values = self.space, np.asarray(self.take(observations))
        if values.dtype.kind not in "biuf" or space.shape is None or values.shape != (count, *space.shape):
            return None
        rows: Array = values.reshape(count, -1)
        if isinstance(space, _ARRAYS):
            return rows
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        rows = rows - np.ravel(space.start)
        if rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= sizes)).any():
            return None
        one_hot = np.zeros((count, sizes.sum()), np.float32)
        np.put_along_axis(one_hot, rows + sizes.cumsum() - sizes, 1, axis=1)
        return one_hot

    def array(self, value: Any) -> Array:
        try:
            array: Array = np.asarray(value)
        except ValueError:  # rows of unequal lengths
            array = np.empty(0, object)
        if array.dtype.kind not in "biuf":
            raise InputError(f"{self.name} is {reprlib.repr(value)}, but its space is {self.space}")
        if array.shape != self.space.shape and array.squeeze().shape != tuple(n for n in self.space.shape if n != 1):
            raise InputError(f"{self.name} has the shape {array.shape}, but its space is {self.space}")
        return array


def has_fixed_size(space: Any) -> bool:
    try:
        return bool(space.is_np_flattenable)
    except NotImplementedError:  # a space of the env's own, such as MiniGrid's mission
        return False
