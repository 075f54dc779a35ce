"""A game whose rules are kernels."""

from abc import abstractmethod

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.game import Game, OptionsT, StateT
from gridarena.envs.results import Results
from gridarena.envs.sim.device import Device


class CompiledGame(Game[OptionsT, StateT]):
    """It writes the methods that take masks, and those that take games by their numbers follow from them."""

    runs_on_gpu = True

    @abstractmethod
    def reset_where(self, state: StateT, which: Array) -> None: ...

    @abstractmethod
    def results_where(self, state: StateT, which: Array, results: Results) -> None: ...

    def new_state_on(self, device: Device, size: int) -> StateT:
        return device.put_fields(self.new_state(size))

    def reset(self, state: StateT, games: Array) -> None:
        self.reset_where(state, mask_of(games, len(state.rng)))

    def results(self, state: StateT, games: Array) -> Results:
        results = Results.blank(*state.alive.shape)
        self.results_where(state, mask_of(games, len(state.rng)), results)
        return Results(*(part[games] for part in results))


def mask_of(games: Array, size: int) -> Array:
    return np.isin(np.arange(size), games)
