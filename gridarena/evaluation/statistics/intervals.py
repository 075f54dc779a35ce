"""95% intervals, over a tournament's seeds and over a method's training runs."""

import numpy as np
from scipy import special

from gridarena.arrays import Array

TAIL = 0.025
Interval = tuple[float, float]


def rate_interval(hits: int, trials: int) -> Interval:
    """The exact binomial interval (Clopper and Pearson), for independent trials."""
    return bounded_interval(np.array([1.0, 0.0]), np.ones(2), 0, 1, copies=np.array([hits, trials - hits]))


def seed_interval(samples: Array, seeds: Array, limits: Interval | None = None) -> Interval | None:
    """Of a mean of games, of which those on one seed are not independent.

    Without `limits`, the least and the most that was seen stand in for them, and a single seed gives None.
    """
    groups = np.unique(seeds, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if limits is None and len(sizes) < 2:
        return None
    return bounded_interval(np.bincount(groups, samples) / sizes, sizes, *(limits or (samples.min(), samples.max())))


def bounded_interval(means: Array, sizes: Array, least: float, most: float, copies: Array | int = 1) -> Interval:
    """Whole groups are drawn again by the Bayesian bootstrap, with one imagined group at the limit (Gaffke, 2005).

    That keeps the interval within the limits, and honest when few groups differ from the rest. The bootstrap's
    distribution is taken as the beta of its mean and variance, which for hits and misses is exact.
    """
    if least == most:
        return float(least), float(most)
    counts = np.append(np.broadcast_to(copies, means.shape), 1)
    weights, ends = np.append(sizes, np.average(sizes, weights=counts[:-1])), []
    for limit, tail in ((0, TAIL), (1, 1 - TAIL)):
        shares, total = np.append((means - least) / (most - least), limit), counts @ weights
        mean = counts @ (weights * shares) / total
        variance = counts @ (weights * (shares - mean) / total) ** 2 * counts.sum() / (counts.sum() + 1)
        size = mean * (1 - mean) / variance - 1 if variance > 1e-30 else 0
        ends.append(special.betaincinv(mean * size, (1 - mean) * size, tail) if size > 0 else mean)
    return float(least + ends[0] * (most - least)), float(least + ends[1] * (most - least))


def student(count: int) -> float:
    """How many standard errors an interval reaches, with that many samples."""
    return float(special.stdtrit(count - 1, 1 - TAIL))


def mean_interval(samples: Array) -> Interval | None:
    """Student's interval; None for a single sample."""
    if len(samples) < 2:
        return None
    reach = student(len(samples)) * samples.std(ddof=1) / np.sqrt(len(samples))
    return float(samples.mean() - reach), float(samples.mean() + reach)


def interquartile_mean(samples: Array) -> Array:
    """Along the last axis, as in rliable. It is `scipy.stats.trim_mean(samples, 0.25)`, whose import is slow."""
    count = samples.shape[-1]
    mean: Array = np.sort(samples)[..., count // 4 : count - count // 4].mean(axis=-1)
    return mean


def interquartile_interval(samples: Array) -> Array:
    """Student's, with the bootstrap's standard error. Its percentiles would be far too close for a few samples.

    The samples lie along the last axis, and the two ends come first.
    """
    count = samples.shape[-1]
    draws = np.random.default_rng(0).integers(count, size=(2000, count))
    reach = student(count) * interquartile_mean(samples[..., draws]).std(axis=-1) * np.sqrt(count / (count - 1))
    return np.array([interquartile_mean(samples) - reach, interquartile_mean(samples) + reach])


def improvement(ours: Array, theirs: Array) -> tuple[float, Interval]:
    """The chance that a run of ours does better than one of theirs, with ties as half (Agarwal et al., 2021).

    A bootstrap would be certain whenever all of three runs lead, so the interval is Newcombe's score interval (2006).
    """
    chance, truth = float((np.sign(ours[:, None] - theirs).mean() + 1) / 2), np.linspace(0, 1, 2001)
    others = (len(ours) + len(theirs)) / 2 - 1
    spread = 1 + others * ((1 - truth) / (2 - truth) + truth / (1 + truth))
    variance = truth * (1 - truth) * spread / (len(ours) * len(theirs))
    continuity = max(1e-3, 0.5 / (len(ours) * len(theirs)))
    likely = truth[np.abs(truth - chance) <= special.ndtri(1 - TAIL) * np.sqrt(variance) + continuity]
    return chance, (float(likely[0]), float(likely[-1]))
