"""What a seat sees, and what its actions mean."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from gymnasium import spaces

from gridarena.arrays import Array

S_contra = TypeVar("S_contra", contravariant=True)


@dataclasses.dataclass(frozen=True)
class Inputs:
    """What a network is given for one seat, and how many actions it chooses among."""

    shape: tuple[int, ...]
    """Of the planes: (channels, height, width), or flat."""
    actions: int
    features: int = 0
    dtype: str = "uint8"
    high: float = 255.0
    """The planes are divided by this on their way into a network."""
    categories: int = 0
    """If not 0, the planes hold labels below this number, and a network gets them one-hot."""
    choices: tuple[int, ...] = ()
    """If an action has several parts, the size of each that is a choice."""
    ranges: tuple[tuple[float, float] | None, ...] = ()
    """If an action has real numbers, the ends of each that has two. `actions` counts them, after all the choices."""
    waits: bool = False
    """Whether the last feature is 1 while the seat waits for its turn, which only the critic ever sees."""
    entities: bool = False
    """Whether the planes are a set: a row for each entity, which begins with 1, and then rows of 0."""

    def stacked(self, frames: int) -> Self:
        """Frames are stacked along the first axis, oldest first."""
        return dataclasses.replace(self, shape=(self.shape[0] * frames, *self.shape[1:]))

    def box(self) -> spaces.Box:
        dtype: Any = np.dtype(self.dtype).type
        if np.issubdtype(dtype, np.floating):
            return spaces.Box(-np.inf, np.inf, self.shape, dtype)
        return spaces.Box(0, self.categories - 1 if self.categories else self.high, self.shape, dtype)


class Frame(NamedTuple):
    """What a view writes, for all seats of many games."""

    planes: Array  # (games, seats, *inputs.shape)
    features: Array  # (games, seats, inputs.features) float32
    moves: Array  # (games, seats, inputs.actions) int64: the game's move for each action

    @classmethod
    def blank(cls, inputs: Inputs, games: int, seats: int) -> Self:
        return cls(
            np.zeros((games, seats, *inputs.shape), inputs.dtype),
            np.zeros((games, seats, inputs.features), np.float32),
            np.tile(np.arange(inputs.actions), (games, seats, 1)),
        )


class Reflection(NamedTuple):
    """How a view changes when left and right swap. Its planes are flipped along their last axis."""

    features: list[int]  # for each, the one whose value it takes
    signs: list[int]  # for each feature, 1 or -1
    actions: list[int]  # for each, the one that does the same on the other side


class View(ABC, Generic[S_contra]):
    """An observation, and the mapping from a network's actions to the game's moves."""

    inputs: Inputs
    reflection: Reflection | None = None
    """If the rules are the same in a mirror, and nothing is gained by telling left from right."""
    widths_in_search: tuple[int, ...] = ()
    """If its network is the evaluation of the game's search, and chooses no actions: the most units of each layer."""

    @abstractmethod
    def observe(self, state: S_contra, which: Array, frame: Frame) -> None:
        """Write `frame[game, seat]` wherever `which[game, seat]`.

        The frame still holds what was written last. If actions are moves, leave `frame.moves` alone.
        """

    def space(self) -> spaces.Space[Any]:
        """The observation space under PettingZoo and Gymnasium."""
        return self.inputs.box()

    def to_observation(self, planes: Array) -> Any:
        """One seat's planes as a new member of `space`."""
        return planes.copy()

    def to_planes(self, observation: Any) -> Array:
        """The inverse of `to_observation`."""
        return np.asarray(observation, self.inputs.dtype).reshape(self.inputs.shape)
