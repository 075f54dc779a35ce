"""Figures as tables of text, for a terminal or a page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from gridarena.evaluation.report.digits import written_with

GAP, NARROWEST_NAMES = 2, 12  # characters between columns, and with those of the names, which can be folded
_HEADINGS = {
    "rating": "rating",
    "win_rate": "wins",
    "draw_rate": "draws",
    "rank_mean": "rank",
    "score_mean": "score",
    "return_mean": "return",
    "cost_mean": "cost",
    "violation_rate": "violations",
    "truncation_rate": "cut off",
}


class Table(NamedTuple):
    """The first column holds names. In the others, a second line is the interval of the first."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()


def figures_table(
    rows: Sequence[Mapping[str, Any]], title: str, heading: str = "player", count: str = "games"
) -> Table:
    """From rows of `summarize`'s figures, each with a `name`."""
    by_role = {key: f"return as {key.split('/')[0]}" for row in rows for key in row if key.endswith("/return_mean")}
    headings = {key: name for key, name in _HEADINGS.items() if key != "return_mean" or not by_role} | by_role
    shown = [key for key in headings if any(row.get(key) if key == "truncation_rate" else key in row for row in rows)]
    cells = [[row["name"], f"{row[count]:,}", *(cell(row, key) for key in shown)] for row in rows]
    return Table(title, [heading, count, *(headings[key] for key in shown)], cells)


def cell(row: Mapping[str, Any], key: str) -> str:
    """A figure, with its interval on a second line."""
    if row.get(key) is None:
        return ""
    figure, ends = row[key], row[f"{key}_ci"] or ()
    if key.endswith("_rate"):
        return _two_lines(f"{figure:z.1%}", *(f"{100 * end:z.1f}" for end in ends))
    if key == "rating":
        return _two_lines(*(f"{each:z.0f}" for each in (figure, *ends)))
    return number_cell(figure, ends)


def number_cell(figure: float, ends: Sequence[float]) -> str:
    return _two_lines(*written_with(figure, ends))


def _two_lines(figure: str, *ends: str) -> str:
    return f"{figure}\n{'..'.join(ends)}".rstrip()


def print_table(console: Console, table: Table) -> None:
    """No text is read as markup."""
    if not console.is_terminal:  # a log has no width to keep to
        console = Console(file=console.file, width=1000, quiet=console.quiet)
    parts = (_drawn(table, columns) for columns in _columns_that_fit(table, console.width))
    console.print(Text(table.title), *parts, *(Text(note, "dim") for note in table.notes), sep="\n")
    if table.notes:
        console.print()


def _columns_that_fit(table: Table, width: int) -> list[list[int]]:
    """The figures that would crowd out the names go on in another table."""
    columns = zip(table.headings, *table.rows, strict=True)
    names, *widths = (max(cell_len(line) for text in column for line in text.split("\n")) + GAP for column in columns)
    room, parts = width - min(names, NARROWEST_NAMES), [list[int]()]
    for index, needed in enumerate(widths):
        if parts[-1] and needed + sum(widths[each] for each in parts[-1]) > room:
            parts.append([])
        parts[-1].append(index)
    return parts


def _drawn(table: Table, columns: Sequence[int]) -> rich.table.Table:
    """`columns` count from the one after the names."""
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    drawn.add_column(Text(table.headings[0]), overflow="fold")
    for index in columns:
        drawn.add_column(Text(table.headings[1 + index]), justify="right", overflow="fold", no_wrap=True)
    for name, *cells in table.rows:
        lines = (cells[index].partition("\n") for index in columns)
        drawn.add_row(
            Text(name), *(Text.assemble((figure, "bold"), (gap + ends, "dim")) for figure, gap, ends in lines)
        )
    return drawn
