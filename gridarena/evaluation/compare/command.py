"""`gridarena compare`."""

import json
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from rich.console import Console

from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.compare.figure import figure_files
from gridarena.evaluation.compare.groups import (
    AXES,
    Curve,
    Groups,
    across_games,
    curve_of,
    find_runs,
    grouped,
    limits_of,
)
from gridarena.evaluation.compare.marl_eval import MARL_EVAL, for_marl_eval
from gridarena.evaluation.report.files import write_csv, write_csv_lines
from gridarena.evaluation.report.tables import Table, number_cell, print_table
from gridarena.evaluation.statistics.intervals import improvement
from gridarena.evaluation.statistics.methods import SEEDS_NOTE
from gridarena.files import write_files
from gridarena.options import Integer, Name, Names, Options

UNEQUAL = 0.9  # a run that is shorter than this share of the longest
IMPROVEMENT = "P(better than the first)"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}


class CompareConfig(Options):
    runs: Names
    group_by: Names
    names: Names
    metrics: Annotated[Names, Field(min_length=1, max_length=12)]
    x: Literal["steps", "seconds"]
    points: Annotated[Integer, Field(ge=2, le=1000)]
    out: Name


def compare(given: Mapping[str, Any]) -> None:
    config = CompareConfig.parse(given)
    everyone, out = find_runs(config.runs), Path(config.out).expanduser()
    groups = grouped(everyone, config.group_by)
    if config.names and not len(set(config.names)) == len(config.names) == len(groups):
        raise InputError(f"names: got {config.names}, but each of these groups needs its own: {list(groups)}")
    groups = dict(zip(config.names or groups, groups.values(), strict=True))
    panels = {
        metric: {name: curve_of(runs, metric, config.x, config.points) for name, runs in groups.items()}
        for metric in config.metrics
    }
    rows, table = _final_table(groups, config)
    files = {"table.tex": _latex(table)}
    methods = groups if config.names else across_games(everyone, config.group_by)
    try:
        files[MARL_EVAL] = json.dumps(for_marl_eval(methods, config.metrics, config.points), indent=1)
    except InputError as error:
        (out / MARL_EVAL).unlink(missing_ok=True)
        warnings.warn(f"there is no {MARL_EVAL}: {error}", InputWarning, 1)
    write_files(out, figure_files(panels, config.x) | {name: text.encode() for name, text in files.items()})
    write_csv(out / "table.csv", rows)
    write_csv_lines(
        out / "curves.csv",
        ["metric", "group", config.x, "runs", "interquartile_mean", "low", "high"],
        (
            [metric, name, x, curve.runs.shape[1], *figures]
            for metric, curves in panels.items()
            for name, curve in curves.items()
            for x, *figures in zip(curve.x.tolist(), curve.middle.tolist(), *_ends(curve), strict=True)
        ),
    )
    print_table(console := Console(markup=False, highlight=False), table)
    console.print(f"Wrote curves.svg, .pdf, .png and .csv, table.csv, {' and '.join(files)} in {out}")


def _ends(curve: Curve) -> list[list[float | None]]:
    return [[None] * len(curve.x)] * 2 if (band := curve.band) is None else list(band.tolist())


def _together(groups: Groups, metric: str, axis: str, points: int) -> tuple[Curve, dict[str, Curve]]:
    """The curve of all runs, and each group's on the same points."""
    whole = curve_of([run for runs in groups.values() for run in runs], metric, axis, points)
    parts = np.split(whole.runs, np.cumsum([len(runs) for runs in groups.values()])[:-1], axis=1)
    return whole, {name: whole._replace(runs=part) for name, part in zip(groups, parts, strict=True)}


def _final_table(groups: Groups, config: CompareConfig) -> tuple[list[dict[str, Any]], Table]:
    """Each metric where the shortest run ends, and if they are equally long the runs' own final evaluations."""
    everyone, columns, notes = [run for runs in groups.values() for run in runs], dict[str, dict[str, Curve]](), []
    lengths = {run.path: run.lines[-1][AXES[config.x]] for run in everyone}
    shortest, finals = min(lengths, key=lengths.__getitem__), {run.path: run.final() for run in everyone}
    if lengths[shortest] < UNEQUAL * max(lengths.values()):
        notes.append(
            f"The runs are not equally long: {shortest} has {lengths[shortest]:,.0f} {config.x}, and the longest "
            f"{max(lengths.values()):,.0f}. A curve ends with its group's shortest run, and the table with the "
            "shortest of all."
        )
        warnings.warn(notes[0], InputWarning, 1)
    for key in [] if notes else [key for key in finals[shortest] if all(key in each for each in finals.values())]:
        columns[key] = {
            name: Curve(np.zeros(1), np.array([[finals[run.path][key] for run in runs]]), limits_of(runs, key))
            for name, runs in groups.items()
        }
    for metric in config.metrics:
        whole, curves = _together(groups, metric, config.x, config.points)
        columns[f"{metric} at {whole.x[-1]:,.0f} {config.x}"] = curves
    leading = list(columns.values())[-len(config.metrics)]
    rows = []
    for index, (name, runs) in enumerate(groups.items()):
        row: dict[str, Any] = {"group": name, "runs": len(runs)}
        for key, curves in columns.items():
            band = curves[name].band
            row |= {key: float(curves[name].middle[-1]), f"{key}_ci": None if band is None else band[:, -1].tolist()}
        if index:
            chance = improvement(leading[name].runs[-1], next(iter(leading.values())).runs[-1])
            row |= dict(zip((IMPROVEMENT, f"{IMPROVEMENT}_ci"), chance, strict=True))
        rows.append(row)
    headings = list(columns)
    if len(groups) > 1:
        headings.append(IMPROVEMENT)
        notes.append(f"P is the chance that a run has a higher {config.metrics[0]} than a run of the first group.")
    cells = [[row["group"], str(row["runs"]), *(_cell(row, key) for key in headings)] for row in rows]
    notes.append(f"{SEEDS_NOTE} They come from the runs' scatter alone, so runs that agree give one of no width.")
    return rows, Table(
        "Interquartile means across runs, with 95% intervals", ["group", "runs", *headings], cells, notes
    )


def _cell(row: dict[str, Any], key: str) -> str:
    return number_cell(row[key], row[f"{key}_ci"] or ()) if key in row else ""


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^<>&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), " ".join(text.split()))

    def figure(text: str) -> str:
        with_powers = re.sub(r"e([+-]\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", text)
        middle, _, ends = with_powers.replace(",", "{,}").partition("\n")
        return (f"${middle}$" if middle else "") + (f" {{\\scriptsize $[{ends.replace('..', ', ')}]$}}" if ends else "")

    body = [" & ".join([f"{{{escaped(name)}}}", *map(figure, cells)]) + r" \\" for name, *cells in table.rows]
    lines = [f"% {escaped(line)}" for line in (f"{table.title}. It needs the package booktabs.", *table.notes)]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.headings) - 1)}}}", r"\toprule"]
    lines += [" & ".join(map(escaped, table.headings)) + r" \\", r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
