"""Many games that step together: all that training and evaluation see of a game, whatever steps it.

The turn loop chooses games and seats by masks, (games,) or (games, seats), and finds its answers in arrays that stay
where they are. No shape then depends on how the games go, so the same calls work on a GPU.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from PIL.Image import Image

from gridarena.arrays import Array
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.sim.parts import blank_moves
from gridarena.envs.sim.snapshots import NOWHERE, Rows, Snapshots


class Observation(NamedTuple):
    """What networks are given. The leading axes are (games, seats), or one of chosen seats."""

    planes: Array
    features: Array
    mask: Array


class Observer(NamedTuple):
    """One view and frame stack on a simulator, which keeps it up to date."""

    observation: Observation
    moves: Array  # (games, seats, actions): what to give `step` for each action


class Outcome(NamedTuple):
    """What one step gave. Each array is (games, seats), but for the last."""

    rewards: Array
    costs: Array
    truncated: Array  # the seat was cut off with a future still ahead of it
    failed: Array  # the seat died, or had a cost
    ended: Array  # (games,): this step was the game's last


class Simulator(ABC):
    """A game that is over stands still until it begins again."""

    parts: Array | None = None
    """A `part_table`, if a move is more than one number."""
    may_share_draws = False
    """Set it where one game's course may depend on the others', if that is quicker."""

    def __init__(self, size: int, seats: int, device: Device = HOST) -> None:
        self.device, zeros, shape = device, device.zeros, (size, seats)
        self.seeds, self.turns = zeros(size, np.uint64), zeros(size, np.int64)
        self.acting = zeros(shape, np.bool_)
        """The seats that have a move to make."""
        self.over = device.put(np.ones(size, np.bool_))
        self.labels = np.arange(size)
        """A number for each game, which is its user's to change."""
        flags = zeros(shape, np.bool_), zeros(shape, np.bool_), zeros(size, np.bool_)
        self._outcome = Outcome(zeros(shape), zeros(shape), *flags)
        self._results, self._noise = device.put_fields(Results.blank(size, seats)), zeros(shape)
        self._every_row, self._chosen = device.put(np.arange(size)), zeros(size, np.bool_)
        self._memory = Snapshots({}, device)
        self._games: Snapshots | None = None

    # Before the first game

    @abstractmethod
    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        """Start observing. `view` replaces the game's own view options."""

    def memory(self, kind: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """A new array, (games, seats, *shape), that is zero when a game begins and is part of its snapshots."""
        name = f"{kind}.{sum(name.startswith(f'{kind}.') for name in self._memory.arrays)}"
        array = self.device.zeros((*self.acting.shape, *shape), dtype)
        self._memory, self._games = Snapshots({**self._memory.arrays, name: array}, self.device), None
        return array

    def blank_moves(self) -> Array:
        """(games, seats) int64, or with `parts` (games, seats, parts) float32."""
        return self.device.put(blank_moves(self.acting.shape, self.parts))

    def blank_snapshots(self, count: int) -> Snapshots:
        return self._rows().blank(count)

    def rows_like(self, other: "Simulator", memories: Mapping[str, Any]) -> Snapshots:
        """The games themselves, as another simulator can load them. `memories` stand for that one's, by name."""
        arrays = {**self._rows().arrays, **memories}
        return Snapshots({name: arrays[name] for name in other._rows().arrays}, self.device)

    # The turn loop. What these change is observed only by `observe`, so that a turn needs to do that once.

    def begin(self, which: Array, seeds: Array, options: Mapping[str, Any] | None = None) -> None:
        """Start these games anew, each from its entry in `seeds`."""
        _begin(which, seeds, self.seeds, self.turns)
        self._memory.clear(which)
        self._begin(which, options or {})

    @abstractmethod
    def advance(self, moves: Array) -> Outcome:
        """Play `moves`, and count the turn. Moves of seats that are not acting are ignored."""

    @abstractmethod
    def truncate(self, which: Array) -> None:
        """End these games where they stand."""

    def save(self, snapshots: Snapshots, places: Array) -> None:
        """Copy each game, frame stacks and memory included, to its place in `snapshots`, unless that is NOWHERE."""
        snapshots.copy_from(self._rows(), self._every_row, places)

    def load(self, snapshots: Snapshots, places: Array, seeds: Array | None = None) -> None:
        """The inverse of `save`. With `seeds`, the games go on with fresh randomness."""
        self._rows().copy_from(snapshots, places, self._every_row)
        _reseed(places, self.seeds if seeds is None else seeds, self.seeds, self._chosen)
        self._loaded(self._chosen, reseed=seeds is not None)

    @abstractmethod
    def observe(self) -> None:
        """Bring the observers up to date."""

    @property
    def present(self) -> Array:
        """The seats that are `acting`, or would be if the games did not stand still for a turn."""
        return self.acting

    def observe_waiting(self) -> None:  # noqa: B027 (only in turn-based games is there more to see)
        """Also observe for the seats that wait for their turn."""

    def noise(self) -> Array:
        """This turn's random number for each seat's player. With it, a game's seed fixes its play too."""
        rng.write_noise(self.seeds, self.turns, self._noise)
        return self._noise

    @abstractmethod
    def play_scripted(self, player: str, seats: Array, moves: Array) -> None:
        """Write a scripted player's moves for these seats."""

    @abstractmethod
    def results_where(self, which: Array) -> Results:
        """Like the next two, it has rows for all games, of which only these are meaningful."""

    def figures_where(self, which: Array) -> dict[str, Array]:
        """See `Game.figures_where`."""
        return {}

    def may_replay_where(self, which: Array) -> Array:
        """See `Game.may_replay_where`."""
        return which

    def write_state(self, states: Array) -> None:
        """Each game's global state, flat, if the source has `state_inputs`."""
        raise NotImplementedError

    # The same for callers outside that loop, with games by their numbers and answers that are theirs to keep

    def reset(self, games: Array, seeds: Array, options: Mapping[str, Any] | None = None) -> None:
        self.begin(self._spread(games, True, False), self._spread(games, seeds, np.uint64(0)), options)
        self.observe()

    def step(self, moves: Array) -> Outcome:
        outcome = self.advance(self.device.put(moves))
        self.observe()
        return Outcome(*(self.device.get(part).copy() for part in outcome))

    def snapshot(self, games: Array) -> Rows:
        snapshots = self.blank_snapshots(len(games))
        self.save(snapshots, self._spread(games, range(len(games)), NOWHERE))
        return snapshots.read()

    def restore(self, games: Array, rows: Rows, seeds: Array | None = None) -> None:
        snapshots = self.blank_snapshots(len(games))
        snapshots.write(rows)
        new_seeds = None if seeds is None else self._spread(games, seeds, np.uint64(0))
        self.load(snapshots, self._spread(games, range(len(games)), NOWHERE), new_seeds)
        self.observe()

    def results(self, games: Array) -> Results:
        results = self.results_where(self._spread(games, True, False))
        return Results(*(self.device.get(part)[games] for part in results))

    def fates(self, games: Array) -> Array:
        """See `Game.fates`."""
        return np.zeros(self.acting[games].shape, np.int8)

    def picture(self, game: int) -> Image:
        """Of a `Source.drawn_simulator`."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 (most simulators hold nothing to release)
        """Release what the games hold."""

    def _spread(self, games: Array, values: Any, otherwise: Any) -> Array:
        array = np.full(len(self.over), otherwise)
        array[games] = values
        return self.device.put(array)

    def _rows(self) -> Snapshots:
        if self._games is None:
            arrays = {"seeds": self.seeds, "turns": self.turns, **self._state_arrays(), **self._memory.arrays}
            self._games = Snapshots(arrays, self.device)
        return self._games

    @abstractmethod
    def _state_arrays(self) -> dict[str, Array]:
        """Every other array that a snapshot needs."""

    @abstractmethod
    def _begin(self, which: Array, options: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def _loaded(self, which: Array, reseed: bool) -> None:
        """Take in that the `_state_arrays` of these games have been replaced."""


@kernel
def _begin(g: int, which: Array, given: Array, seeds: Array, turns: Array) -> None:
    if which[g]:
        seeds[g], turns[g] = given[g], 0


@kernel
def _reseed(g: int, places: Array, given: Array, seeds: Array, loaded: Array) -> None:
    loaded[g] = places[g] != NOWHERE
    if loaded[g]:
        seeds[g] = given[g]
