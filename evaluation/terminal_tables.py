"""Figures as tables in a terminal or a log."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

HEADINGS = {
    "rating": "rating",
    "win_rate": "wins",
    "draw_rate": "draws",
    "rank_mean": "rank",
    "score_mean": "score",
    "return_mean": "return",
    "violation_rate": "violations",
    "truncation_rate": "cut off",
}


def print_rows(console: Console, title: str, headings: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
    """The first column holds names, and the others figures. No text is read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column(Text(headings[0]), overflow="fold")
    for heading in headings[1:]:
        table.add_column(Text(heading), justify="right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    if not console.is_terminal:  # a log has no width to keep to
        console = Console(file=console.file, width=1000, quiet=console.quiet)
    console.print(Text(title), table, sep="\n")


def print_figures(
    console: Console, rows: Sequence[Mapping[str, Any]], title: str, heading: str = "player", count: str = "games"
) -> None:
    """Rows of `summarize`'s figures, each with a `name`. An interval stands under its figure."""
    shown = shown_figures(rows)
    cells = [[row["name"], f"{row[count]:,}", *(_cell(row, key) for key in shown)] for row in rows]
    print_rows(console, title, [heading, count, *(HEADINGS[key] for key in shown)], cells)


def shown_figures(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return [
        key
        for key in HEADINGS
        if any(key in row for row in rows) and (key != "truncation_rate" or any(row.get(key) for row in rows))
    ]


def format_figure(row: Mapping[str, Any], key: str) -> tuple[str, str]:
    """The figure, and its interval."""
    if row.get(key) is None:
        return "", ""
    scale, digits, unit = (100, 1, "%") if key.endswith("_rate") else (1, 1 if abs(row[key]) >= 100 else 2, "")
    digits *= key != "rating"
    ends = (f"{end * scale:z.{digits}f}" for end in row[f"{key}_ci"] or ())
    return f"{row[key] * scale:z.{digits}f}{unit}", "..".join(ends)


def _cell(row: Mapping[str, Any], key: str) -> Text:
    figure, interval = format_figure(row, key)
    return Text.assemble((figure, "bold"), (f"\n{interval}" * bool(interval), "dim"))
