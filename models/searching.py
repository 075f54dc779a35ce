"""A network as the evaluation inside its game's own search, which runs it without torch."""

import numpy as np

from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.search_actor import Budget, GameSearch, Layer
from gridarena.models.network import Network


def layers_of(network: Network) -> list[Layer]:
    """From the inputs to the value. The first takes the features, and then the planes."""
    weights = network.weights()
    names = "encoder.dense.of_values", "encoder.dense.layers.0", "critic"
    first, *later = (Layer(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names)
    return [Layer(np.hstack([weights["encoder.dense.of_features.weight"], first.weights]), first.bias), *later]


def search_with(network: Network, simulator: ArraySimulator, budget: Budget | None) -> GameSearch:
    """It judges by that network, however many seats are left."""
    actor = simulator.game.search_actor(budget, simulator.state)
    actor.judge_with({simulator.acting.shape[1]: layers_of(network)})
    return actor
