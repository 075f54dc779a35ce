"""Encoders: the part of a network that a config chooses.

An encoder is a `torch.nn.Module` made as `Encoder(inputs, **options)`. It is called with float planes,
(batch, *inputs.shape), and features, (batch, inputs.features), and returns (batch, any width).
"""

import contextlib
import contextvars
import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from gridarena.envs.view import Inputs
from gridarena.errors import InputError
from gridarena.models import sparse
from gridarena.models.sparse import SparseRows
from gridarena.options import Integer, Options

Width = Annotated[Integer, Field(ge=1, le=8192)]
Widths = Annotated[list[Width], Field(min_length=1, max_length=16)]
_NEEDS_WEIGHTS = contextvars.ContextVar("needs_weights", default=True)


class _MLPOptions(Options):
    hidden: Widths = Field(default=[128, 128])


class _CNNOptions(Options):
    channels: Annotated[Integer, Field(ge=1, le=1024)] = 16
    blocks: Annotated[Integer, Field(ge=0, le=64)] = 1
    hidden: Widths = Field(default=[128])


@contextlib.contextmanager
def uninitialised() -> Iterator[None]:
    """Around making a network whose first weights will not be used. The caller's generator is left where it was."""
    token = _NEEDS_WEIGHTS.set(False)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        _NEEDS_WEIGHTS.reset(token)


def make_orthogonal(weights: Tensor, gain: float = 1) -> None:
    if _NEEDS_WEIGHTS.get():  # for a wide layer it takes minutes
        nn.init.orthogonal_(weights, gain)


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    make_orthogonal(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Dense(nn.Module):
    """Fully connected layers over flat values and features."""

    def __init__(self, values: int, features: int, hidden: list[int]) -> None:
        super().__init__()
        # Two first layers, summed: joining the inputs would copy the larger one, and drown the smaller.
        self.of_values = linear(values, hidden[0])
        self.of_features = nn.Linear(features, hidden[0], bias=False) if features else None
        self.layers = nn.ModuleList(linear(*widths) for widths in itertools.pairwise(hidden))
        self.norms: nn.ModuleList | None = None

    def normalise_layers(self) -> None:
        self.norms = nn.ModuleList(nn.LayerNorm(layer.out_features) for layer in (self.of_values, *self.layers))

    def forward(self, values: Tensor | SparseRows, features: Tensor) -> Tensor:
        out: Tensor = sparse.apply(self.of_values, values) if isinstance(values, SparseRows) else self.of_values(values)
        if self.of_features is not None:  # in place, which autocast leaves alone
            out = out.addmm_(features.to(out.dtype), self.of_features.weight.T.to(out.dtype))
        for index, layer in enumerate((None, *self.layers)):
            out = layer(out) if layer else out
            out = (self.norms[index](out) if self.norms else out).relu_()
        return out


class MLP(nn.Module):
    """Options: `hidden`, the layers' widths."""

    def __init__(self, inputs: Inputs, **options: Any) -> None:
        super().__init__()
        hidden = _MLPOptions.parse(options, "model").hidden
        self.dense = Dense(math.prod(inputs.shape), inputs.features, hidden)
        self.later_weights = sum(weights.numel() for weights in self.dense.layers.parameters())
        sparse.lay_out(self.dense.of_values)

    def forward(self, planes: Tensor | SparseRows, features: Tensor) -> Tensor:
        out: Tensor = self.dense(planes if isinstance(planes, SparseRows) else planes.flatten(1), features)
        return out


class ResidualCNN(nn.Module):
    """Options: `channels`, the number of residual `blocks`, and the `hidden` layers that follow them."""

    def __init__(self, inputs: Inputs, **options: Any) -> None:
        super().__init__()
        settings = _CNNOptions.parse(options, "model")
        if len(inputs.shape) != 3:
            raise InputError("model: a CNN needs planes, and this view is flat; use model=mlp or another env.view")
        (depth, height, width), channels = inputs.shape, settings.channels

        def convolution(depth: int) -> nn.Conv2d:
            return nn.Conv2d(depth, channels, kernel_size=3, padding=1)

        self.stem = convolution(depth)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(channels), nn.ReLU(inplace=True), convolution(channels))
            for _ in range(settings.blocks)
        )
        self.dense = Dense(channels * height * width, inputs.features, settings.hidden)

    def forward(self, planes: Tensor, features: Tensor) -> Tensor:
        out: Tensor = self.stem(planes.contiguous(memory_format=torch.channels_last)).relu_()
        for block in self.blocks:
            out = (out + block(out)).relu_()
        flat = out.permute(0, 2, 3, 1).flatten(1)  # in memory order, so nothing is copied
        embeddings: Tensor = self.dense(flat, features)
        return embeddings
