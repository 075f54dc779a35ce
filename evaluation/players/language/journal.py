"""Every exchange with a language model, a line each, written as it happens.

A tournament that is run again takes its replies from here, so its games come back to where they stood.
"""

import collections
import json
import threading
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gridarena.errors import InputError, require_format
from gridarena.files import write_atomically

JOURNAL_FORMAT = 1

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
    def __init__(self, path: Path, tournament: str, alias: str) -> None:
        """`tournament` is a digest of all that decides the games, and `alias` another that the file may have."""
        self._path, self._lock = path, threading.Lock()
        self._by_game: dict[int, list[Exchange]] = collections.defaultdict(list)
        self._counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        heading = {"format": JOURNAL_FORMAT, "tournament": tournament}
        found, exchanges = _read(path) if path.exists() else (heading, [])
        if found not in (heading, heading | {"tournament": alias}):
            if any(each.kind in WHOLE for each in exchanges):
                raise InputError(
                    f"out: {path} holds the transcripts of another tournament. Give the same players, game, seed, "
                    "number of games, llm.temperature and llm.extra to resume it, or choose another out"
                )
            exchanges = []  # nothing was decided, so the settings that failed may be changed
        lines = (json.dumps(line) + "\n" for line in (heading, *(each._asdict() for each in exchanges)))
        write_atomically(path, "".join(lines).encode())
        for exchange in exchanges:
            self._take(exchange)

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


def _read(path: Path) -> tuple[dict[str, Any], list[Exchange]]:
    """Its heading and its exchanges, less a last line that is torn."""
    try:
        heading, *lines = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        require_format(heading["format"], JOURNAL_FORMAT)
        return heading, [Exchange(**line) for line in lines]
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"out: {path} cannot be read ({error}); choose another out") from None
