"""Putting the page together. Its data is gzipped JSON in base64, so no name or transcript is ever read as HTML."""

import base64
import gzip
import itertools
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
from gridarena.evaluation.runs import put_on_one_scale, read_metrics
from gridarena.evaluation.statistics.methods import folder_of, methods_of
from gridarena.evaluation.tournament.matches import Records
from gridarena.evaluation.tournament.tournament import Tournament
from gridarena.files import write_atomically
from gridarena.models.places import METRICS_FILE

MOST_POINTS, MOST_OFFERED = 200, 20
CURVES = ("eval/strength", "game/return", "game/score", "game/turns", "game/violation_rate", "train/entropy")
_HERE = Path(__file__).parent
_SCRIPTS = ("dom.js", "charts.js", "curves.js", "board.js", "seats.js", "viewer.js", "tables.js", "main.js")


def write_tournament_page(
    path: Path, tournament: Tournament, findings: Findings, records: Records, replays: Mapping[int, Replay]
) -> None:
    source, players, reels = tournament.source, tournament.players, []
    names = [player.name for player in players]
    for number, replay in replays.items() if source.has_pictures else ():
        lineup = records.lineups[number].tolist()
        reels.append(reel(replay, str(number), tournament.seated(lineup), lineup, names))
    summary = f"{records.finished.sum():,} games, with seats rotated and seeds shared."
    if unfinished := len(findings["unfinished"]):
        summary += f" {unfinished} more are unfinished, and count for nobody."
    write_page(
        path,
        game=source.name,
        summary=summary,
        players=names,
        reels=reels,
        losses=[
            {
                "count": len(each),
                "others": [number for number in each[: len(replays) + MOST_OFFERED].tolist() if number not in replays][
                    :MOST_OFFERED
                ],
            }
            for each in tournament.losses(records)
        ],
        settings={key: findings[key] for key in ("env", "seed", "sample")},
        tables={name: table._asdict() for name, table in tables_of(findings, source).items()},
        curves=_curves(players),
    )


def _curves(players: Sequence[Player]) -> dict[str, list[dict[str, Any]]]:
    """For each metric, each run's method and points of (agent steps, value). Neighbours are averaged."""
    folders = {index: folder.parent for index, folder in enumerate(map(folder_of, players)) if folder}
    methods = {folders[index]: name for name, runs in methods_of(players).items() for index in runs.values()}
    runs = {run: read_metrics(run) for run in folders.values() if (run / METRICS_FILE).is_file()}
    put_on_one_scale(runs)
    curves: dict[str, list[dict[str, Any]]] = {}
    for name, (run, lines) in itertools.product(CURVES, runs.items()):
        if points := [(line["agent_steps"], line[name]) for line in lines if name in line]:
            means = [part.mean(axis=0).tolist() for part in np.array_split(points, min(len(points), MOST_POINTS))]
            curves.setdefault(name, []).append({"run": str(run), "method": methods.get(run, str(run)), "points": means})
    return curves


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
