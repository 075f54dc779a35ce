"""From records of games to a player's figures. A game is one sample, however many seats the player had."""

from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.source import Source
from gridarena.evaluation.statistics.intervals import Interval, seed_interval
from gridarena.evaluation.tournament.matches import Records

FEW_GAMES = 100
FEW_GAMES_NOTE = (
    f"With under {FEW_GAMES}, the interval of a score, a return or a rating may be too narrow: it cannot allow "
    "for a rare outcome that no game has shown."
)


def limits_of(source: Source, figure: str) -> Interval | None:
    """What a figure can be, where that is known."""
    return (0, 1) if figure.endswith("_rate") else (1, source.team_count) if figure == "rank_mean" else None


def summarize(source: Source, records: Records, player: int) -> dict[str, Any]:
    """Each figure that the game has, with its interval under the figure's name plus `_ci`."""
    games = records.part((records.lineups == player).any(axis=1) & records.finished)
    own = games.lineups == player
    figures: dict[str, Any] = {"games": len(own)}

    def add(name: str, samples: Array, seeds: Array = games.seeds) -> None:
        if len(samples):
            figures[name] = float(samples.mean())
            figures[f"{name}_ci"] = seed_interval(samples.astype(float), seeds, limits_of(source, name))

    def add_by_seat(name: str, by_seat: Array, seats: Array = own) -> None:
        counted = seats.any(axis=1)
        add(name, (by_seat * seats).sum(axis=1)[counted] / seats.sum(axis=1)[counted], games.seeds[counted])

    if source.has_winner:
        add("win_rate", (games.won & own).any(axis=1))
    if source.has_winner and source.team_count > 1:
        add("draw_rate", ((games.place == 0) & ~games.won & own).any(axis=1))
    if source.has_winner and source.team_count > 2:
        add_by_seat("rank_mean", games.place + 1)
    if source.has_score:
        add_by_seat("score_mean", games.score)
    add_by_seat("return_mean", games.returns)
    for name, seats in source.groups.items():
        add_by_seat(f"{name}/return_mean", games.returns, own & np.isin(range(own.shape[1]), seats))
    if source.has_costs:
        add_by_seat("cost_mean", games.costs)
        add("violation_rate", ((games.costs > 0) & own).any(axis=1))
    add("truncation_rate", games.truncated)
    add("turns_mean", games.turns)
    return figures


def headline(figures: dict[str, Any]) -> str:
    """The figure by which players are compared."""
    return "win_rate" if "win_rate" in figures else "return_mean"


def causes_of_death(source: Source, records: Records, player: int) -> dict[str, int]:
    """How many of the player's seats died of each cause that anyone died of."""
    fates, lineups = records.fates[records.finished], records.lineups[records.finished]
    counts = np.bincount(fates[lineups == player], minlength=len(source.fate_names))
    return {source.fate_names[fate]: int(counts[fate]) for fate in np.unique(fates) if fate}


def has_lost(source: Source, games: Any, own: Array) -> Array:
    """For each game, given which seats are a player's own. `games` has `place`, `won`, `costs` and `fates` by seat.

    A draw is no loss. Alone, a player loses if it does not win; and where nobody wins, if it dies or has a cost.
    """
    is_fine = games.won if source.team_count == 1 else games.place == 0
    is_fine = is_fine if source.has_winner else (games.costs == 0) & (games.fates == 0)
    return np.asarray(own.any(axis=-1) & ~(is_fine & own).any(axis=-1))
