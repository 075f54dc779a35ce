"""A figure of lines, at the size at which a paper prints it."""

import contextlib
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from gridarena.arrays import Array
from gridarena.errors import InputError
from gridarena.files import Files

PANEL_INCHES, MOST_COLUMNS, MOST_RUNS_DRAWN = (3.4, 2.4), 3, 5
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
DASHES = ("-", "--", "-.", ":")
FONT = "DejaVu Sans"
FORMATS = {"svg": "Description", "pdf": "Subject", "png": "Description"}  # each with its field for a remark
_STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a name is text
    "pdf.fonttype": 42,  # publishers refuse type 3
    "svg.hashsalt": "gridarena",
}


class Line(NamedTuple):
    x: Array
    middle: Array
    band: Array | None  # (2, points)
    runs: Array | None = None  # (points, runs)


class Plot(NamedTuple):
    panels: Mapping[str, Mapping[str, Line]]
    """Each metric's lines, by their name."""
    axis: str
    ticks: Mapping[float, str] | None = None
    """Without them the axis is an amount, from 0."""


def figure_files(plot: Plot, remark: str) -> Files:
    """The `remark` goes into their metadata."""
    panels, axis, ticks = plot
    columns, names = (
        min(len(panels), MOST_COLUMNS),
        list(dict.fromkeys(name for each in panels.values() for name in each)),
    )
    rows, files, drawn = -(-len(panels) // columns), Files(), dict[str, Any]()
    with mpl.rc_context(_STYLE | {"font.family": _fonts_for([*names, *panels, axis, *(ticks or {}).values()])}):
        figure = Figure((PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows), layout="constrained")
        for place, (metric, lines) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(rows, columns, place, xlabel=axis, ylabel=metric)
            drawn |= {name: _draw(axes, line, names.index(name), bool(ticks)) for name, line in lines.items()}
            if ticks:
                axes.set_xticks(list(ticks), list(ticks.values()))
            else:
                axes.set_xlim(left=0)
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        across = max(1, min(len(names), 55 * columns // (max(map(len, names)) + 8)))
        figure.legend(list(drawn.values()), list(drawn), loc="outside upper center", ncols=across)
        for suffix, field in FORMATS.items():
            metadata = {field: remark} if remark else None
            figure.savefig(content := io.BytesIO(), format=suffix, dpi=300, bbox_inches="tight", metadata=metadata)
            files[f"curves.{suffix}"] = content.getvalue()
    return files


def _draw(axes: Any, line: Line, index: int, has_marks: bool) -> Any:
    color, dashes = COLORS[index % len(COLORS)], DASHES[index % len(DASHES)]
    if line.band is not None and len(line.x) == 1:
        axes.vlines(line.x, *line.band, color=color, alpha=0.4)
    elif line.band is not None:
        axes.fill_between(line.x, *line.band, color=color, alpha=0.15, linewidth=0)
    if line.runs is not None and 1 < line.runs.shape[1] <= MOST_RUNS_DRAWN:
        axes.plot(line.x, line.runs, color=color, alpha=0.4, linewidth=0.4)
    marker = "o" if has_marks or len(line.x) < 3 else ""
    return axes.plot(line.x, line.middle, color=color, linestyle=dashes, linewidth=1.4, marker=marker, markersize=4)[0]


def _fonts_for(texts: Sequence[str]) -> list[str]:
    """Ours, and for the characters that it lacks any that are installed."""
    fonts, wanted = [FONT], {character for text in texts for character in text if not character.isspace()}
    missing = _missing_from(font_manager.findfont(FONT), wanted)
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with contextlib.suppress(RuntimeError, OSError, NotImplementedError):  # such as a font of coloured bitmaps
            if (still := _missing_from(path, missing)) < missing:
                font_manager.fontManager.addfont(path)
                fonts, missing = [*fonts, font_manager.get_font(path).family_name], still
    if name := next((text for text in texts if missing & set(text)), None):
        raise InputError(
            f"names: no installed font can draw {''.join(sorted(missing & set(name)))} in {name!r}. "
            "Install one, such as a Noto font, or name the lines anew with names=[...]"
        )
    return fonts


def _missing_from(path: str, characters: Iterable[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}
