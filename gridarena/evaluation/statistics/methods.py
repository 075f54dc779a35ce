"""Figures of a method, across the runs that differ only in their training seed."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.runs import method_of, read_config
from gridarena.evaluation.statistics.figures import headline, limits_of, summarize
from gridarena.evaluation.statistics.intervals import improvement, interquartile_interval, interquartile_mean
from gridarena.evaluation.tournament.matches import Records
from gridarena.models.places import is_checkpoint, policy_folder

LEAST_SEEDS = 3
SEEDS_NOTE = (
    "These intervals hold if a method's runs scatter evenly around their middle. A few seeds cannot show whether they "
    "do. Where some runs fail outright, the intervals are too narrow."
)
Row = dict[str, Any]


def folder_of(player: Player) -> Path | None:
    """The policy folder that a player's name stands for."""
    is_stored = type(player) is Trained and Path(player.name).expanduser().exists()
    return policy_folder(player.name) if is_stored else None


def seed_sets(players: Sequence[Player]) -> list[list[int]]:
    sets: dict[str, dict[str, int]] = collections.defaultdict(dict)
    for index, player in enumerate(players):
        if (folder := folder_of(player)) and not is_checkpoint(player.name):
            with contextlib.suppress(InputError):
                config = read_config(folder.parent)
                sets[f"{folder.name} {method_of(config)}"].setdefault(repr(config.get("seed")), index)
    return [list(by_seed.values()) for by_seed in sets.values() if len(by_seed) >= LEAST_SEEDS]


def across_seeds(
    source: Source, players: Sequence[Player], opponent: str | None, games_of: Callable[[int], Records]
) -> tuple[list[Row], list[Row]]:
    """A row for each method, and one for each pair of them.

    `games_of` gives a run's games against the opponent alone, or in a single-player game its own, with it as player 0.
    """
    methods, leading, against = list[Row](), list[Array](), {"against": opponent} if opponent else {}
    for members in seed_sets(players):
        games, names = [games_of(member) for member in members], [players[member].name for member in members]
        each = [summarize(source, records, 0) for records in games]
        if all(figures["games"] for figures in each):
            row = {"name": f"{names[0]} and {len(names) - 1} more", "seeds": len(names), "players": names, **against}
            methods.append(row | _middle(source, each, summarize(source, Records.join(games), 0)))
            leading.append(np.array([figures[headline(row | figures)] for figures in each]))
    pairs = []
    for (ours, our_runs), (theirs, their_runs) in itertools.combinations(zip(methods, leading, strict=True), 2):
        chance, interval = improvement(our_runs, their_runs)
        named = {"name": ours["name"], "over": theirs["name"], **against, "figure": headline(ours)}
        pairs.append(named | {"improvement_rate": chance, "improvement_rate_ci": interval})
    return methods, pairs


def _middle(source: Source, each: list[Row], pooled: Row) -> Row:
    """The runs share their games' seeds, so the luck of those is no part of their scatter, and is added to it."""
    row: Row = {}
    for key in (key for key in pooled if key.endswith(("_rate", "_mean")) and all(key in one for one in each)):
        samples = np.array([figures[key] for figures in each])
        row[key] = middle = float(interquartile_mean(samples))
        luck = np.subtract(pooled[f"{key}_ci"] or pooled[key], pooled[key])
        ends = middle + np.array([-1, 1]) * np.hypot(interquartile_interval(samples) - middle, luck)
        is_a_count = key == "turns_mean" or (key == "score_mean" and samples.min() >= 0)
        row[f"{key}_ci"] = np.clip(ends, *(limits_of(source, key) or (0 if is_a_count else None, np.inf))).tolist()
    return row
