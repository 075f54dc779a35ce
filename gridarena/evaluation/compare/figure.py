"""Learning curves, at the size at which a paper prints them."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from gridarena.evaluation.compare.groups import Curve
from gridarena.files import Files

PANEL_INCHES, MOST_COLUMNS, MOST_RUNS_DRAWN = (3.4, 2.4), 3, 5
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
DASHES = ("-", "--", "-.", ":")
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
_NAMES = {"steps": "agent steps", "seconds": "seconds of training"}


def figure_files(panels: Mapping[str, Mapping[str, Curve]], axis: str) -> Files:
    """`panels` has each metric's curves, by their group."""
    columns = min(len(panels), MOST_COLUMNS)
    rows, files = -(-len(panels) // columns), Files()
    with mpl.rc_context(_STYLE):
        figure = Figure((PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows), layout="constrained")
        for place, (metric, curves) in enumerate(panels.items(), start=1):
            axes, lines = figure.add_subplot(rows, columns, place, xlabel=_NAMES[axis], ylabel=metric), []
            for index, curve in enumerate(curves.values()):
                color, marker = COLORS[index % len(COLORS)], "o" if len(curve.x) < 3 else ""
                if (band := curve.band) is not None:
                    axes.fill_between(curve.x, *band, color=color, alpha=0.15, linewidth=0)
                if 1 < curve.runs.shape[1] <= MOST_RUNS_DRAWN:
                    axes.plot(curve.x, curve.runs, color=color, alpha=0.4, linewidth=0.4)
                dashes = DASHES[index % len(DASHES)]
                lines += axes.plot(curve.x, curve.middle, color=color, linestyle=dashes, linewidth=1.4, marker=marker)
            axes.set_xlim(left=0)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        across = max(1, min(len(curves), 55 * columns // (max(map(len, curves)) + 8)))
        figure.legend(lines, list(curves), loc="outside upper center", ncols=across)
        for suffix in ("svg", "pdf", "png"):
            figure.savefig(content := io.BytesIO(), format=suffix, dpi=300, bbox_inches="tight")
            files[f"curves.{suffix}"] = content.getvalue()
    return files
