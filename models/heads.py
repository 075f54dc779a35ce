"""What only training needs of a network: normalised values, and QMIX's mixer."""

import torch
from torch import Tensor, nn

from gridarena.models.encoders import linear


class PopArt(nn.Module):
    """A last layer that learns values in units of their running deviation (van Hasselt et al., 2016)."""

    RATE, LEAST_DEVIATION = 0.05, 0.01
    mean: Tensor
    deviation: Tensor
    weight_so_far: Tensor

    def __init__(self, width: int, signals: int) -> None:
        super().__init__()
        self.layer = linear(width, signals, gain=0.1)
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("deviation", torch.ones(signals))
        self.register_buffer("weight_so_far", torch.zeros(1))

    def forward(self, embeddings: Tensor) -> Tensor:
        values: Tensor = self.layer(embeddings) * self.deviation + self.mean
        return values

    @torch.no_grad()
    def follow(self, means: Tensor, variances: Tensor) -> None:
        """Take in the moments of new targets. The layer is changed to match, so that no value does."""
        self.weight_so_far += self.RATE * (1 - self.weight_so_far)
        rate = self.RATE / self.weight_so_far
        mean = self.mean.lerp(means, rate)
        square = (self.deviation.square() + self.mean.square()).lerp(variances + means.square(), rate)
        deviation = (square - mean.square()).clamp(min=self.LEAST_DEVIATION**2).sqrt()
        self.layer.weight *= (self.deviation / deviation)[:, None]
        self.layer.bias.copy_((self.layer.bias * self.deviation + self.mean - mean) / deviation)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)


class Mixer(nn.Module):
    """A team's value from its members', by two layers whose weights come from the state and are never negative."""

    WIDTH = 32

    def __init__(self, state_width: int, members: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(state_width)  # with no target network, as in the members' own layers
        self.first_weights = linear(state_width, members * self.WIDTH, 0.01)
        self.first_biases = linear(state_width, self.WIDTH, 0.01)
        self.last_weights, self.last_bias = linear(state_width, self.WIDTH, 0.01), linear(state_width, 1, 0.01)
        for weights in (self.first_weights, self.last_weights):  # so that it begins as a plain sum, whatever the state
            nn.init.constant_(weights.bias, self.WIDTH**-0.5)

    def forward(self, values: Tensor, state: Tensor) -> Tensor:
        """(batch, members) and (batch, state_width) give (batch,)."""
        state = self.norm(state)
        weights = self.first_weights(state).abs().view(len(state), -1, self.WIDTH)[:, : values.shape[1]]
        hidden = nn.functional.elu((values[:, :, None] * weights).sum(dim=1) + self.first_biases(state))
        mixed: Tensor = (hidden * self.last_weights(state).abs()).sum(dim=1) + self.last_bias(state)[:, 0]
        return mixed
