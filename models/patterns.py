"""Finding the plane that takes only a few patterns in a batch, as a game's walls do."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import on_cpu, rule

LEAST_ROWS, LEAST_ROWS_A_PATTERN, SAMPLE = 512, 3, 16  # with fewer rows, the search costs more than it saves
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Patterns(NamedTuple):
    """Some `columns` of a matrix, as their distinct rows. Rows of padding may follow those that have `numbers`."""

    columns: slice
    values: Tensor  # (patterns, columns)
    numbers: Array  # (rows,): the pattern of each

    def add_product(self, table: Tensor, out: Tensor) -> None:
        """`table` has a row for each column of the whole matrix."""
        products = torch.mm(self.values, table[self.columns], out=table.new_empty(len(self.values), table.shape[1]))
        _add_rows(products.numpy(), self.numbers, out.numpy(), np.arange(len(self.numbers)))

    def transposed_times(self, dense: Tensor) -> Tensor:
        sums = dense.new_zeros(len(self.values), dense.shape[1])
        _add_rows(dense.numpy(), np.arange(len(self.numbers)), sums.numpy(), self.numbers)
        return self.values.T @ sums


def patterns_in(planes: Array, scale: float) -> Patterns | None:
    """Of the fullest plane among these bytes, (rows, planes, height, width). None if it has too many."""
    if planes.ndim != 4 or (rows := len(planes)) < LEAST_ROWS:
        return None
    flat = planes.reshape(*planes.shape[:2], -1)
    plane, area = _fullest(flat[:: rows // SAMPLE]), flat.shape[2]
    padded = np.zeros((rows, -(-area // 8) * 8), np.uint8)
    padded[:, :area] = flat[:, plane]
    firsts, numbers = _distinct(padded.view(np.uint64), rows // LEAST_ROWS_A_PATTERN)
    values = torch.from_numpy(padded[firsts, :area] * np.float32(scale))
    return Patterns(slice(plane * area, (plane + 1) * area), values, numbers) if len(firsts) else None


@on_cpu
def _fullest(planes: Array) -> int:
    return int((planes != 0).sum(axis=0).sum(axis=1).argmax())


@on_cpu
def _add_rows(source: Array, sources: Array, target: Array, targets: Array) -> None:
    for index in range(len(sources)):
        given, taken = np.uint64(sources[index]), np.uint64(targets[index])
        for unit in range(source.shape[1]):
            target[taken, unit] += source[given, unit]


@on_cpu
def _distinct(words: Array, most: int) -> tuple[Array, Array]:
    """Where each distinct row first stands, and each row's number among those. With more than `most`, none stands."""
    slots, firsts, numbers = np.full(4 * most, -1, np.int32), np.empty(most, np.int32), np.empty(len(words), np.int64)
    count = 0
    for row in range(len(words)):
        key = np.uint64(0)
        for index in range(words.shape[1]):
            key = ((key >> np.uint64(32)) + key + words[row, index]) * _MIXER
        slot = np.int64(key >> np.uint64(32)) * len(slots) >> 32
        while slots[slot] >= 0 and not _are_equal(words, row, firsts[slots[slot]]):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            if count == most:
                return firsts[:0], numbers
            slots[slot], firsts[count], count = count, row, count + 1
        numbers[row] = slots[slot]
    return firsts[:count], numbers


@rule
def _are_equal(words: Array, row: int, other: int) -> bool:
    difference = np.uint64(0)
    for index in range(words.shape[1]):
        difference |= words[row, index] ^ words[other, index]
    return not difference
