"""Evaluations compared across their conditions, such as the board's size, with a line for each method."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from natsort import natsorted

from gridarena.errors import InputError, InputWarning, require_format
from gridarena.evaluation.compare.comparison import CompareConfig, Comparison
from gridarena.evaluation.compare.figure import Line, Plot
from gridarena.evaluation.compare.groups import AXES
from gridarena.evaluation.report.files import RESULTS, RESULTS_FORMAT
from gridarena.evaluation.report.tables import Table, number_cell
from gridarena.evaluation.runs import differing_keys, setting
from gridarena.evaluation.statistics.figures import headline
from gridarena.files import Files
from gridarena.keys import flatten, shown

Row = dict[str, Any]
Lines = dict[str, dict[str, Row]]  # by name and by condition


class Evaluation(NamedTuple):
    path: Path
    settings: dict[str, Any]
    rows: dict[str, Row]
    """Of its methods; or if it has none, of its players."""
    field: list[str]
    """All who have played, on whom a player's figures depend. A method's do not."""

    @classmethod
    def at(cls, path: Path) -> Self:
        try:
            stored = json.loads((path / RESULTS).read_bytes())
            require_format(stored["format"], RESULTS_FORMAT)
            settings = flatten({"env": stored["env"]}) | {key: stored[key] for key in ("games", "seed", "sample")}
            methods, players = stored.get("across_seeds", []), {row["name"]: row for row in stored["players"]}
            rows = {row["name"] + (f", against {row['against']}" if "against" in row else ""): row for row in methods}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"runs: {path / RESULTS} cannot be read as an evaluation's results: {error}") from None
        return cls(path, settings, rows or players, [] if rows else sorted(players))


def across_conditions(folders: Sequence[Path], config: CompareConfig) -> Comparison:
    evaluations = [Evaluation.at(folder) for folder in folders]
    differing = differing_keys([each.settings for each in evaluations])
    of_the_game = [key for key in differing if key.startswith("env.")]
    x = of_the_game[0] if config.x in AXES and len(of_the_game) == 1 else config.x
    for key, name in (("x", x), *(("group_by", name) for name in config.group_by)):
        if not any(name in each.settings for each in evaluations):
            choices = ", ".join(differing) or "nothing"
            raise InputError(f"{key}: got {name}, which no evaluation has among its settings; they differ in {choices}")
    lines = config.renamed(_lines(evaluations, x, config.group_by))
    if others := [key for key in of_the_game if key not in (x, *config.group_by) and not _copies(evaluations, key, x)]:
        warnings.warn(f"the evaluations differ in {', '.join(others)} too, and not only in {x}", InputWarning, 1)
    if len({repr(each.field) for each in evaluations if len(each.field) > 2}) > 1:
        warnings.warn(
            "the evaluations have different players, and each one's figures depend on the others", InputWarning, 1
        )

    values: dict[str, Any] = {_label(each.settings.get(x)): each.settings.get(x) for each in evaluations}
    if all(type(value) in (int, float) for value in values.values()):
        places = {label: float(values[label]) for label in sorted(values, key=values.__getitem__)}
    else:
        places = {label: float(place) for place, label in enumerate(natsorted(values))}
    metrics = _metrics([row for line in lines.values() for row in line.values()], config.metrics)
    panels = {metric: {name: _line(line, metric, places) for name, line in lines.items()} for metric in metrics}
    points = [
        {"metric": metric, "group": name, x: label, "value": row.get(metric), "value_ci": row.get(f"{metric}_ci")}
        for metric in metrics
        for name, line in lines.items()
        for label in places
        if (row := line.get(label))
    ]
    plot = Plot(panels, x, {place: label for label, place in places.items()})
    return Comparison(plot, points, *_table(lines, metrics, x, list(places)), Files())


def _lines(evaluations: Sequence[Evaluation], x: str, group_by: Sequence[str]) -> Lines:
    lines, origins = Lines(), dict[tuple[str, str], Evaluation]()
    for each in evaluations:
        label = _label(each.settings.get(x))
        for name, row in each.rows.items():
            line = ", ".join([name, *(setting(key, each.settings.get(key)) for key in group_by)])
            if (first := origins.setdefault((line, label), each)) is not each:
                keys = differing_keys([first.settings, each.settings])
                raise InputError(
                    f"runs: {first.path} and {each.path} both have {line} at {x}={label}. Leave one out"
                    + (f", or part them with group_by=[{','.join(keys)}]" if keys else "")
                )
            lines.setdefault(line, {})[label] = row
    return lines


def _copies(evaluations: Sequence[Evaluation], key: str, x: str) -> bool:
    """As the height of a square board does its width."""
    return all(each.settings.get(key) == each.settings.get(x) for each in evaluations)


def _label(value: Any) -> str:
    is_a_size = isinstance(value, list) and value and all(type(each) is int for each in value)
    return "x".join(map(str, value)) if is_a_size else shown(value)


def _metrics(rows: Sequence[Row], asked: Sequence[str]) -> Sequence[str]:
    known = list(dict.fromkeys(key for row in rows for key in row if f"{key}_ci" in row))
    metrics = asked or [headline(dict.fromkeys(known))]
    if unknown := [metric for metric in metrics if metric not in known]:
        raise InputError(f"metrics: the evaluations have no {unknown[0]}; they have {', '.join(known) or 'no figure'}")
    return metrics


def _line(rows: dict[str, Row], metric: str, places: dict[str, float]) -> Line:
    points = [(place, rows[label]) for label, place in places.items() if metric in rows.get(label, ())]
    band = np.array([row[f"{metric}_ci"] or [row[metric]] * 2 for _, row in points]).reshape(-1, 2).T
    return Line(np.array([place for place, _ in points]), np.array([row[metric] for _, row in points]), band)


def _table(lines: Lines, metrics: Sequence[str], x: str, labels: Sequence[str]) -> tuple[Table, list[Row]]:
    columns = {
        f"{metric} at {label}" if metrics[1:] else label: (metric, label) for metric in metrics for label in labels
    }
    rows, cells = [], []
    for name, line in lines.items():
        row: Row = {"group": name}
        for heading, (metric, label) in columns.items():
            found = line.get(label, {})
            row |= {heading: found.get(metric), f"{heading}_ci": found.get(f"{metric}_ci")}
        rows.append(row)
        cells.append(
            [name, *("" if row[key] is None else number_cell(row[key], row[f"{key}_ci"] or ()) for key in columns)]
        )
    return Table(f"{', '.join(metrics)} by {x}, with 95% intervals", ["group", *columns], cells), rows
