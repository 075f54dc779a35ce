"""Reading a maze as people write and save it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gridarena.errors import InputError
from gridarena.options import MAX_SIDE

WALL, FREE = "#", "."
BERKELEY_WALL, BERKELEY_MARKS = "%", "PG.o"
MOST_BYTES = 1_000_000


class Drawing(NamedTuple):
    rows: list[str]
    origin: str  # the file's name, or "maze"
    first_line: int  # of the first row, counted from 1
    indent: int
    marks: Mapping[str, list[tuple[int, int]]] = {}  # in a Berkeley layout, the cells of each of P, G, . and o

    def where(self, row: int, column: int) -> str:
        return f"{self.origin}, line {self.first_line + row}, column {self.indent + column + 1}"


def read_maze(given: Any) -> Drawing:
    """From the maze's text, a list of its rows, or the path of a file."""
    if isinstance(given, list | tuple) and all(isinstance(row, str) for row in given):
        return _parse("\n".join(given), "maze")
    if isinstance(given, str) and re.search(r"[\r\n]|^[#.\s]*$", given):
        return _parse(given, "maze")
    if isinstance(given, str | os.PathLike):
        return _parse(_read_file(Path(given).expanduser()), str(given))
    raise InputError(f"maze: got {given!r}, but it should be the maze's text, a list of its rows, or a file's path")


def _read_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"maze: cannot read {path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"maze: {path} is far larger than the largest maze, {MAX_SIDE} by {MAX_SIDE}")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"maze: {path} is not UTF-8 text; save it as UTF-8") from None


def _parse(text: str, origin: str) -> Drawing:
    lines = [line.rstrip() for line in text.splitlines()]
    filled = [number for number, line in enumerate(lines) if line]
    if not filled:
        raise InputError(f"{origin} is empty; draw walls with {WALL} and free cells with {FREE}")
    lines = lines[filled[0] : filled[-1] + 1]
    indent = min(len(line) - len(line.lstrip()) for line in lines if line)
    drawing = Drawing([line[indent:] for line in lines], origin, filled[0] + 1, indent)
    width = len(drawing.rows[0])
    if max(len(lines), width) > MAX_SIDE:
        raise InputError(f"{origin} is {len(lines)} by {width}; a maze can be up to {MAX_SIDE} by {MAX_SIDE}")
    is_berkeley = drawing.rows[0].startswith(BERKELEY_WALL)
    strays, legend = r"[^#.]", f"{WALL} for a wall or {FREE} if free"
    if is_berkeley:
        strays, legend = r"[^%PG1-4.o ]", "% for a wall, P, G, . for food, o for a capsule, or a space"
    for number, row in enumerate(drawing.rows):
        if stray := re.search(strays, row):
            raise InputError(f"{drawing.where(number, stray.start())}: found {stray[0]!r}, but a cell is {legend}")
        if len(row) != width:
            raise InputError(
                f"{drawing.where(number, min(len(row), width))}: this row has {len(row)} cells, "
                f"and the first has {width}"
            )
    return _from_berkeley(drawing) if is_berkeley else drawing


def _from_berkeley(drawing: Drawing) -> Drawing:
    """The layout format of the Pacman projects of Berkeley's CS188, in which a ghost may also be a digit."""
    rows = [re.sub(r"\d", "G", row) for row in drawing.rows]
    cells = [((row, column), mark) for row, line in enumerate(rows) for column, mark in enumerate(line)]
    return drawing._replace(
        rows=["".join(WALL if mark == BERKELEY_WALL else FREE for mark in row) for row in rows],
        marks={kind: [cell for cell, mark in cells if mark == kind] for kind in BERKELEY_MARKS},
    )
