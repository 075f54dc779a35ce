"""Every exchange with a language model, a line each, written as it happens.

A tournament that is run again takes its replies from here, so its games come back to where they stood.
"""

import collections
import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gridarena.errors import InputError, require_format
from gridarena.files import write_atomically

JOURNAL_FORMAT = 2

Kind = Literal["move", "invalid", "cut_off", "outage"]
WHOLE = ("move", "invalid")


class Exchange(NamedTuple):
    player: str
    game: int
    turn: int
    seat: int
    kind: Kind
    prompt: str
    reply: str
    """For an outage, its reason."""
    tokens: int = 0


class Journal:
    def __init__(self, path: Path, tournament: str, urls: Mapping[str, str | None]) -> None:
        """`tournament` is a digest of all that decides the games, and `urls` has the endpoint of each player."""
        self._path, self._urls, self._lock = path, urls, threading.Lock()
        self._by_game: dict[int, list[Exchange]] = collections.defaultdict(list)
        self._counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        found, lines = _read(path) if path.exists() else (tournament, [])
        if found != tournament:
            if any(exchange.kind in WHOLE for exchange, _ in lines):
                raise InputError(
                    f"out: {path} holds the transcripts of another tournament. Give the same players, game, seed, "
                    "number of games, llm.temperature and llm.extra to resume it, or choose another out"
                )
            lines = []  # nothing was decided, so the settings that failed may be changed
        kept = []
        for exchange, url in lines:
            player = exchange.player
            if url in (None, urls.get(player)):
                kept.append(_line(exchange, url))
                self._take(exchange)
            elif exchange.kind in WHOLE:
                raise InputError(
                    f"out: {path} holds replies of {player} from {url}, and it would now ask {urls.get(player)}. "
                    "Give the same llm.url to resume it, or choose another out"
                )
        heading = json.dumps({"format": JOURNAL_FORMAT, "tournament": tournament}) + "\n"
        write_atomically(path, (heading + "".join(kept)).encode())

    def add(self, exchange: Exchange) -> None:
        with self._lock, self._path.open("a") as file:
            file.write(_line(exchange, self._urls[exchange.player]))
            self._take(exchange)

    def of_game(self, game: int) -> list[Exchange]:
        with self._lock:
            return list(self._by_game.get(game, ()))

    def figures(self, player: str) -> dict[str, Any]:
        counts = self._counts[player]
        return {
            "valid_moves": counts["move"],
            "invalid_moves": counts["invalid"],
            "cut_off_replies": counts["cut_off"],
            "outages": counts["outage"],
            "tokens": counts["tokens"],
        }

    def _take(self, exchange: Exchange) -> None:
        self._by_game[exchange.game].append(exchange)
        self._counts[exchange.player].update({exchange.kind: 1, "tokens": exchange.tokens})


def _line(exchange: Exchange, url: str | None) -> str:
    """`url` is who was asked. None for a callable, and in format 1, which did not say."""
    return json.dumps(exchange._asdict() | {"url": url}) + "\n"


def _read(path: Path) -> tuple[str, list[tuple[Exchange, str | None]]]:
    """Its tournament's digest and its lines, less a last line that is torn."""
    try:
        heading, *stored = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        require_format(heading["format"], JOURNAL_FORMAT)
        lines = []
        for fields in stored:
            url = None if heading["format"] == 1 else fields.pop("url")
            lines.append((Exchange(**fields), url))
        return heading["tournament"], lines
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"out: {path} cannot be read ({error}); choose another out") from None
