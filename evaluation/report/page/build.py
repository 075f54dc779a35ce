"""Putting the page together. Its data is gzipped JSON in base64, so no name or transcript is ever read as HTML."""

import base64
import gzip
import json
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report.findings import Findings, tables_of
from gridarena.evaluation.report.page.reels import reel
from gridarena.evaluation.statistics.runs import learning_curves
from gridarena.evaluation.tournament.matches import Records
from gridarena.evaluation.tournament.tournament import Tournament
from gridarena.files import write_atomically

_HERE = Path(__file__).parent
_SCRIPTS = ("dom.js", "curves.js", "board.js", "viewer.js", "main.js")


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
        tables={name: table._asdict() for name, table in tables_of(findings).items()},
        curves=learning_curves(players),
    )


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
