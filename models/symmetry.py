"""Tying an MLP's weights, so that it answers the mirror image of a position with the mirror image of its move.

Each position then teaches it two. Its copies also cannot agree on a convention such as passing on the right, which wins
in self-play and collides with everyone else (Hu et al., 2020). A tied network is still an ordinary MLP: each hidden
unit has a twin at the other end of its layer, whose weights are the mirror image of its own (van der Pol et al., 2020).
"""

import math
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor

from gridarena.envs.view import Reflection
from gridarena.models.network import Network


class Symmetry:
    def __init__(self, network: Network, reflection: Reflection) -> None:
        shape, device = network.blueprint.inputs.shape, network.device
        pixels = torch.arange(math.prod(shape), device=device).view(shape).flip(-1).flatten()
        features, signs, actions = (torch.tensor(part, device=device) for part in reflection)
        images: dict[str, Callable[[Tensor], Tensor]] = {
            "encoder.dense.of_values.weight": lambda weight: weight.T[pixels].flip(1).T,
            "encoder.dense.of_features.weight": lambda weight: weight[:, features].flip(0) * signs,
            "actor.weight": lambda weight: weight[actions].flip(1),
            "actor.bias": lambda bias: bias[actions],
            "critic.weight": lambda weight: weight.flip(1),
            "critic.bias": torch.clone,
        }
        self._images = [(each, images.get(name, _reversed)) for name, each in network.named_parameters()]

    @classmethod
    def of(cls, network: Network, reflection: Reflection | None) -> Self | None:
        """The network has to be an MLP that has only its two heads."""
        return cls(network, reflection) if reflection else None

    def holds(self) -> bool:
        return all(torch.equal(parameter, image(parameter)) for parameter, image in self._images)

    @torch.no_grad()
    def tie_weights(self, gain: float = 1.0) -> None:
        for parameter, image in self._images:
            parameter.add_(image(parameter)).mul_(gain / 2)

    def tie_gradients(self) -> None:
        for parameter, image in self._images:
            if (gradient := parameter.grad) is not None:
                gradient.add_(image(gradient)).div_(2)


def _reversed(weights: Tensor) -> Tensor:
    return weights.flip(tuple(range(weights.ndim)))
