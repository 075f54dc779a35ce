"""From records of games to figures with 95% intervals. A game is one sample, however many seats a player had."""

from typing import Any

import numpy as np
from scipy import special

from gridarena.arrays import Array
from gridarena.envs.source import Source
from gridarena.evaluation.tournament.matches import Records

TAIL = 0.025


def rate_interval(hits: int, trials: int) -> tuple[float, float]:
    """The exact binomial interval (Clopper and Pearson)."""
    low = special.betaincinv(hits, trials - hits + 1, TAIL) if hits else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 1 - TAIL) if hits < trials else 1.0
    return float(low), float(high)


def mean_interval(samples: Array) -> tuple[float, float] | None:
    """Student's interval; None for a single sample."""
    if len(samples) < 2:
        return None
    reach = special.stdtrit(len(samples) - 1, 1 - TAIL) * samples.std(ddof=1) / np.sqrt(len(samples))
    return float(samples.mean() - reach), float(samples.mean() + reach)


def summarize(source: Source, records: Records, player: int) -> dict[str, Any]:
    """Each figure that the game has, with its interval under the figure's name plus `_ci`."""
    games = records.part((records.lineups == player).any(axis=1) & records.finished)
    own = games.lineups == player
    figures: dict[str, Any] = {"games": len(own)}
    if not len(own):
        return figures

    def rate(name: str, hits: Array) -> None:
        figures[name], figures[f"{name}_ci"] = float(hits.mean()), rate_interval(int(hits.sum()), len(hits))

    def mean(name: str, by_seat: Array, seats: Array = own) -> None:
        if (counted := seats.any(axis=1)).any():
            samples = (by_seat * seats).sum(axis=1)[counted] / seats.sum(axis=1)[counted]
            figures[name], figures[f"{name}_ci"] = float(samples.mean()), mean_interval(samples)

    if source.has_winner:
        rate("win_rate", (games.won & own).any(axis=1))
    if source.has_winner and source.team_count > 1:
        rate("draw_rate", ((games.place == 0) & ~games.won & own).any(axis=1))
    if source.has_winner and source.team_count > 2:
        mean("rank_mean", games.place + 1)
    if source.has_score:
        mean("score_mean", games.score)
    mean("return_mean", games.returns)
    for name, seats in source.groups.items():
        mean(f"{name}/return_mean", games.returns, own & np.isin(range(own.shape[1]), seats))
    if source.has_costs:
        rate("violation_rate", ((games.costs > 0) & own).any(axis=1))
    rate("truncation_rate", games.truncated)
    mean("turns_mean", games.turns[:, None])
    return figures


def causes_of_death(source: Source, records: Records, player: int) -> dict[str, int]:
    """How many of the player's seats died of each cause that anyone died of."""
    fates, lineups = records.fates[records.finished], records.lineups[records.finished]
    counts = np.bincount(fates[lineups == player], minlength=len(source.fate_names))
    return {source.fate_names[fate]: int(counts[fate]) for fate in np.unique(fates) if fate}


def interquartile_mean(samples: Array) -> Array:
    """Along the last axis. A sample that straddles a quartile counts in part, so any number of them will do."""
    edges = np.clip(np.linspace(0, 1, samples.shape[-1] + 1), 0.25, 0.75)
    mean: Array = np.sort(samples) @ (2 * np.diff(edges))
    return mean


def interquartile_interval(samples: Array) -> Array:
    """Student's, with the bootstrap's standard error. Its percentiles would be far too close for a few samples."""
    count = len(samples)
    draws = np.random.default_rng(0).integers(count, size=(2000, count))
    error = interquartile_mean(samples[draws]).std() * np.sqrt(count / (count - 1))
    interval: Array = interquartile_mean(samples) + np.array([-1, 1]) * special.stdtrit(count - 1, 1 - TAIL) * error
    return interval


def percentile_interval(replicates: Array) -> Array:
    """From a bootstrap's replicates, along the first axis; the two ends come last."""
    return np.moveaxis(np.quantile(replicates, [TAIL, 1 - TAIL], axis=0), 0, -1)
