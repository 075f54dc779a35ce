"""Putting the page together. Its data is gzipped JSON in base64, so no name or transcript is ever read as HTML."""

import base64
import contextlib
import gzip
import json
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.evaluation.players.player import Player
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report.findings import Findings, tables_of
from gridarena.evaluation.report.page.reels import reel
from gridarena.evaluation.runs import read_metrics
from gridarena.evaluation.statistics.methods import folder_of
from gridarena.evaluation.tournament.matches import Records
from gridarena.evaluation.tournament.tournament import Tournament
from gridarena.files import write_atomically

MOST_POINTS = 200
CURVES = ("eval/strength", "game/return", "game/score", "game/turns", "game/violation_rate", "train/entropy")
_HERE = Path(__file__).parent
_SCRIPTS = ("dom.js", "charts.js", "curves.js", "board.js", "seats.js", "viewer.js", "tables.js", "main.js")


def write_tournament_page(
    path: Path, tournament: Tournament, findings: Findings, records: Records, replays: Mapping[int, Replay]
) -> None:
    source, players, reels = tournament.source, tournament.players, []
    for number, replay in replays.items() if source.has_pictures else ():
        lineup = records.lineups[number].tolist()
        reels.append(reel(replay, str(number), [players[index] for index in lineup], lineup))
    summary = f"{records.finished.sum():,} games, with seats rotated and seeds shared."
    if unfinished := len(findings["unfinished"]):
        summary += f" {unfinished} more are unfinished, and count for nobody."
    write_page(
        path,
        game=source.name,
        summary=summary,
        players=[player.name for player in players],
        reels=reels,
        settings={key: findings[key] for key in ("env", "seed", "sample")},
        tables={name: table._asdict() for name, table in tables_of(findings, source).items()},
        curves=_curves(players),
    )


def _curves(players: Sequence[Player]) -> dict[str, dict[str, list[list[float]]]]:
    """For each metric and run, points of (agent steps, value). Neighbours are averaged to keep them few."""
    curves: dict[str, dict[str, list[list[float]]]] = {name: {} for name in CURVES}
    for run in dict.fromkeys(folder.parent for folder in map(folder_of, players) if folder):
        with contextlib.suppress(OSError):
            lines = read_metrics(run)
            for name in CURVES:
                if points := [(line["agent_steps"], line[name]) for line in lines if name in line]:
                    parts = np.array_split(np.array(points), min(len(points), MOST_POINTS))
                    curves[name][str(run)] = [part.mean(axis=0).tolist() for part in parts]
    return {name: runs for name, runs in curves.items() if runs}


def write_page(path: Path, **data: Any) -> None:
    """`main.js` says what it shows."""
    content = json.dumps(data, separators=(",", ":"), default=int)  # a picture may hold NumPy's integers
    page = string.Template(_read("report.html")).substitute(
        style=_read("report.css"),
        script="\n".join(map(_read, _SCRIPTS)),
        data=base64.b64encode(gzip.compress(content.encode(), compresslevel=6, mtime=0)).decode(),
    )
    write_atomically(path, page.encode())


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
