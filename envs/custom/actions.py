"""An action space, as what a network chooses and as what the env is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array
from gridarena.errors import InputError


class Actions:
    """A move is a number for `Discrete`. Otherwise it is a row of parts: each a choice, or a real number for which -1
    and 1 are the ends of its range.
    """

    def __init__(self, space: Any) -> None:
        self.space, self._is_one_number = space, isinstance(space, spaces.Discrete)
        self.choices: tuple[int, ...] = ()
        self.ranges: tuple[tuple[float, float] | None, ...] = ()
        self._origin: Any = np.ravel(getattr(space, "start", 0))
        self._unit: Any = 1
        if isinstance(space, spaces.Discrete):
            self._origin = int(space.start)
        elif isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            self.choices = tuple(np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist())
        elif isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
            ends = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
            # Some envs write the largest float for no bound.
            self.ranges = tuple((low, high) if high - low < 1e30 else None for low, high in ends)
            low, high = np.array([each or (-1, 1) for each in self.ranges]).T
            self._origin, self._unit = (low + high) / 2, (high - low) / 2
        else:
            raise InputError(
                f"its actions are {space}; allowed are Discrete, MultiDiscrete, MultiBinary and a Box of floats"
            )
        self._parts = len(self.choices or self.ranges)
        self.count = int(space.n) if self._is_one_number else sum(self.choices) or self._parts

    def decode(self, move: Any) -> Any:
        """The env's action."""
        if self._is_one_number:
            return self._origin + int(move if isinstance(move, int) else move[0])
        action = (self._origin + self._unit * np.array(move[: self._parts])).reshape(self.space.shape)
        return (action.clip(self.space.low, self.space.high) if self.ranges else action).astype(self.space.dtype)

    def encode(self, action: Any, who: str) -> Array:
        """The inverse, for a user's player, as a row."""
        try:
            values = np.asarray(action)
            cast = values.astype(self.space.dtype)
            fits = self.space.contains(cast) and (bool(self.ranges) or np.array_equal(cast, values))
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"action for {who}: got {action!r}, but it should be in {self.space}")
        return np.asarray((cast.ravel() - self._origin) / np.where(self._unit, self._unit, 1))

    def checked_mask(self, mask: Any) -> Array:
        """For `MultiDiscrete` it is each part's mask, in a tuple or one after another."""
        is_nested = self.choices and isinstance(mask, tuple | list) and len(mask) == self._parts and np.ndim(mask[0])
        flat: Array = np.concatenate(mask) if is_nested else np.asarray(mask).reshape(-1)
        if len(flat) != self.count or flat.dtype.kind not in "biuf" or self.ranges:
            allowed = "takes none" if self.ranges else f"needs {self.count} entries, each 0 or 1"
            raise InputError(f"the action mask is {flat.tolist()!s:.100}, but {self.space} {allowed}")
        return flat

    def sections(self) -> Sequence[slice]:
        """Of a mask: those that each have to allow something."""
        ends = np.cumsum(self.choices or [self.count]).tolist()
        return list(map(slice, [0, *ends], ends))
