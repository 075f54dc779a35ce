"""What the user sees during training: a live panel on a terminal, plain lines anywhere else."""

import contextlib
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from gridarena.evaluation.report.digits import written

LINE_EVERY_SECONDS, FIRST_LINE_SECONDS = 10, 3
ROUNDING = 1e-5
Figures = list[tuple[str, str]]  # each a label and a value
_SIDE = re.compile(r"game/([^/]+)/return")
_WHOLE, _PERCENT = "{:z,.0f}".format, "{:.0%}".format
_SHOWN: dict[str, tuple[str, Callable[[float], str]]] = {  # metric: (label, how it is written)
    "speed/agent_steps_per_second": ("steps/s", _WHOLE),
    "game/return": ("return", written),
    "game/score": ("score", written),
    "game/turns": ("turns", _WHOLE),
    "game/violation_rate": ("violations", "{:.1%}".format),
    "safety/multiplier": ("multiplier", written),
    "train/entropy": ("entropy", "{:.2f}".format),
    "train/epsilon": ("epsilon", "{:.2f}".format),
    "replay/survival_rate": ("retries survived", _PERCENT),
}
STRENGTH_ENDS = "", "_low", "_high"


def strength_in(metrics: Mapping[str, float], prefix: str, write: Callable[[float], str] = _WHOLE) -> str:
    """With its interval, if it has one."""
    value, *ends = (write(metrics[name]) for end in STRENGTH_ENDS if (name := f"{prefix}/strength{end}") in metrics)
    return f"{value} ({' to '.join(ends)})" if ends else value


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The run goes on when its reader has gone."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Progress:
    def __init__(self, quiet: bool = False, file: TextIO | None = None) -> None:
        width = 116 if file else None
        self.console = _Console(highlight=False, markup=False, quiet=quiet, file=file, width=width, force_jupyter=False)
        self._live: Live | None = None
        self._latest: dict[str, float] = {}
        self._judged: Mapping[str, float] = {}
        """The metrics of the last iteration that had an evaluation."""
        self._is_zero_sum, self._last_line = True, -math.inf
        self._warned: set[str] = set()

    def say(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def warn(self, message: str) -> None:
        print(f"warning: {message}", file=sys.stderr, flush=True)

    def warn_once(self, warnings: Mapping[str, str]) -> None:
        """Of each kind."""
        for kind in [kind for kind in warnings if kind not in self._warned]:
            self._warned.add(kind)
            self.warn(warnings[kind])

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if not self.console.is_interactive:
            yield
            return
        with Live(console=self.console, auto_refresh=False) as self._live:
            yield

    @contextlib.contextmanager
    def evaluating(self, games: int) -> Iterator[Callable[[int], bool]]:
        """Yields a function to tell of games that have ended. In a log, a quick evaluation leaves no line."""
        done, is_live = 0, self.console.is_interactive
        due = time.monotonic() + FIRST_LINE_SECONDS * (not is_live)
        with (
            Live(console=self.console, auto_refresh=False, transient=True)
            if is_live
            else contextlib.nullcontext() as live
        ):

            def count(ended: int) -> bool:
                nonlocal done, due
                done += ended
                if time.monotonic() >= due:
                    line, due = (
                        f"evaluating: {done:,} of {max(done, games):,} games",
                        time.monotonic() + (0.25 if live else LINE_EVERY_SECONDS),
                    )
                    live.update(Text(line), refresh=True) if live else self.say(line)
                return False

            yield count

    def show(self, metrics: Mapping[str, float], done: float) -> None:
        """`done` is the share of the budget that is spent. In a log, an evaluation has a line of its own."""
        self._latest |= metrics
        sides = [abs(value) for name, value in metrics.items() if _SIDE.fullmatch(name)]
        self._is_zero_sum &= abs(metrics.get("game/return", 0)) <= ROUNDING * max(sides, default=0)
        if is_judged := "eval/strength" in metrics:
            self._judged = metrics
        done, seconds = min(1.0, done), metrics["seconds"]
        if not (is_judged or done == 1 or seconds - self._last_line >= (0.25 if self._live else LINE_EVERY_SECONDS)):
            return
        headline, self._last_line = f"{done:4.0%} {seconds:5.0f} s {metrics['agent_steps']:>12,} steps", seconds
        if self._live is not None:
            self._live.update(self._panel(headline, done), refresh=True)
            return
        self.say(_line(headline, self._of_training()))
        if is_judged:
            self.say(_line("evaluation".rjust(len(headline)), self._of_evaluation()))

    def _of_training(self) -> Figures:
        """The mean of the seats' returns is left out where they are not alike, or where they cancel out."""
        figures = {name: (label, write) for name, (label, write) in _SHOWN.items() if name in self._latest}
        sides = {name: side[1] for name in self._latest if (side := _SIDE.fullmatch(name))}
        if sides and (self._is_zero_sum or "team_0" not in sides.values()):
            figures.pop("game/return", None)
            figures |= {name: (f"return of {side}", written) for name, side in sides.items()}
        return [(label, write(self._latest[name])) for name, (label, write) in figures.items()]

    def _of_evaluation(self) -> Figures:
        if "eval/return_mean" in self._judged:  # which is the strength of a lone team
            figures = [("return", strength_in(self._judged, "eval", written))]
        else:
            figures = [("strength", strength_in(self._judged, "eval"))]
        for name, value in self._judged.items():
            if wins := re.fullmatch(r"eval/(?:(.+)/)?win_rate", name):
                figures.append((f"wins v {wins[1]}" if wins[1] else "wins", _PERCENT(value)))
        if "eval/exploitability" in self._judged:
            figures.append(("exploitability", written(self._judged["eval/exploitability"])))
        return figures

    def _panel(self, headline: str, done: float) -> RenderableType:
        top = Table.grid(padding=(0, 1))
        top.add_row(ProgressBar(1.0, done, width=30), Text(headline))
        figures = Table.grid(padding=(0, 2))
        figures.add_column(style="dim")
        figures.add_column(justify="right", style="bold")
        rows = self._of_training()
        if self._judged:
            rows += [("", ""), ("evaluation at", f"{self._judged['agent_steps']:,} steps"), *self._of_evaluation()]
        for label, value in rows:
            figures.add_row(Text(label), value)
        return Group(top, figures)


def _line(headline: str, figures: Figures) -> str:
    return "  ".join([headline, *(f"{label} {value}" for label, value in figures)])
