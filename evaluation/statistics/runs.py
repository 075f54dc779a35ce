"""What the run folders behind some players add to a result: learning curves, and figures across training seeds."""

import collections
import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.statistics.intervals import interquartile_interval, interquartile_mean, summarize
from gridarena.evaluation.tournament.matches import Records
from gridarena.models.places import CONFIG_FILE, METRICS_FILE, is_checkpoint, policy_folder

LEAST_SEEDS = 3
MOST_POINTS = 200
CURVES = ("eval/strength", "game/return", "game/score", "game/turns", "game/violation_rate", "train/entropy")
_NOT_OF_THE_METHOD = ("seed", "run_dir", "mirror", "wandb", "checkpoint", "provenance", "defaults")


def learning_curves(players: Sequence[Player]) -> dict[str, dict[str, list[list[float]]]]:
    """For each metric and run, points of (agent steps, value). Neighbours are averaged to keep them few."""
    curves: dict[str, dict[str, list[list[float]]]] = {name: {} for name in CURVES}
    for run in dict.fromkeys(folder.parent for folder in map(_folder, players) if folder):
        lines: list[dict[str, float]] = []
        with contextlib.suppress(OSError, ValueError), (run / METRICS_FILE).open() as file:
            lines.extend(map(json.loads, file))  # up to a torn line, if the run is under way
        for name in CURVES:
            if points := [(line["agent_steps"], line[name]) for line in lines if name in line]:
                parts = np.array_split(np.array(points), min(len(points), MOST_POINTS))
                curves[name][str(run)] = [part.mean(axis=0).tolist() for part in parts]
    return {name: runs for name, runs in curves.items() if runs}


def across_seeds(source: Source, players: Sequence[Player], records: Records) -> list[dict[str, Any]]:
    """A row for each set of runs that differ only in their seed: the interquartile mean of each figure.

    Games among them alone are left out, since those would pull every set toward even.
    """
    rows = []
    for members in _seed_sets(players):
        theirs = records
        if source.team_count > 1:
            theirs = records.part(np.flatnonzero(~np.isin(records.lineups, members).all(axis=1)))
        each = [summarize(source, theirs, member) for member in members]
        if not all(figures["games"] for figures in each):
            continue
        names = [players[member].name for member in members]
        row: dict[str, Any] = {"name": f"{names[0]} and {len(names) - 1} more", "seeds": len(names), "players": names}
        for key in (key for key in each[0] if key.endswith(("_rate", "_mean")) and all(key in one for one in each)):
            samples = np.array([figures[key] for figures in each])
            row[key] = float(interquartile_mean(samples))
            limits = (0, 1) if key.endswith("_rate") else (None, None)
            row[f"{key}_ci"] = np.clip(interquartile_interval(samples), *limits).tolist()
        rows.append(row)
    return rows


def _seed_sets(players: Sequence[Player]) -> list[list[int]]:
    sets: dict[str, dict[int, int]] = collections.defaultdict(dict)
    for index, player in enumerate(players):
        if (folder := _folder(player)) and not is_checkpoint(player.name):
            with contextlib.suppress(OSError, yaml.YAMLError, AttributeError, KeyError):
                config = yaml.safe_load((folder.parent / CONFIG_FILE).read_bytes())
                method = {key: value for key, value in config.items() if key not in _NOT_OF_THE_METHOD}
                sets[f"{folder.name} {method}"].setdefault(config["seed"], index)
    return [list(by_seed.values()) for by_seed in sets.values() if len(by_seed) >= LEAST_SEEDS]


def _folder(player: Player) -> Path | None:
    is_stored = isinstance(player, Trained) and Path(player.name).expanduser().exists()
    return policy_folder(player.name) if is_stored else None
