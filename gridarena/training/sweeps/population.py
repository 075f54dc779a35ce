"""Population-based training (Jaderberg et al., 2017), in generations.

Tune's scheduler for it keeps the population in a pickle that lags behind, and draws from the global generators. This
one follows from the sweep's record and seed alone, so a sweep that is killed ends as an unbroken one.
"""

import math
from collections.abc import Sequence

import numpy as np

from gridarena.training.sweeps.record import Trial
from gridarena.training.sweeps.space import Axis, Pbt, Values

FACTORS = 0.8, 1.25


def successions(
    ranked: Sequence[Trial], space: dict[str, Axis], settings: Pbt, seed: Sequence[int]
) -> list[tuple[Trial, Trial, Values]]:
    """Each of the worst trials, with one of the best to take over from, and its new values."""
    generator, count = np.random.default_rng(seed), min(math.ceil(settings.quantile * len(ranked)), len(ranked) // 2)
    chosen = []
    for child in ranked[len(ranked) - count :]:
        parent = ranked[int(generator.integers(count))]
        values = {
            key: _explored(axis, parent.values[key], generator.random() < settings.resample, generator)
            for key, axis in space.items()
        }
        chosen.append((child, parent, values))
    return chosen


def _explored(axis: Axis, value: object, is_drawn_anew: bool, generator: np.random.Generator) -> object:
    """A neighbour of the value, within its range."""
    if axis.choice is not None:
        index = axis.choice.index(value) + generator.choice((-1, 1))
        count = len(axis.choice)
        return axis.choice[generator.integers(count) if is_drawn_anew else np.clip(index, 0, count - 1)]
    if axis.integer is not None:
        number = np.add(value, generator.choice((-1, 1)))  # type: ignore[call-overload]
        return int(
            generator.integers(*axis.integer, endpoint=True) if is_drawn_anew else np.clip(number, *axis.integer)
        )
    low, high = axis.uniform or axis.log_uniform or (0, 0)
    if is_drawn_anew:
        return generator.uniform(low, high) if axis.uniform else math.exp(generator.uniform(*np.log([low, high])))
    return float(np.clip(generator.choice(FACTORS) * value, low, high))
