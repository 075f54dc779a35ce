"""A trained evaluation, laid out for vector instructions. It gives the logit of a seat's chance to win."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.engine.features import MARKS, NUMBERS, ROWS, Features
from gridarena.envs.official.engine.vectors import load, relu, store, total
from gridarena.envs.sim.kernels import rule, unsigned
from gridarena.envs.sim.search_actor import Layer

FIRST, SECOND = 64, 32  # the most units of each layer
_CACHE_LINE = 64


class Network(NamedTuple):
    """Each layer has a row for each input, and then its bias. The first takes the numbers, and then the marks."""

    is_there: bool  # or else the search judges by hand
    first: Array
    second: Array
    last: Array

    @classmethod
    def of(cls, layers: Sequence[Layer] | None) -> Self:
        """Narrower layers are filled with zeros."""
        first, second, last = map(_zeros, [(NUMBERS + ROWS + 1, FIRST), (FIRST + 1, SECOND), (SECOND + 1, 1)])
        for ours, (weights, bias) in zip((first, second, last), layers or (), strict=False):
            ours[: weights.shape[1], : len(bias)], ours[-1, : len(bias)] = weights.T, bias
        return cls(layers is not None, first, second, last.ravel())


def _zeros(shape: tuple[int, int]) -> Array:
    """They begin with a cache line, since a vector that lies across two takes twice as long to load."""
    size = 4 * shape[0] * shape[1]
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(np.float32).reshape(shape)


@rule
def forward(network: Network, features: Features, numbers: int, scratch: Array) -> float:
    """Of the first so many `numbers`. `scratch` has room for the first layer."""
    sums = load(network.first[NUMBERS + ROWS], FIRST)
    for index in range(MARKS):
        sums += load(network.first[unsigned(NUMBERS) + features.marks[index]], FIRST)
    for index in range(unsigned(numbers)):
        sums += load(network.first[index], FIRST) * features.numbers[index]
    store(scratch, relu(sums))
    # Two sums, so that neither waits for its last addition
    even = load(network.second[FIRST], SECOND)
    odd = even * 0
    for index in range(0, FIRST, 2):
        even += load(network.second[index], SECOND) * scratch[index]
        odd += load(network.second[index + 1], SECOND) * scratch[index + 1]
    return float(total(relu(even + odd) * load(network.last, SECOND)) + network.last[SECOND])
