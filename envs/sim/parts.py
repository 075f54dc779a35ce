"""Moves that have several parts, as those of `MultiDiscrete`, `Box` and `Dict` actions do. Choices come first."""

import math
from collections.abc import Sequence

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import kernel
from gridarena.envs.view import Inputs

REAL = -1


def part_table(seats: Sequence[Inputs]) -> Array | None:
    """(seats, parts): how many choices each part has, REAL, or 0 for padding. None if every move is one number."""
    if not any(inputs.choices or inputs.ranges for inputs in seats):
        return None
    rows = [inputs.choices + (REAL,) * len(inputs.ranges) or (inputs.actions,) for inputs in seats]
    return np.array([[*row, *[0] * (max(map(len, rows)) - len(row))] for row in rows])


def blank_moves(shape: tuple[int, ...], parts: Array | None) -> Array:
    return np.zeros(shape, np.int64) if parts is None else np.zeros((*shape, parts.shape[1]), np.float32)


@kernel
def choose_parts(
    g: int,
    seats: Array,
    noise: Array,
    parts: Array,
    chances: Array,
    mask: Array,
    sample: bool,
    blunders: float,
    moves: Array,
) -> None:
    """`chances` has each choice's probabilities in turn, then the real parts' means, and then their deviations."""
    for seat in range(seats.shape[1]):
        if not seats[g, seat]:
            continue
        first, reals, is_blunder = 0, 0, noise[g, seat] < blunders
        for count in parts[seat]:
            reals += count == REAL
        for part, count in enumerate(parts[seat]):
            draw = rng.derived(noise[g, seat], 2 * part)
            if count == REAL:  # the transform of Box and Muller
                angle = 2 * math.pi * rng.derived(noise[g, seat], 2 * part + 1)
                normal = math.sqrt(-2 * math.log(1 - draw)) * math.cos(angle) if sample else 0.0
                mean, deviation = chances[g, seat, first], chances[g, seat, first + reals]
                move = 2 * draw - 1 if is_blunder else mean + normal * deviation
            elif is_blunder:
                move = rng.choose(mask[g, seat, first : first + count], draw)
            else:
                own = chances[g, seat, first : first + count]
                move = rng.choose(own, draw) if sample else rng.likeliest(own)
            moves[g, seat, part], first = move, first + (1 if count == REAL else count)
