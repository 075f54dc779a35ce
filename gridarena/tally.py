"""Means of what happened in an iteration, in a form that adds up across Learners and runners."""

import collections
from collections.abc import Iterable


class Tally:
    def __init__(self) -> None:
        self.sums: dict[str, float] = collections.defaultdict(float)
        self.counts: dict[str, int] = collections.defaultdict(int)

    def add_sum(self, name: str, total: float, count: float) -> None:
        if count:
            self.sums[name] += float(total)
            self.counts[name] += int(count)

    def pop(self, name: str) -> float:
        """Its sum, which is then no longer among the figures."""
        self.counts.pop(name, 0)
        return self.sums.pop(name, 0.0)

    def means(self) -> dict[str, float]:
        return {name: total / self.counts[name] for name, total in self.sums.items()}

    @classmethod
    def merge(cls, tallies: Iterable["Tally"]) -> "Tally":
        merged = cls()
        for tally in tallies:
            for name, total in tally.sums.items():
                merged.add_sum(name, total, tally.counts[name])
        return merged
