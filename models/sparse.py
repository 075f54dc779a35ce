"""A linear layer over bytes that are mostly zero, as a game's planes are. Its cost follows the others alone.

Most of those are often in one plane that takes only a few patterns, as walls do. Each pattern is multiplied once.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor, nn

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import on_cpu
from gridarena.models.patterns import Patterns, patterns_in

MOST_DENSITY = {torch.float32: 0.3, torch.bfloat16: 0.15}  # above it, a dense product of that type is quicker
_WORD = 64


class SparseRows(NamedTuple):
    """A matrix in compressed sparse rows, but for the columns that are in `patterns`."""

    starts: Array  # where each row begins in the next two, and where the last ends
    columns: Array
    values: Array
    patterns: Patterns | None

    def padded(self, rows: int) -> "SparseRows":
        """With that many empty rows at the end."""
        return self._replace(starts=np.pad(self.starts, (0, rows), mode="edge"))


def compressed(planes: Tensor, scale: float, rival: torch.dtype = torch.float32) -> SparseRows | None:
    """Each row flattened and scaled. None where that would not pay, or where the values are not at hand."""
    if planes.dtype != torch.uint8 or not planes.is_cpu or torch.compiler.is_exporting() or not len(planes):
        return None
    given = np.ascontiguousarray(planes.numpy())
    if (count := int(np.count_nonzero(given))) > MOST_DENSITY[rival] * given.size:
        return None
    bits, patterns = np.zeros(-(-given.size // _WORD), np.uint64), patterns_in(given, scale)
    bits.view(np.uint8)[: -(-given.size // 8)] = np.packbits(given, bitorder="little")
    skipped = (patterns.columns.start, patterns.columns.stop) if patterns else (0, 0)
    return SparseRows(*_compress(given.ravel(), bits, count, len(given), scale, *skipped), patterns)


def lay_out(layer: nn.Linear) -> None:
    """Keep each input's weights together in memory, so that `apply` need not transpose them."""
    layer.weight = nn.Parameter(layer.weight.detach().T.contiguous().T)


def apply(layer: nn.Linear, rows: SparseRows) -> Tensor:
    product = _Product.apply if torch.is_grad_enabled() else _Product.of
    out: Tensor = product(layer.weight, layer.bias, rows)
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def of(weight: Tensor, bias: Tensor, rows: SparseRows) -> Tensor:
        (starts, columns, values), table = map(torch.from_numpy, rows[:3]), weight.detach().T.contiguous()
        out = nn.functional.embedding_bag(
            columns, table, starts, mode="sum", per_sample_weights=values, include_last_offset=True
        )
        if rows.patterns:
            rows.patterns.add_product(table, out)
        return out.add_(bias)

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, rows: SparseRows) -> Tensor:
        ctx.rows, ctx.width = rows, weight.shape[1]
        return _Product.of(weight, bias, rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        starts, columns, values, patterns = ctx.rows
        gradient = gradients[0].contiguous()
        of_table = torch.from_numpy(_transposed_times(starts, columns, values, gradient.numpy(), ctx.width))
        if patterns:
            of_table[patterns.columns] = patterns.transposed_times(gradient)
        return of_table.T, gradient.sum(dim=0), None


@on_cpu
def _compress(
    flat: Array, bits: Array, count: int, rows: int, scale: float, start: int, stop: int
) -> tuple[Array, Array, Array]:
    """Without the columns from `start` to `stop`.

    `bits` marks the `count` values that are not zero, so that the others are skipped 64 at a time.
    """
    starts, columns, values = np.empty(rows + 1, np.int32), np.empty(count, np.int32), np.empty(count, np.float32)
    width, done = len(flat) // rows, np.uint64(0)
    for row in range(rows):
        starts[row], origin = done, row * width
        for first, end in ((origin, origin + start), (origin + stop, origin + width)):
            for index in range(first // _WORD, (end - 1) // _WORD + 1):
                base = index * _WORD
                word = bits[index] & ~np.uint64(0) << np.uint64(max(0, first - base))
                word &= ~np.uint64(0) >> np.uint64(max(0, base + _WORD - end))
                while word:
                    place = np.uint64(base) + trailing_zeros(word)  # type: ignore[call-arg]
                    columns[done], values[done] = place - np.uint64(origin), flat[place] * scale
                    word, done = word & (word - np.uint64(1)), done + np.uint64(1)
    starts[rows] = done
    return starts, columns[:done], values[:done]


@on_cpu
def _transposed_times(starts: Array, columns: Array, values: Array, dense: Array, width: int) -> Array:
    """It goes through `dense` once and in order, while the far smaller result stays in the cache."""
    out = np.zeros((width, dense.shape[1]), np.float32)
    for row in range(len(starts) - 1):
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            column, value = np.uint32(columns[entry]), values[entry]
            for unit in range(dense.shape[1]):
                out[column, unit] += value * dense[row, unit]
    return out
