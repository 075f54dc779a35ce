"""A random generator whose whole state is one uint64 (SplitMix64, by Steele, Lea and Flood)."""

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel, rule

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@rule
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def _unit(bits: np.uint64) -> float:
    return float(bits >> np.uint64(11)) * 2.0**-53


@rule
def next_bits(rng: Array, game: int) -> np.uint64:
    """The next 64 bits from the generator `rng[game]`."""
    rng[game] += _STRIDE
    return _scramble(rng[game])


@rule
def uniform(rng: Array, game: int) -> float:
    """The next number in [0, 1)."""
    return _unit(next_bits(rng, game))


@rule
def below(rng: Array, game: int, limit: int) -> int:
    """The next integer in [0, limit)."""
    return int(uniform(rng, game) * limit)


@kernel
def write_noise(g: int, seeds: Array, turns: Array, noise: Array) -> None:
    """A number in [0, 1) for each seat, fixed by the game's seed and turn, and unrelated to its own draws."""
    key = _scramble(_scramble(~seeds[g]) + np.uint64(turns[g]))
    for seat in range(noise.shape[1]):
        noise[g, seat] = _unit(_scramble(key + np.uint64(seat + 1) * _STRIDE))


@rule
def derived(draw: float, index: int) -> float:
    """One of many further numbers in [0, 1) that follow from one."""
    return _unit(_scramble(np.uint64(draw * 2.0**53) + np.uint64(index + 1) * _STRIDE))


@rule
def likeliest(weights: Array) -> int:
    best = 0
    for index in range(len(weights)):
        if weights[index] > weights[best]:
            best = index
    return best


@rule
def choose(weights: Array, draw: float) -> int:
    """An index in proportion to `weights`, for a draw in [0, 1). One of weight 0 is never chosen."""
    whole = so_far = 0.0
    for index in range(len(weights)):
        whole += weights[index]
    chosen = 0
    for index in range(len(weights) - 1):
        so_far += weights[index]
        chosen += so_far <= draw * whole
    return chosen


@kernel
def choose_where(g: int, which: Array, weights: Array, noise: Array, chosen: Array) -> None:
    """`choose` for some seats. `weights` is (games, seats, choices), and the others are (games, seats)."""
    for seat in range(which.shape[1]):
        if which[g, seat]:
            chosen[g, seat] = choose(weights[g, seat], noise[g, seat])
