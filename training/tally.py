"""Means of what happened in an iteration, in a form that adds up across runners."""

import collections
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike


class Tally:
    def __init__(self) -> None:
        self.sums: dict[str, float] = collections.defaultdict(float)
        self.counts: dict[str, int] = collections.defaultdict(int)

    def add(self, name: str, samples: ArrayLike) -> None:
        if count := np.size(samples):
            self.sums[name] += float(np.sum(samples))
            self.counts[name] += count

    def means(self) -> dict[str, float]:
        return {name: total / self.counts[name] for name, total in self.sums.items()}

    @classmethod
    def of(cls, figures: Iterable[Mapping[str, float]]) -> "Tally":
        tally = cls()
        for each in figures:
            for name, value in each.items():
                tally.add(name, value)
        return tally

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        merged = cls()
        for tally in tallies:
            for name, total in tally.sums.items():
                merged.sums[name] += total
                merged.counts[name] += tally.counts[name]
        return merged
