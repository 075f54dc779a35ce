"""Fitting a Berkeley layout to our rules, which have one ghost, one food or a coin on every cell, and an exit."""

import warnings
from collections.abc import Mapping
from typing import Any

from gridarena.envs.pacman.maze_text import FREE, Drawing
from gridarena.errors import InputError, InputWarning

Cell = tuple[int, int]


def layout_cells(drawing: Drawing, given: Mapping[str, Any]) -> dict[str, Cell]:
    """The cells of those keys of `given` that are None. It warns of what the layout has and the rules do not."""
    marks, cells = drawing.marks, dict[str, Cell]()
    for key, mark in (("agent", "P"), ("ghost", "G")):
        if given[key] is None:
            if not marks[mark] or (key == "agent" and len(marks[mark]) > 1):
                raise InputError(
                    f"{drawing.origin} has {len(marks[mark])} {mark}, but the rules need one; "
                    f"draw one, or give {key}=[row, column]"
                )
            cells[key] = marks[mark][0]
    by_distance = _by_distance(drawing.rows, marks["P"][0] if marks["P"] else tuple(given["agent"]))
    notes = [f"capsules ({len(marks['o'])} here)"] if marks["o"] else []
    if len(marks["G"]) > 1:
        notes.append(f"more than one ghost ({len(marks['G'])} here)")
    if "food" not in given:
        notes.append("cells without food: every free cell has a coin")
    elif given["food"] is None:
        cells["food"] = ([cell for cell in by_distance if cell in marks["."]] or by_distance)[-1]
        if len(marks["."]) > 1:
            notes.append(f"more than one food: the farthest, {list(cells['food'])}, is kept")
    said = [f"there is no rule for {', or for '.join(notes)}"] if notes else []
    if given["terminal"] is None:
        cells["terminal"] = _exit(drawing.rows, by_distance, [*cells.values(), *filter(None, given.values())])
        said.append(f"a game ends at an exit, which is put at terminal={list(cells['terminal'])}")
    if said:
        warnings.warn(f"{drawing.origin}: {'; '.join(said)}", InputWarning, stacklevel=1)
    return cells


def _by_distance(rows: list[str], start: Any, closed: Cell | None = None) -> list[Cell]:
    """The cells that can be reached, nearest first."""
    found, free = [start], {(y, x) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == FREE}
    free -= {start, closed}
    for y, x in found:
        near = sorted(free & {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)})
        found += near
        free.difference_update(near)
    return found


def _exit(rows: list[str], by_distance: list[Cell], taken: list[Any]) -> Cell:
    """The farthest free cell that cuts no other off, since to step on it ends the game."""
    candidates = [cell for cell in by_distance[::-1] if list(cell) not in map(list, taken)] or by_distance
    whole = (cell for cell in candidates[:50] if len(_by_distance(rows, by_distance[0], cell)) == len(by_distance) - 1)
    return next(whole, candidates[0])
