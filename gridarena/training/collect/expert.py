"""A learner that plays through its game's own search, and records what that makes of each position."""

import numpy as np
import torch

from gridarena.arrays import Array
from gridarena.envs.sim import rng
from gridarena.envs.sim.array_simulator import arrays_of
from gridarena.envs.sim.search_actor import Budget
from gridarena.envs.sim.simulator import Simulator
from gridarena.models.network import Network
from gridarena.models.searching import layers_of, search_with


class Expert:
    memory = None

    def __init__(self, simulator: Simulator, network: Network, blunders: float) -> None:
        """A share of its moves, `blunders`, is random. Most positions that a search has to judge follow from such."""
        simulator = arrays_of(simulator, "a search")
        self._search = search_with(network, simulator, Budget(nodes=network.blueprint.search_nodes))
        self._simulator, self._network, self._blunders = simulator, network, blunders
        shape, self.actions = simulator.acting.shape, simulator.blank_moves()
        self.outputs = {"values": np.zeros((*shape, 1), np.float32), "strayed": np.zeros(shape, np.bool_)}
        """Each seat's chance to win, and whether any seat of its game made another move than the search's."""

    def act(self, seats: Array, moves: Array, moving: Array) -> None:
        logits, chosen, noise = np.zeros(seats.shape, np.float32), self.actions.copy(), self._simulator.noise()
        self._search.judge_with({seats.shape[1]: layers_of(self._network)})
        self._search.appraise(seats, chosen, logits)
        self.actions[:] = chosen
        if self._blunders:
            blundering = moving & (noise < self._blunders)
            rng.choose_where(blundering, self._simulator.allowed, noise / self._blunders, self.actions)
        moves[seats] = self.actions[seats]
        self.outputs["strayed"][:] = (self.actions != chosen).any(axis=1, keepdims=True)
        self.outputs["values"][..., 0] = _shared_out(torch.from_numpy(logits).sigmoid().numpy() * seats, seats)


def _shared_out(chances: Array, seats: Array) -> Array:
    """Each search expects the worst of its rivals, so a game's chances lack something of 1. All get a part of that."""
    lacking = (1 - chances.sum(axis=1, keepdims=True)) / seats.sum(axis=1, keepdims=True).clip(1)
    shared: Array = (chances + lacking).clip(0, 1)
    return shared
