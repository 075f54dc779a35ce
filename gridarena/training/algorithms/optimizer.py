"""Adam or Muon, with the gradients of all Learners summed in one flat buffer."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from gridarena.arrays import Array
from gridarena.models.symmetry import Symmetry
from gridarena.training.algorithms.algorithm import AllReduce

Moments = dict[str, dict[str, Array]]
"""Adam's state, by the parameters' names. Muon's momentum is its `exp_avg`."""


class Optimizer:
    """It calls torch's Adam as a function: the class imports torch's compiler, which doubles a Learner's start."""

    def __init__(
        self, network: nn.Module, muon: bool = False, symmetry: Symmetry | None = None, momentum: float = 0.9
    ) -> None:
        """`muon` is for the encoder's matrices. Weights that are loaded with the `symmetry` keep it."""
        named = {name: each for name, each in network.named_parameters() if each.requires_grad}
        sizes = [each.numel() for each in named.values()]
        self._buffer = next(iter(named.values())).new_zeros(sum(sizes) + 1)  # the last entry counts the samples
        self._state = {
            name: {"step": each.new_zeros(()), "exp_avg": torch.zeros_like(each), "exp_avg_sq": torch.zeros_like(each)}
            for name, each in named.items()
        }
        self._for_adam: list[tuple[Tensor, ...]] = []
        self._for_muon: list[tuple[Tensor, ...]] = []
        for (name, parameter), part in zip(named.items(), self._buffer[:-1].split(sizes), strict=True):
            # The fused update goes through memory in order, so gradients and moments must lie as their parameter does.
            parameter.grad = part.as_strided(parameter.shape, torch.empty_like(parameter).stride())
            is_matrix = muon and name.startswith("encoder.") and parameter.ndim > 1
            group = self._for_muon if is_matrix else self._for_adam
            group.append((parameter, parameter.grad, *self._state[name].values()))
        self._symmetry, self._is_tied, self._momentum = symmetry, False, momentum

    @torch.no_grad()
    def step(self, samples: int, lr: float, most_norm: float, all_reduce: AllReduce) -> Tensor:
        """Follow the mean gradient of all Learners' samples, of which `backward` has summed ours. Returns its norm."""
        self._buffer[-1].fill_(samples)
        gradient, count = all_reduce(self._buffer)[:-1], self._buffer[-1].clamp(min=1)
        if symmetry := self._is_tied and self._symmetry:
            symmetry.tie_gradients()
        norm: Tensor = torch.linalg.vector_norm(gradient) / count
        gradient *= (most_norm / (norm + 1e-6)).clamp(max=1) / count
        parameters, gradients, steps, means, squares = map(list, zip(*self._for_adam, strict=True))
        adam(
            *(parameters, gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=self._momentum,
            beta2=0.999,
            lr=lr,
            weight_decay=0.0,
            eps=1e-5,
            maximize=False,
        )
        for parameter, own, _, mean, _ in self._for_muon:
            parameter.sub_(_muon_direction(own.lerp_(mean.lerp_(own, 1 - self._momentum), self._momentum)), alpha=lr)
        if symmetry:
            symmetry.tie_weights()  # against rounding
        self._buffer.zero_()
        return norm

    def moments(self) -> Moments:
        return {
            name: {key: value.cpu().numpy().copy() for key, value in state.items()}
            for name, state in self._state.items()
        }

    def load_moments(self, moments: Mapping[str, Mapping[str, Array]]) -> None:
        """After the weights that they belong to. A parameter that has none, or Muon's under Adam, starts anew."""
        self._buffer.zero_()
        for name, state in self._state.items():
            for key, value in state.items():
                value.copy_(torch.tensor(moments[name][key] if name in moments else 0))
        for _, _, steps, mean, _ in self._for_adam:
            mean.mul_(steps > 0)
        self._is_tied = self._symmetry is not None and self._symmetry.holds()


def _muon_direction(momentum: Tensor) -> Tensor:
    """Its singular values made about equal (Jordan et al., 2024), at the size of Adam's steps (Liu et al., 2025).

    Torch's own Muon does this in bfloat16, which most processors have to emulate.
    """
    flat = momentum.flatten(1)
    is_tall = flat.shape[0] > flat.shape[1]
    matrix = (flat.T if is_tall else flat) / (flat.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    direction: Tensor = (matrix.T if is_tall else matrix) * (0.2 * max(flat.shape) ** 0.5)
    return direction.reshape(momentum.shape)
