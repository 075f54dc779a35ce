"""What the simulators of a user's env share: observers, players and results."""

import copy
import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.recorder import Recorder
from gridarena.envs.results import Results
from gridarena.envs.sim import rng
from gridarena.envs.sim.parts import choose_parts, part_table
from gridarena.envs.sim.simulator import Observer, Simulator

if TYPE_CHECKING:
    from gridarena.envs.custom.source import CustomSource


class CustomSimulator(Simulator):
    def __init__(self, source: "CustomSource", size: int) -> None:
        super().__init__(size, len(source.agents))
        self._source, self._keys = source, source.api.agents
        self.parts = part_table([kind.inputs for kind in source.kind_of])
        self._recorders: dict[tuple[int, str], Recorder] = {}
        self._returns = np.zeros(self.acting.shape)

    def observer(self, frames: int = 1, view: Mapping[str, Any] | None = None) -> Observer:
        source = self._source if view is None else self._source.with_view(view)
        if (key := (frames, repr(source.view_config()))) not in self._recorders:
            self._recorders[key] = Recorder(source, len(self.over), frames)
        return self._recorders[key].observer

    def ask(self, act: Callable[[Any, dict[str, Any]], Any], game: int, seat: int, who: str) -> Any:
        """The move of a user's player, which is given the env's own observation and returns its own kind of action."""
        (observation, info), actions = self._seen_by(game, seat), self._source.kind_of[seat].actions
        mask = self._mask()[game, seat, : actions.mask_size or actions.count].astype(np.int8)
        info = {"action_mask": mask, "features": np.zeros(0, np.float32), **info, "agent": self._keys[seat]}
        row = actions.encode(act(copy.deepcopy(observation), info), who)
        return row[0] if self.parts is None else np.pad(row, (0, self.parts.shape[1] - len(row)))

    def truncate(self, which: Array) -> None:
        self._look_around(which & ~self.over)
        self.over[which], self.acting[which] = True, False

    def observe(self) -> None:
        """The envs have done so already."""

    def observe_waiting(self) -> None:
        self._look_around(~self.over)

    def play_scripted(self, player: str, seats: Array, moves: Array) -> None:
        mask = self._mask()
        if self.parts is None:
            rng.choose_where(seats, mask, self.noise(), moves)
        else:
            chances = np.zeros((*mask.shape[:2], 2 * mask.shape[2]), np.float32)  # a real part has two
            choose_parts(seats, self.noise(), self.parts, chances, mask, True, 1.0, moves)

    def results_where(self, which: Array) -> Results:
        """Teams that are alike are ranked by their members' mean return. Others all tie."""
        if not which.any():  # as on most turns
            return self._results
        merit = np.stack([self._returns[:, seats].mean(axis=1) for seats in self._members], axis=1)
        return Results.ranked(merit * self._source.has_winner, self._returns, self._source.teams)

    @functools.cached_property
    def _members(self) -> list[Array]:
        teams = np.asarray(self._source.teams)
        return [np.flatnonzero(teams == team) for team in np.unique(teams)]

    def _mask(self) -> Array:
        return next(iter(self._recorders.values())).observer.observation.mask

    def _begin(self, which: Array, options: Mapping[str, Any]) -> None:
        if not self._recorders:
            self.observer()
        self._returns[which], self.acting[which] = 0, False
        for recorder in self._recorders.values():
            recorder.clear(which)
        self._start(which)

    def _state_arrays(self) -> dict[str, Array]:
        own = {"acting": self.acting, "over": self.over, "returns": self._returns}
        for index, recorder in enumerate(self._recorders.values()):
            own |= {f"{name}.{index}" if index else name: array for name, array in recorder.arrays.items()}
        return own

    def _loaded(self, which: Array, reseed: bool) -> None:
        """Its arrays are all that it has."""

    def _look_around(self, which: Array) -> None:
        """Observe for the seats that wait for their turn."""

    @abstractmethod
    def _start(self, which: Array) -> None:
        """Reset these games, and take in who is to move and what they see."""

    @abstractmethod
    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        """The env's own observation and info."""
