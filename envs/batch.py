"""A batch of games: all that training and evaluation see of a game, whatever steps it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gridarena.envs import rng
from gridarena.envs.jit import Array
from gridarena.envs.view import Inputs

Rows: TypeAlias = dict[str, Array]
"""Whole games, taken out of a batch. Every array has one row a game."""


class Observation(NamedTuple):
    """What networks are given. The leading axes are (games, seats), or one of chosen seats."""

    planes: Array
    features: Array
    mask: Array

    def at(self, games: Array, seats: Array) -> "Observation":
        rows = games * self.mask.shape[1] + seats  # `take` copies whole rows, and is far quicker than indexing
        return Observation(
            *(part.reshape(len(part) * part.shape[1], *part.shape[2:]).take(rows, axis=0) for part in self)
        )


class Outcome(NamedTuple):
    """What one step gave. Each array is (games, seats)."""

    rewards: Array
    costs: Array
    truncated: Array  # the seat was cut off with a future still ahead of it
    failed: Array  # the seat died, or had a cost


class Results(NamedTuple):
    """How games stand. Each array is (games, seats)."""

    place: Array  # how many teams are ahead of the seat's team
    won: Array
    score: Array

    @classmethod
    def ranked(cls, merit: Array, score: Array, teams: Sequence[int]) -> "Results":
        """Rank teams by `merit`, (games, teams). A team wins if it is first alone, among several."""
        ahead = (merit[:, None, :] > merit[:, :, None]).sum(axis=2)
        alone = ((ahead == 0).sum(axis=1, keepdims=True) == 1) & (merit.shape[1] > 1)
        place = ahead[:, teams]
        return cls(place, (place == 0) & alone, score)


class Observer(ABC):
    """One view and frame stack on a batch, kept up to date as the batch moves."""

    observation: Observation

    @abstractmethod
    def moves(self, games: Array, seats: Array, actions: Array) -> Array:
        """What to give the batch's `step` for these seats' actions."""


class Batch(ABC):
    """Games that step together. A game that is over stands still until it is reset."""

    def __init__(self, size: int, seats: int) -> None:
        self.seeds = np.zeros(size, np.uint64)
        self.turns = np.zeros(size, np.int64)
        self.acting = np.zeros((size, seats), np.bool_)
        """The seats that have a move to make."""
        self.over = np.ones(size, np.bool_)
        self.labels = np.arange(size)
        """A number for each game, which is its user's to change."""

    def noise(self) -> Array:
        """This turn's random number for each seat's player. With it, a game's seed fixes its play too."""
        return rng.noise(self.seeds, self.turns, self.acting.shape[1])

    def reset(self, games: Array, seeds: Array, options: Mapping[str, Any] | None = None) -> None:
        self.seeds[games], self.turns[games] = seeds, 0
        self._reset(games, options or {})

    @abstractmethod
    def step(self, moves: Array) -> Outcome:
        """Play `moves`, (games, seats) int64, and count the turn. Moves of seats that are not acting are ignored."""

    def snapshot(self, games: Array) -> Rows:
        """Copies of these games, frame stacks included."""
        return {"seeds": self.seeds[games], "turns": self.turns[games], **self._snapshot(games)}

    def restore(self, games: Array, rows: Rows, seeds: Array | None = None) -> None:
        """Load a snapshot. With `seeds`, the games go on with fresh randomness."""
        self.seeds[games] = rows["seeds"] if seeds is None else seeds
        self.turns[games] = rows["turns"]
        self._restore(games, rows, reseed=seeds is not None)

    @abstractmethod
    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        """Start observing, before the first reset. `view` replaces the game's own view options."""

    @abstractmethod
    def scripted(self, player: str, games: Array, seats: Array) -> Array:
        """A scripted player's moves for these seats."""

    @abstractmethod
    def results(self, games: Array) -> Results: ...

    def figures(self, games: Array) -> dict[str, Array]:
        """See `Game.figures`."""
        return {}

    def fates(self, games: Array) -> Array:
        """See `Game.fates`."""
        return np.zeros(self.acting[games].shape, np.int8)

    def may_replay(self, games: Array) -> Array:
        return np.ones(len(games), np.bool_)

    def close(self) -> None:  # noqa: B027 (most batches hold nothing to release)
        """Release what the games hold."""

    @abstractmethod
    def _reset(self, games: Array, options: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def _snapshot(self, games: Array) -> Rows: ...

    @abstractmethod
    def _restore(self, games: Array, rows: Rows, reseed: bool) -> None: ...


class Source(ABC):
    """Something to play: it declares what it has, and makes batches."""

    name: str
    agents: Sequence[str]
    """The seats' names, in order."""
    teams: Sequence[int]
    """Each seat's team, numbered from 0."""
    late_rewards: bool = False
    """Whether a seat can be rewarded after its death."""
    has_costs: bool = False
    has_score: bool = True
    has_snapshots: bool = True
    fate_names: Sequence[str] = ("alive",)
    """After the first, the causes of death that the game tells apart."""

    @property
    def team_count(self) -> int:
        return max(self.teams) + 1

    def require_an_end(self) -> None:  # noqa: B027 (most games end whatever their options)
        """Refuse options under which a game could go on for ever: evaluation plays every game to its end."""

    @property
    def has_winner(self) -> bool:
        return self.team_count > 1

    @property
    @abstractmethod
    def inputs(self) -> Inputs:
        """What one frame of the view holds."""

    @property
    @abstractmethod
    def player_names(self) -> Sequence[str]:
        """The scripted players, weakest first."""

    @abstractmethod
    def to_planes(self, observation: Any) -> Array:
        """An observation of the PettingZoo env as one frame of `inputs`."""

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """The `env` section that makes this source again."""

    def view_config(self) -> dict[str, Any]:
        """The part of `config` that belongs to a seat, not to the game."""
        return {}

    def with_view(self, view: Mapping[str, Any]) -> "Source":
        """The same game, seen through another `view_config`."""
        return self

    @abstractmethod
    def batch(self, size: int, frames: int = 1) -> Batch:
        """`frames` is the deepest frame stack that will be asked of it."""
