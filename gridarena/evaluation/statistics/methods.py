"""Figures of a method, across the runs that differ only in their training seed."""

import contextlib
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.runs import method_of, names_of, read_config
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


def methods_of(players: Sequence[Player]) -> dict[str, dict[str, int]]:
    """By a method's name, and then by its seed, which of the players are its runs."""
    methods: dict[str, tuple[Row, dict[str, int]]] = {}
    for index, player in enumerate(players):
        if (folder := folder_of(player)) and not is_checkpoint(player.name):
            with contextlib.suppress(InputError):
                config = read_config(folder.parent)
                method = method_of(config) | {"folder": folder.name}
                _, runs = methods.setdefault(repr(sorted(method.items())), (method, {}))
                runs.setdefault(repr(config.get("seed")), index)
    names = names_of([method for method, _ in methods.values()])
    return {
        name or _pattern([players[index].name for index in runs.values()]): runs
        for name, (_, runs) in zip(names, methods.values(), strict=True)
    }


def _pattern(names: list[str]) -> str:
    """For a lone method, which differs from no other."""
    return os.path.commonprefix(names) + "*" * (len(names) > 1)  # noqa: RUF071 (as in runs/seed_*)


def seed_sets(players: Sequence[Player]) -> dict[str, list[int]]:
    return {name: list(runs.values()) for name, runs in methods_of(players).items() if len(runs) >= LEAST_SEEDS}


def across_seeds(
    source: Source, players: Sequence[Player], opponent: str | None, games_of: Callable[[int], Records]
) -> tuple[list[Row], list[Row]]:
    """A row for each method, and one for each pair of them, with the better one first.

    `games_of` gives a run's games against the opponent alone, or in a single-player game its own, with it as player 0.
    """
    methods, leading, against = list[Row](), list[Array](), {"against": opponent} if opponent else {}
    for name, members in seed_sets(players).items():
        games, names = [games_of(member) for member in members], [players[member].name for member in members]
        each = [summarize(source, records, 0) for records in games]
        if all(figures["games"] for figures in each):
            row = {"name": name, "seeds": len(names), "players": names, **against}
            methods.append(row | _middle(source, each, summarize(source, Records.join(games), 0)))
            leading.append(np.array([figures[headline(row | figures)] for figures in each]))
    pairs = []
    for (ours, our_runs), (theirs, their_runs) in itertools.combinations(zip(methods, leading, strict=True), 2):
        if improvement(our_runs, their_runs)[0] < 0.5:
            ours, our_runs, theirs, their_runs = theirs, their_runs, ours, our_runs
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
