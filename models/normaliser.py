"""Running statistics of a network's inputs and returns. They are among its weights, and so go wherever those do."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from gridarena.envs.view import Inputs

MOST_DEVIATIONS = 10
ROUNDING = 1e-13  # a variance below this share of the mean's square is that of a constant


class RunningMoments(nn.Module):
    """Of all values so far. One that has never varied is standardised to 0, so no scale is assumed for any."""

    totals: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, *shape: int) -> None:
        """An axis of length 1 stands for all values along it."""
        super().__init__()
        self.register_buffer("totals", torch.zeros(3, *shape, dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.zeros(shape))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * self.scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def follow(self, batches: Iterable[Tensor], all_reduce: Callable[[Tensor], Tensor]) -> None:
        """Take in the new values of all Learners."""
        new = torch.zeros_like(self.totals)
        for values in map(Tensor.double, batches):
            new[0] += values.numel() / self.mean.numel()
            new[1] += values.sum_to_size(self.mean.shape)
            new[2] += values.square().sum_to_size(self.mean.shape)
        self.totals += all_reduce(new)
        mean, square = self.totals[1:] / self.totals[0].clamp(min=1)
        variance = square - mean.square()
        self.mean.copy_(mean)
        self.scale.copy_(variance.rsqrt().where(variance > ROUNDING * square, 0))

    @property
    def size(self) -> Tensor:
        """The root of the mean square, or 1 while all values have been 0."""
        count, _, squares = self.totals
        return torch.where(squares > 0, (squares / count).sqrt(), 1)


class Normaliser(nn.Module):
    """It standardises each input apart; or, `by_channel`, each of an image's planes as a whole.

    Entities share their statistics, and rows with none stay 0.

    If no input has ever varied, as in a bandit, the planes are 1: on zeros alone no hidden unit would learn.
    """

    stand_in: Tensor

    def __init__(self, inputs: Inputs, by_channel: bool) -> None:
        super().__init__()
        shape = (inputs.shape[0], 1, 1) if by_channel and len(inputs.shape) == 3 else inputs.shape
        self._is_a_set = inputs.entities
        self.planes = RunningMoments(inputs.shape[1] - 1) if self._is_a_set else RunningMoments(*shape)
        self.features = RunningMoments(inputs.features) if inputs.features else None
        self.register_buffer("stand_in", torch.zeros(1))

    def forward(self, planes: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(features) if self.features else features
        if self._is_a_set:
            return torch.cat([present := planes[..., :1], present * self.planes(planes[..., 1:])], dim=2), features
        return self.planes(planes) + self.stand_in, features

    def novelty(self, planes: Tensor, features: Tensor) -> Tensor:
        """How many deviations each row lies from the mean, over the inputs that have varied, less the usual 1."""
        if self._is_a_set:  # by its mean entity
            planes = planes[..., 1:].sum(dim=1) / planes[..., :1].sum(dim=1).clamp(min=1)
        parts = [(self.planes, planes), *([(self.features, features)] if self.features else [])]
        squares = sum(moments(values).square().flatten(1).sum(dim=1) for moments, values in parts)
        varied = sum(int((moments.scale > 0).expand(values.shape[1:]).sum()) for moments, values in parts)
        return torch.as_tensor(squares / varied).sqrt() - 1 if varied else self.planes.mean.new_zeros(len(planes))

    def follow(
        self, shown: Callable[[], Iterable[tuple[Tensor, Tensor]]], all_reduce: Callable[[Tensor], Tensor]
    ) -> None:
        """`shown` gives batches of planes and features."""
        counted = (planes[planes[..., 0] > 0][:, 1:] if self._is_a_set else planes for planes, _ in shown())
        self.planes.follow(counted, all_reduce)
        if self.features:
            self.features.follow((features for _, features in shown()), all_reduce)
        self.stand_in.fill_(not any(moments.scale.any() for moments in (self.planes, self.features) if moments))
