"""Results as a terminal table, as `results.json`, and as a GIF of a game."""

import io
import json
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gridarena.envs.array_batch import ArrayBatch
from gridarena.envs.game import Game
from gridarena.envs.single import ONLY
from gridarena.evaluation.matches import Schedule, choose_moves
from gridarena.evaluation.players import Player
from gridarena.files import write_atomically

RESULTS_FORMAT = 1
MOST_GIF_FRAMES = 400
_HEADINGS = {
    "win_rate": "wins",
    "draw_rate": "draws",
    "rank_mean": "rank",
    "score_mean": "score",
    "return_mean": "return",
    "violation_rate": "violations",
    "truncation_rate": "cut off",
}


def print_table(console: Console, rows: Sequence[Mapping[str, Any]], title: str, heading: str = "player") -> None:
    """Rows of `summarize`'s figures, each with a `name`. An interval stands under its figure."""
    shown = [key for key in _HEADINGS if key in rows[0]]
    if not any(row["truncation_rate"] for row in rows):
        shown.remove("truncation_rate")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column(heading, overflow="fold")
    for name in ("games", *(_HEADINGS[key] for key in shown)):
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(Text(row["name"]), f"{row['games']:,}", *(_cell(row, key) for key in shown))
    if not console.is_terminal:  # a log has no width to keep to
        console = Console(file=console.file, width=1000)
    console.print(Text(title), table, sep="\n")


def _cell(row: Mapping[str, Any], key: str) -> Text:
    scale, digits, unit = (100, 1, "%") if key.endswith("_rate") else (1, 1 if abs(row[key]) >= 100 else 2, "")
    text = Text(f"{row[key] * scale:.{digits}f}{unit}", "bold")
    if interval := row[f"{key}_ci"]:
        text.append("\n" + "..".join(f"{end * scale:.{digits}f}" for end in interval), "dim not bold")
    return text


def write_results(path: Path, **content: Any) -> None:
    write_atomically(path, json.dumps({"format": RESULTS_FORMAT, **content}, indent=2).encode() + b"\n")


def write_gif(path: Path, game: Game[Any, Any], players: Sequence[Player], plan: Schedule) -> None:
    """The first game of the plan; of a long game, its last turns."""
    batch = ArrayBatch(game, 1)
    movers = [player.join(game, batch) for player in players]
    batch.reset(ONLY, plan.seeds[:1])
    turns = deque([batch.snapshot(ONLY)], MOST_GIF_FRAMES)
    while not batch.over[0]:
        batch.step(choose_moves(batch, plan.lineups[:1], movers))
        turns.append(batch.snapshot(ONLY))
    frames = []
    for turn in turns:
        batch.restore(ONLY, turn)
        frames.append(game.picture(batch.state, 0).quantize(128, Image.Quantize.FASTOCTREE))
    content, durations = io.BytesIO(), [110] * (len(frames) - 1) + [2000]
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    write_atomically(path, content.getvalue())
