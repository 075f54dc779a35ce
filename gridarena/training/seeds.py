"""The uses of a run's seed. Each gets a stream of its own, and none is the one that `evaluate` uses."""

import enum

import numpy as np


class Stream(enum.IntEnum):
    WEIGHTS, GAMES, MINIBATCHES, INTERIM_EVALUATION, FINAL_EVALUATION, VIDEOS, SEARCH, HOOKS, POPULATION = range(1, 10)
    ANCHORS, MILESTONES = range(10, 12)

    def of(self, seed: int, *more: int) -> list[int]:
        """A seed for NumPy."""
        return [seed, self.value, *more]

    def for_torch(self, seed: int, *more: int) -> int:
        return int(np.random.default_rng(self.of(seed, *more)).integers(2**63))
