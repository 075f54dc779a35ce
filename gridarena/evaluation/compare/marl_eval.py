"""The curves as marl-eval reads them: by environment, task, algorithm, run and step. Each game is a task."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.compare.groups import Groups, Run, curve_of

MARL_EVAL = "marl_eval.json"


def for_marl_eval(methods: Groups, metrics: Sequence[str], most_points: int) -> dict[str, Any]:
    """It wants all runs at the same steps. A list of episodes holds their mean alone, and the last point is final."""
    everyone = [run for runs in methods.values() for run in runs]
    curves = {metric.replace("/", "_"): curve_of(everyone, metric, "steps", most_points) for metric in metrics}
    grid = next(iter(curves.values())).x
    for curve in curves.values():
        grid = grid[(grid >= curve.x[0]) & (grid <= curve.x[-1])]
    if not len(grid):
        raise InputError("the metrics have no steps in common")
    steps = {
        run.path: _steps(grid, {name: np.interp(grid, curve.x, curve.runs[:, index]) for name, curve in curves.items()})
        for index, run in enumerate(everyone)
    }
    stored: dict[str, Any] = {}
    for environment, tasks in _environments(methods).items():
        count = _common_count(tasks)
        stored[environment] = {game: {} for game in tasks}
        for game, algorithms in tasks.items():
            for name, runs in algorithms.items():
                numbered = {f"run_{number}": steps[run.path] for number, run in enumerate(runs[:count], start=1)}
                stored[environment][game][name] = numbered
    return stored


def _steps(grid: Array, values: dict[str, Array]) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    for index, step_count in enumerate(grid):
        point = {metric: [float(each[index])] for metric, each in values.items()}
        steps[f"step_{index + 1}"] = {"step_count": round(step_count), **point}
    return steps | {"absolute_metrics": point}


def _environments(methods: Groups) -> dict[str, dict[str, Groups]]:
    """The tasks of one environment must have the same algorithms, so a game with other methods stands apart."""
    names = [name.replace(",", ";") for name in methods]
    if len({name.lower() for name in names}) < len(names):
        raise InputError(f"marl-eval ignores case and refuses commas, so it would confuse some of {list(methods)}")
    tasks: dict[str, Groups] = {}
    for name, runs in zip(names, methods.values(), strict=True):
        for run in runs:
            tasks.setdefault(run.game, {}).setdefault(name, []).append(run)
    alike: dict[frozenset[str], dict[str, Groups]] = {}
    for game, algorithms in tasks.items():
        alike.setdefault(frozenset(algorithms), {})[game] = algorithms
    if len(alike) == 1:
        return {"gridarena": tasks}
    return {"+".join(games): games for games in alike.values()}


def _common_count(tasks: dict[str, Groups]) -> int:
    """Every algorithm must have as many runs as any other, in each task."""
    seeds: list[list[Run]] = [runs for algorithms in tasks.values() for runs in algorithms.values()]
    count = min(map(len, seeds))
    if left_out := [str(run.path) for runs in seeds for run in runs[count:]]:
        warnings.warn(
            f"marl-eval needs equal numbers of runs, so {MARL_EVAL} has {count} of each method in each game, and "
            f"leaves out {', '.join(left_out)}. The other files have them all",
            InputWarning,
            1,
        )
    return count
