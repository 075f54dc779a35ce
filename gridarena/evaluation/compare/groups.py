"""Runs in groups, and each group's curves."""

import dataclasses
import difflib
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from natsort import natsorted

from gridarena.arrays import Array
from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.runs import differing_keys, method_of, read_config, read_metrics, setting
from gridarena.evaluation.statistics.intervals import interquartile_interval, interquartile_mean
from gridarena.evaluation.statistics.methods import LEAST_SEEDS
from gridarena.models.places import EVALUATION_FILE

AXES = {"steps": "agent_steps", "seconds": "seconds"}
MARK = "eval/at_steps"


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    config: dict[str, Any]
    lines: list[dict[str, float]]

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, read_config(path), read_metrics(path))

    @property
    def game(self) -> str:
        return str(self.config.get("env.name") or self.config.get("env.id") or self.config.get("env._target_"))

    def points(self, metric: str, axis: str) -> Array:
        """(2, points). With `evaluation.every_steps`, an evaluation lies at the mark that it was made for."""
        lines, key = [line for line in self.lines if metric in line], AXES[axis]
        if axis == "steps" and metric.startswith("eval/") and any(MARK in line for line in lines):
            lines, key = [line for line in lines if MARK in line], MARK
        if not lines:
            names = sorted({name for line in self.lines for name in line})
            close = difflib.get_close_matches(metric, names, 5, 0.4) or names
            raise InputError(f"metrics: {self.path} has no {metric}; it has {', '.join(close) or 'no line yet'}")
        return np.array([[line[key] for line in lines], [line[metric] for line in lines]], float)

    def final(self) -> dict[str, float]:
        """The leading figures of the evaluation that it ended with, by the metrics' names; none if it has not ended."""
        try:
            stored = json.loads((self.path / EVALUATION_FILE).read_bytes())
            if stored["agent_steps"] != self.lines[-1]["agent_steps"]:  # it has been trained on since
                return {}
            rows = {f"{row['name']}/": row for row in stored.get("against", ())} or {"": stored["players"][0]}
            strength = {"final/strength": float(stored["strength"])} if "strength" in stored else {}
            return strength | {
                f"final/{name}{key}": float(row[key])
                for name, row in rows.items()
                for key in (["win_rate"] if name and "win_rate" in row else row)
                if key.endswith(("win_rate", "return_mean", "violation_rate"))
            }
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}


Groups = dict[str, list[Run]]


class Curve(NamedTuple):
    x: Array
    runs: Array  # (points, runs)
    limits: tuple[float, float]

    @property
    def middle(self) -> Array:
        return interquartile_mean(self.runs)

    @property
    def band(self) -> Array | None:
        """(2, points); None with too few runs."""
        return interquartile_interval(self.runs).clip(*self.limits) if self.runs.shape[1] >= LEAST_SEEDS else None


def grouped(runs: Sequence[Run], keys: Sequence[str]) -> Groups:
    """By their values of these keys, or else of all in which their methods differ."""
    groups = _by_values(runs, _full_keys(runs, keys))
    for name, members in groups.items():
        if others := _differences(members):
            warnings.warn(
                f"the runs of {name} are not seeds of one method: they differ in {', '.join(others)}", InputWarning, 1
            )
        elif len({repr(run.config.get("seed")) for run in members}) < len(members):
            warnings.warn(f"some runs of {name} have the same seed, so its intervals are too narrow", InputWarning, 1)
    return groups


def across_games(runs: Sequence[Run], keys: Sequence[str]) -> Groups:
    """As `grouped`, less the keys that only tell games apart, so that a method has one name in all of them."""

    def only_names_the_game(key: str) -> bool:
        settings = {(run.game, repr(run.config.get(key))) for run in runs}
        return key.startswith("env.") and len(settings) == len({run.game for run in runs})

    return _by_values(runs, [key for key in _full_keys(runs, keys) if not only_names_the_game(key)])


def curve_of(runs: Sequence[Run], metric: str, axis: str, most_points: int) -> Curve:
    """It spans only what all of the runs do. Close points are averaged, and a run is interpolated between its own."""
    each = [run.points(metric, axis) for run in runs]
    first, last = max(x[0] for x, _ in each), min(x[-1] for x, _ in each)
    if first > last:
        raise InputError(
            f"metrics: the runs have no stretch of {axis} in common with {metric}; set evaluation.every_steps"
        )
    spans = [x[(x >= first) & (x <= last)] for x, _ in each]
    if all(np.array_equal(span, spans[0]) for span in spans) and len(spans[0]) <= most_points:
        grid = spans[0]
    else:
        grid = np.linspace(first, last, max(2, min(most_points, *map(len, spans))))
    return Curve(grid, np.transpose([_on_grid(x, y, grid) for x, y in each]), limits_of(runs, metric))


def limits_of(runs: Sequence[Run], metric: str) -> tuple[float, float]:
    if metric.endswith(("_rate", "_share", "_fraction")):
        return 0, 1
    is_positive = all(line.get(metric, 0) >= 0 for run in runs for line in run.lines) and "return" not in metric
    return 0 if is_positive and "/strength" not in metric else -np.inf, np.inf


def _on_grid(x: Array, y: Array, grid: Array) -> Array:
    if ((x >= grid[0]) & (x <= grid[-1])).sum() < 2 * len(grid) or len(grid) < 2:
        return np.interp(grid, x, y)
    half = (grid[1] - grid[0]) / 2
    near = np.abs(x - grid[:, None]) <= half
    return np.where(near.any(axis=1), near @ y / near.sum(axis=1).clip(1), np.interp(grid, x, y))


def _full_keys(runs: Sequence[Run], keys: Sequence[str]) -> list[str]:
    known = {key for run in runs for key in run.config}
    keys = [f"{key}._target_" if f"{key}._target_" in known else key for key in keys]  # a config group, such as algo
    if unknown := [key for key in keys if key not in known]:
        raise InputError(
            f"group_by: no run has {unknown[0]}; they differ in {', '.join(_differences(runs)) or 'nothing'}"
        )
    return keys or _differences(runs)


def _by_values(runs: Sequence[Run], keys: Sequence[str]) -> Groups:
    groups: Groups = {}
    for run in natsorted(runs, key=lambda run: [_sortable(run.config.get(key)) for key in keys]):
        groups.setdefault(", ".join(setting(key, run.config.get(key)) for key in keys) or "all runs", []).append(run)
    return groups


def _differences(runs: Sequence[Run]) -> list[str]:
    methods = [
        {key: value for key, value in method_of(run.config).items() if not key.startswith("stop.")} for run in runs
    ]
    return differing_keys(methods)


def _sortable(value: Any) -> float | str:
    """A list and a null, say, have no order but as text."""
    return value if isinstance(value, int | float) else str(value)
