"""Every exchange with a language model, a line each, written as it happens.

A tournament that is run again takes its replies from here, so its games come back to where they stood.
"""

import collections
import json
import threading
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gridarena.errors import InputError
from gridarena.files import write_atomically

JOURNAL_FORMAT = 1

Kind = Literal["move", "invalid", "cut_off", "outage"]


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
    def __init__(self, path: Path, tournament: str) -> None:
        """`tournament` is a digest of all that decides the games."""
        self._path, self._lock = path, threading.Lock()
        self._by_game: dict[int, list[Exchange]] = collections.defaultdict(list)
        self._counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        heading = {"format": JOURNAL_FORMAT, "tournament": tournament}
        if not path.exists():
            write_atomically(path, json.dumps(heading).encode() + b"\n")
        *lines, torn = path.read_bytes().split(b"\n")
        try:
            if json.loads(lines[0]) != heading:
                raise InputError(
                    f"out: {path} holds the transcripts of another tournament or another format. Give the same "
                    "players, game, seed and number of games to resume it, or choose another out"
                )
            for line in lines[1:]:
                self._take(Exchange(**json.loads(line)))
        except (json.JSONDecodeError, UnicodeDecodeError, TypeError, IndexError):
            raise InputError(f"out: {path} is damaged; choose another out") from None
        if torn:
            write_atomically(path, b"\n".join([*lines, b""]))

    def add(self, exchange: Exchange) -> None:
        with self._lock, self._path.open("a") as file:
            file.write(json.dumps(exchange._asdict()) + "\n")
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
