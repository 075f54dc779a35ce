"""Many games as places in one tree, which all step together by looking up the next."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.simulator import CustomSimulator
from gridarena.envs.open_spiel.tree import CHANCE, NOBODY, Tree
from gridarena.envs.sim import rng
from gridarena.envs.sim.simulator import Outcome

if TYPE_CHECKING:
    from gridarena.envs.open_spiel.source import OpenSpielSource


class TreeSimulator(CustomSimulator):
    """It makes no copy of the env."""

    _source: "OpenSpielSource"

    def __init__(self, source: "OpenSpielSource", tree: Tree, size: int) -> None:
        super().__init__(source, size)
        self._tree, self._nodes = tree, np.zeros(size, np.int64)
        self._children = tree.nodes.mark.argsort()
        self._marks = tree.nodes.mark[self._children]
        self._views_as = functools.cache(source.views_as)  # whose own key takes too long to work out on every turn

    def advance(self, moves: Array) -> Outcome:
        outcome, running, games = self._outcome, ~self.over, np.flatnonzero(~self.over)
        self.turns += running
        self._descend(games, ((moves * self.acting).sum(axis=1)[games] + 0.5) / self._source.inputs.actions)
        before = self._returns.copy()
        self._arrive(running)
        outcome.rewards[:], outcome.ended[:] = self._returns - before, running & self.over
        outcome.failed[:] = outcome.ended[:, None] & (outcome.rewards < 0)
        return outcome

    def _descend(self, games: Array, shares: Array) -> None:
        """By the moves that lie so far among all, from 0 to 1."""
        self._nodes[games] = self._children[self._marks.searchsorted(self._nodes[games] + shares, "right") - 1]

    def _arrive(self, which: Array) -> None:
        """Play chance's moves, and take in where these games then stand."""
        nodes, draws = self._tree.nodes, np.zeros((len(which), 1))
        while len(games := np.flatnonzero(which & (nodes.mover[self._nodes] == CHANCE))):
            rng.write_noise(self.seeds, ~self._nodes, draws)  # no player's turn has such a number
            self._descend(games, draws[games, 0].clip(max=1 - 1e-9))  # or the sum could round up to the next node
        mover, self._returns[which] = nodes.mover[self._nodes[which]], nodes.returns[self._nodes[which]]
        self.over[which], self.acting[which] = mover == NOBODY, mover[:, None] == np.arange(self.acting.shape[1])
        self._show(which[:, None] & self.acting)

    def _show(self, seats: Array) -> None:
        views = self._tree.nodes.views[self._nodes][seats]
        for recorder in self._recorders.values():
            recorder.copy(seats, self._views_as(recorder.source), views)
            recorder.stack(self.acting)

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        return self._tree.views[self._tree.nodes.views[self._nodes[game], seat]].observation, {}

    def _start(self, which: Array) -> None:
        self._nodes[which] = 0
        self._arrive(which)

    def _look_around(self, which: Array) -> None:
        self._show(which[:, None] & ~self.acting)

    def _state_arrays(self) -> dict[str, Array]:
        return {"envs": self._nodes} | super()._state_arrays()
