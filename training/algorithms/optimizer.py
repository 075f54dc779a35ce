"""Adam, with the gradients of all Learners summed in one flat buffer."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from gridarena.arrays import Array
from gridarena.training.algorithms.algorithm import AllReduce

Moments = dict[str, dict[str, Array]]
"""Adam's state, by the parameters' names."""


class Optimizer:
    """It calls torch's Adam as a function: the class imports torch's compiler, which doubles a Learner's start."""

    def __init__(self, network: nn.Module) -> None:
        named = {name: each for name, each in network.named_parameters() if each.requires_grad}
        self._parameters: list[Tensor] = list(named.values())
        sizes = [each.numel() for each in self._parameters]
        self._buffer = self._parameters[0].new_zeros(sum(sizes) + 1)  # the last entry counts the samples
        # The fused update goes through memory in order, so gradients and moments must lie as their parameter does.
        self._gradients = [
            part.as_strided(parameter.shape, torch.empty_like(parameter).stride())
            for parameter, part in zip(self._parameters, self._buffer[:-1].split(sizes), strict=True)
        ]
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient
        self._state = {
            name: {"step": each.new_zeros(()), "exp_avg": torch.zeros_like(each), "exp_avg_sq": torch.zeros_like(each)}
            for name, each in named.items()
        }

    @torch.no_grad()
    def step(self, samples: int, lr: float, most_norm: float, all_reduce: AllReduce) -> Tensor:
        """Follow the mean gradient of all Learners' samples, of which `backward` has summed ours. Returns its norm."""
        self._buffer[-1].fill_(samples)
        gradient, count = all_reduce(self._buffer)[:-1], self._buffer[-1].clamp(min=1)
        norm: Tensor = torch.linalg.vector_norm(gradient) / count
        gradient *= (most_norm / (norm + 1e-6)).clamp(max=1) / count
        steps, means, squares = map(list, zip(*(each.values() for each in self._state.values()), strict=True))
        adam(
            *(self._parameters, self._gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=0.0,
            eps=1e-5,
            maximize=False,
        )
        self._buffer.zero_()
        return norm

    def moments(self) -> Moments:
        return {
            name: {key: value.cpu().numpy().copy() for key, value in state.items()}
            for name, state in self._state.items()
        }

    def load_moments(self, moments: Mapping[str, Mapping[str, Array]]) -> None:
        """A parameter that has none starts anew."""
        self._buffer.zero_()
        for name, state in self._state.items():
            for key, value in state.items():
                value.copy_(torch.tensor(moments[name][key] if name in moments else 0))
