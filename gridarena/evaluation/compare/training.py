"""Runs compared over their training, and by the evaluations that they ended with."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.compare.comparison import CompareConfig, Comparison
from gridarena.evaluation.compare.figure import Line, Plot
from gridarena.evaluation.compare.groups import AXES, Curve, Groups, Run, across_games, curve_of, grouped, limits_of
from gridarena.evaluation.compare.marl_eval import MARL_EVAL, for_marl_eval
from gridarena.evaluation.report.tables import Table, number_cell
from gridarena.evaluation.runs import STRENGTH, put_on_one_scale
from gridarena.evaluation.statistics.intervals import improvement
from gridarena.evaluation.statistics.methods import SEEDS_NOTE
from gridarena.files import Files

UNEQUAL = 0.9  # a run that is shorter than this share of the longest
IMPROVEMENT = "P(better than the first)"
_AXIS_NAMES = {"steps": "agent steps", "seconds": "seconds of training"}
Columns = dict[str, dict[str, Curve]]  # by heading and by group


def over_training(folders: Sequence[Path], config: CompareConfig) -> Comparison:
    everyone, asked = [Run.at(folder) for folder in folders], config.metrics or [STRENGTH]
    if (former := put_on_one_scale({run.path: run.lines for run in everyone})) and STRENGTH in asked:
        _warn(f"{former[0]} has logged {STRENGTH} as a win rate or a return, which is left out beside ratings")
    groups, metrics = config.renamed(grouped(everyone, config.group_by)), _with_curves(asked, everyone)
    panels = {
        metric: {name: curve_of(runs, metric, config.x, config.points) for name, runs in groups.items()}
        for metric in metrics
    }
    points = [
        {"metric": metric, "group": name, config.x: x, "runs": curve.runs.shape[1]}
        | dict(zip(("interquartile_mean", "low", "high"), figures, strict=True))
        for metric, curves in panels.items()
        for name, curve in curves.items()
        for x, *figures in zip(curve.x.tolist(), curve.middle.tolist(), *_ends(curve), strict=True)
    ]
    lines = {
        metric: {name: Line(curve.x, curve.middle, curve.band, curve.runs) for name, curve in curves.items()}
        for metric, curves in panels.items()
    }
    table, files = _table(groups, *_columns(groups, metrics, asked[0], config)), Files()
    try:
        if metrics:
            methods = groups if config.names else across_games(everyone, config.group_by)
            files[MARL_EVAL] = json.dumps(for_marl_eval(methods, metrics, config.points), indent=1).encode()
    except InputError as error:
        _warn(f"there is no {MARL_EVAL}: {error}")
    return Comparison(Plot(lines, _AXIS_NAMES[config.x]) if lines else None, points, *table, files)


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, 1)


def _with_curves(metrics: Sequence[str], runs: Sequence[Run]) -> list[str]:
    """Runs that were judged only at their end have no curve of any evaluation, and need none for the table."""
    unjudged = [run for run in runs if not any(name.startswith("eval/") for line in run.lines for name in line)]
    of_evaluations = [metric for metric in metrics if metric.startswith("eval/")]
    if not (unjudged and of_evaluations and all(run.final() for run in runs)):
        return list(metrics)
    _warn(f"{unjudged[0].path} has only a final evaluation, so there is no curve of {', '.join(of_evaluations)}")
    return [metric for metric in metrics if metric not in of_evaluations]


def _ends(curve: Curve) -> list[list[float | None]]:
    return [[None] * len(curve.x)] * 2 if (band := curve.band) is None else list(band.tolist())


def _columns(groups: Groups, metrics: Sequence[str], first: str, config: CompareConfig) -> tuple[Columns, str]:
    """The final evaluations, and each metric where the shortest run ends; and the heading of the `first` metric."""
    everyone, columns = [run for runs in groups.values() for run in runs], Columns()
    lengths = {run.path: run.lines[-1][AXES[config.x]] for run in everyone}
    shortest, finals = min(lengths, key=lengths.__getitem__), {run.path: run.final() for run in everyone}
    common = [key for key in finals[shortest] if all(key in each for each in finals.values())]
    if lengths[shortest] < UNEQUAL * max(lengths.values()):
        ends = " A curve ends with its group's shortest run, and the table with the shortest of all."
        _warn(
            f"The runs are not equally long: {shortest} has {lengths[shortest]:,.0f} {config.x}, and the longest "
            f"{max(lengths.values()):,.0f}.{ends if first in metrics else ''}"
        )
        common = [] if first in metrics else common
    for key in common:
        columns[key] = {
            name: Curve(np.zeros(1), np.array([[finals[run.path][key] for run in runs]]), limits_of(runs, key))
            for name, runs in groups.items()
        }
    headings = {key.replace("final/", "eval/", 1): key for key in columns}
    for metric in metrics:
        whole = curve_of(everyone, metric, config.x, config.points)
        parts = np.split(whole.runs, np.cumsum([len(runs) for runs in groups.values()])[:-1], axis=1)
        headings[metric] = f"{metric} at {whole.x[-1]:,.0f} {config.x}"
        columns[headings[metric]] = {name: whole._replace(runs=part) for name, part in zip(groups, parts, strict=True)}
    if not columns:
        raise InputError("runs: their final evaluations have no figure in common, and they have no curves to compare")
    return columns, headings.get(first, list(columns)[-1])


def _table(groups: Groups, columns: Columns, leading: str) -> tuple[Table, list[dict[str, Any]]]:
    rows, notes, headings = [], [], list(columns)
    for index, (name, runs) in enumerate(groups.items()):
        row: dict[str, Any] = {"group": name, "runs": len(runs)}
        for key, curves in columns.items():
            band = curves[name].band
            row |= {key: float(curves[name].middle[-1]), f"{key}_ci": None if band is None else band[:, -1].tolist()}
        if index:
            chance = improvement(columns[leading][name].runs[-1], next(iter(columns[leading].values())).runs[-1])
            row |= dict(zip((IMPROVEMENT, f"{IMPROVEMENT}_ci"), chance, strict=True))
        rows.append(row)
    if len(groups) > 1:
        headings.append(IMPROVEMENT)
        notes.append(f"P is the chance that a run has a higher {leading} than a run of the first group.")
    cells = [[row["group"], str(row["runs"]), *(_cell(row, key) for key in headings)] for row in rows]
    notes.append(f"{SEEDS_NOTE} They come from the runs' scatter alone, so runs that agree give one of no width.")
    return Table(
        "Interquartile means across runs, with 95% intervals", ["group", "runs", *headings], cells, notes
    ), rows


def _cell(row: dict[str, Any], key: str) -> str:
    return number_cell(row[key], row[f"{key}_ci"] or ()) if key in row else ""
