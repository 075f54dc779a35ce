"""Figures as JSON and as CSV."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gridarena.files import write_atomically

RESULTS, RESULTS_FORMAT = "results.json", 1
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_results(path: Path, **content: Any) -> None:
    write_atomically(path, json.dumps({"format": RESULTS_FORMAT, **content}, indent=2).encode() + b"\n")


def as_columns(rows: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """The headings and the cells. An interval `x_ci` becomes `x_low` and `x_high`, and a dict a column a key."""
    flat_rows = []
    for row in rows:
        flat: dict[str, Any] = {}
        for key, value in row.items():
            if key.endswith("_ci"):
                flat[f"{key[:-3]}_low"], flat[f"{key[:-3]}_high"] = value or (None, None)
            elif isinstance(value, Mapping):
                flat |= {f"{key}.{inner}": each for inner, each in value.items()}
            else:
                flat[key] = value
        flat_rows.append(flat)
    headings = list(dict.fromkeys(key for flat in flat_rows for key in flat))
    return headings, [[flat.get(key) for key in headings] for flat in flat_rows]


def csv_of(rows: Sequence[Mapping[str, Any]]) -> bytes:
    return _csv(*as_columns(rows))


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_atomically(path, csv_of(rows))


def write_csv_lines(path: Path, headings: Sequence[str], lines: Iterable[Sequence[Any]]) -> None:
    write_atomically(path, _csv(headings, lines))


def _csv(headings: Sequence[str], lines: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, line) for line in itertools.chain([headings], lines))
    return text.getvalue().encode()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as `=cmd()`, unless an apostrophe stands before it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_STARTS_A_FORMULA) else cell
