"""What the user sees during training: a live panel on a terminal, plain lines anywhere else."""

import contextlib
import math
import os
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
    "league/rating": ("rating", _WHOLE),
    "replay/survival_rate": ("retries survived", _PERCENT),
}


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
        self._last_line = -math.inf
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
                        f"evaluating: {done:,} of {games:,} games",
                        time.monotonic() + (0.25 if live else LINE_EVERY_SECONDS),
                    )
                    live.update(Text(line), refresh=True) if live else self.say(line)
                return False

            yield count

    def show(self, metrics: Mapping[str, float], done: float) -> None:
        """`done` is the share of the budget that is spent."""
        self._latest |= metrics
        done, seconds = min(1.0, done), metrics["seconds"]
        headline = f"{done:4.0%} {seconds:5.0f} s {metrics['agent_steps']:>12,} steps"
        if self._live is not None:
            if seconds - self._last_line >= 0.25 or done == 1:
                self._live.update(self._panel(headline, done), refresh=True)
                self._last_line = seconds
        elif seconds - self._last_line >= LINE_EVERY_SECONDS or done == 1:
            self.say("  ".join([headline, *(f"{label} {value}" for label, value in self._figures())]))
            self._last_line = seconds

    def _figures(self) -> list[tuple[str, str]]:
        shown = dict(_SHOWN)
        for name in self._latest:
            match name.split("/"):
                case ["eval", opponent, "win_rate"]:
                    shown[name] = (f"wins v {opponent}", _PERCENT)
                case ["game", role, "return"]:
                    shown.pop("game/return", None)
                    shown[name] = (f"return of {role}", written)
                case ["eval", "win_rate"]:
                    shown[name] = ("wins", _PERCENT)
        return [(label, write(self._latest[name])) for name, (label, write) in shown.items() if name in self._latest]

    def _panel(self, headline: str, done: float) -> RenderableType:
        top = Table.grid(padding=(0, 1))
        top.add_row(ProgressBar(1.0, done, width=30), Text(headline))
        figures = Table.grid(padding=(0, 2))
        figures.add_column(style="dim")
        figures.add_column(justify="right", style="bold")
        for label, value in self._figures():
            figures.add_row(Text(label), value)
        return Group(top, figures)
