"""The board's geometry. (0, 0) is the bottom left cell.

A set of cells is a bitboard: uint64 words that each hold as many whole rows as fit. A cell is the number of its bit.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import rule
from gridarena.envs.snakes import board

Point = tuple[int, int]

MOST_SIDE = 32
OFF = -1  # in the place of a cell, beyond the edge
DX, DY = board.DX, -board.DY
ZERO, ONE = np.uint64(0), np.uint64(1)
X, Y = 4, 5  # the columns of `Grid.cells` that follow the four neighbours


class Grid(NamedTuple):
    width: int
    height: int
    wraps: bool
    rows_in_a_word: int
    left_edge: np.uint64  # of any word
    inside: Array  # the bitboard of all cells
    cells: Array  # (bits, 6): each one's neighbours, by direction, and its X and Y

    @classmethod
    def of(cls, width: int, height: int, wraps: bool) -> Self:
        rows = 64 // width
        words, edge = -(-height // rows), np.uint64(sum(1 << row * width for row in range(rows)))
        grid = cls(width, height, wraps, rows, edge, np.zeros(words, np.uint64), np.zeros((64 * words, 6), np.int16))
        grid.inside[:] = grid.bitboard(grid.points())
        for point in grid.points():
            near = (grid.step(point, direction) for direction in range(4))
            grid.cells[grid.cell(point)] = [*(grid.cell(each) if grid.holds(each) else OFF for each in near), *point]
        return grid

    def points(self) -> list[Point]:
        return [(x, y) for y in range(self.height) for x in range(self.width)]

    def holds(self, point: Point) -> bool:
        return 0 <= point[0] < self.width and 0 <= point[1] < self.height

    def cell(self, point: Point) -> int:
        word, row = divmod(point[1], self.rows_in_a_word)
        return 64 * word + row * self.width + point[0]

    def step(self, point: Point, direction: int) -> Point:
        x, y = point[0] + DX.item(direction), point[1] + DY.item(direction)
        return (x % self.width, y % self.height) if self.wraps else (x, y)

    def direction(self, start: Point, end: Point) -> int | None:
        return next((direction for direction in range(4) if self.step(start, direction) == end), None)

    def bitboard(self, points: Iterable[Point]) -> Array:
        bits = np.zeros(len(self.cells), np.bool_)
        bits[[self.cell(point) for point in points]] = True
        return np.packbits(bits, bitorder="little").view(np.uint64)

    def points_in(self, bitboard: Array) -> list[Point]:
        return self.points_at(np.flatnonzero(np.unpackbits(bitboard.view(np.uint8), bitorder="little")))

    def points_at(self, cells: Array) -> list[Point]:
        return [(x, y) for x, y in self.cells[cells, X:].tolist()]


@rule
def has(bits: Array, cell: int) -> bool:
    return bool(bits[np.uint64(cell) >> np.uint64(6)] & _bit(cell))


@rule
def add(bits: Array, cell: int) -> None:
    bits[np.uint64(cell) >> np.uint64(6)] |= _bit(cell)


@rule
def remove(bits: Array, cell: int) -> None:
    bits[np.uint64(cell) >> np.uint64(6)] &= ~_bit(cell)


@rule
def _bit(cell: int) -> np.uint64:
    return ONE << (np.uint64(cell) & np.uint64(63))


@rule
def ones(word: np.uint64) -> int:
    """How many bits are set. The compiler knows this pattern, and makes one instruction of it."""
    word -= (word >> ONE) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@rule
def size_of(bits: Array) -> int:
    count = 0
    for word in range(len(bits)):
        count += ones(bits[word])
    return count


@rule
def nth(bits: Array, index: int) -> int:
    """A set's cells, by their rank."""
    word = 0
    while index >= ones(bits[word]):
        index, word = index - ones(bits[word]), word + 1
    rest = bits[word]
    for _ in range(index):
        rest &= rest - ONE
    return 64 * word + ones(~rest & (rest - ONE))


@rule
def way(grid: Grid, start: int, end: int) -> tuple[int, int]:
    """The shortest offset from one cell to another."""
    first, second = grid.cells[np.uint64(start)], grid.cells[np.uint64(end)]
    dx, dy = np.int64(second[X] - first[X]), np.int64(second[Y] - first[Y])
    if grid.wraps:
        dx += grid.width * (int(2 * dx < -grid.width) - int(2 * dx > grid.width))
        dy += grid.height * (int(2 * dy < -grid.height) - int(2 * dy > grid.height))
    return int(dx), int(dy)


@rule
def distance(grid: Grid, start: int, end: int) -> int:
    dx, dy = way(grid, start, end)
    return abs(dx) + abs(dy)


@rule
def widened(grid: Grid, bits: Array, word: int) -> np.uint64:
    """One word of a set with all of its neighbours. Bits that are no cell may be set too."""
    width, last, here = np.uint64(grid.width), len(bits) - 1, bits[np.uint64(word)]
    row, top = (ONE << width) - ONE, np.uint64((grid.rows_in_a_word - 1) * grid.width)
    left, right = here & grid.left_edge, here & (grid.left_edge << (width - ONE))
    near = here | (here ^ right) << ONE | (here ^ left) >> ONE | here << width | here >> width
    if word > 0:
        near |= bits[np.uint64(word - 1)] >> top
    if word < last:
        near |= (bits[np.uint64(word + 1)] & row) << top
    if grid.wraps:
        top = np.uint64((grid.height - 1 - last * grid.rows_in_a_word) * grid.width)
        near |= right >> (width - ONE) | left << (width - ONE)
        near |= (bits[last] >> top if word == 0 else ZERO) | ((bits[0] & row) << top if word == last else ZERO)
    return np.uint64(near)
