"""`gridarena compare`."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from gridarena.errors import InputError, InputWarning
from gridarena.evaluation.compare.comparison import CompareConfig, Comparison, folders_with
from gridarena.evaluation.compare.conditions import across_conditions
from gridarena.evaluation.compare.figure import FORMATS, figure_files
from gridarena.evaluation.compare.groups import AXES
from gridarena.evaluation.compare.latex import latex
from gridarena.evaluation.compare.marl_eval import MARL_EVAL
from gridarena.evaluation.compare.training import over_training
from gridarena.evaluation.report.files import RESULTS, csv_of
from gridarena.evaluation.report.tables import print_table
from gridarena.files import write_files
from gridarena.models.places import METRICS_FILE

WARNINGS = "warnings.txt"
_NOT_ALWAYS_WRITTEN = (MARL_EVAL, WARNINGS, *(f"curves.{suffix}" for suffix in (*FORMATS, "csv")))


def compare(given: Mapping[str, Any]) -> None:
    config = CompareConfig.parse(given)
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        plot, points, table, rows, files = _comparison(config)
    for each in caught:
        warnings.warn(each.message, stacklevel=1)
    cautions = [f"Warning: {each.message}" for each in caught if each.category is InputWarning]
    if cautions:
        files[WARNINGS] = "".join(f"{line}\n" for line in cautions).encode()
        rows = [row | {"warnings": " ".join(cautions)} for row in rows]
    files["table.tex"] = latex(table._replace(notes=[*table.notes, *cautions])).encode()
    files["table.csv"] = csv_of(rows)
    if plot:
        files |= figure_files(plot, " ".join(cautions)) | {"curves.csv": csv_of(points)}
    write_files(out := Path(config.out).expanduser(), files)
    for stale in set(_NOT_ALWAYS_WRITTEN) - files.keys():
        (out / stale).unlink(missing_ok=True)
    print_table(console := Console(markup=False, highlight=False), table)
    console.print(f"Wrote {', '.join(sorted(files))} in {out}")


def _comparison(config: CompareConfig) -> Comparison:
    runs, evaluations = (folders_with(file, config.runs) for file in (METRICS_FILE, RESULTS))
    if evaluations and not (runs and config.x in AXES):
        return across_conditions(evaluations, config)
    if not runs:
        raise InputError(
            "name the runs to compare, as in: gridarena compare runs/sweep/* group_by=algo.lr; "
            "or the evaluations: gridarena compare reports/* x=env.size"
        )
    if config.x not in AXES:
        raise InputError(
            f"x: got {config.x}, but runs take {' or '.join(AXES)}; other keys are for evaluations' folders"
        )
    return over_training(runs, config)
