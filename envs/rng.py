"""A random generator whose whole state is one uint64 (SplitMix64, by Steele, Lea and Flood)."""

import numpy as np

from gridarena.envs.jit import Array, kernel, rule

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
def uniform(rng: Array, game: int) -> float:
    """The next number in [0, 1) from the generator `rng[game]`."""
    rng[game] += _STRIDE
    return _unit(_scramble(rng[game]))


@rule
def below(rng: Array, game: int, limit: int) -> int:
    """The next integer in [0, limit) from the generator `rng[game]`."""
    return int(uniform(rng, game) * limit)


@kernel
def noise(seeds: Array, turns: Array, seats: int) -> Array:
    """A number in [0, 1) for each seat, fixed by the game's seed and turn, and unrelated to its own draws."""
    out = np.empty((len(seeds), seats))
    for game in range(len(seeds)):
        key = _scramble(_scramble(~seeds[game]) + np.uint64(turns[game]))
        for seat in range(seats):
            out[game, seat] = _unit(_scramble(key + np.uint64(seat + 1) * _STRIDE))
    return out


def choose(weights: Array, draws: Array) -> Array:
    """An index along the last axis, in proportion to `weights`, for each draw in [0, 1).

    An index of weight 0 is never chosen, whatever the rounding.
    """
    rows = np.ascontiguousarray(weights, np.float64).reshape(-1, weights.shape[-1])
    return _choose(rows, np.array(draws, np.float64).ravel()).reshape(weights.shape[:-1])


@kernel
def _choose(weights: Array, draws: Array) -> Array:
    chosen = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        mark, total = draws[row] * weights[row].sum(), 0.0
        for index in range(weights.shape[1] - 1):
            total += weights[row, index]
            chosen[row] += total <= mark
    return chosen
