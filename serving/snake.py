"""A player in many games at once, each with a deadline.

The games take turns on a thread for each core, a few milliseconds at a time. An answer never waits for them: at its
deadline it is the best move so far.
"""

import asyncio
import concurrent.futures
import dataclasses
import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gridarena.envs.adapters.single import ONLY
from gridarena.envs.official.api import Request
from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.envs.snakes.board import DIRECTION_NAMES
from gridarena.evaluation.players.player import Player
from gridarena.machine import available_cpus
from gridarena.serving.recorder import Recorder
from gridarena.serving.session import Session

MOST_GAMES, MOST_WARNINGS = 64, 100
WARM_UP_TURNS, WARM_UP_STEPS = 3, 8


class Call(NamedTuple):
    request: Request
    body: dict[str, Any]
    arrived: float

    @property
    def key(self) -> tuple[str, str]:
        return self.request.game.id, self.request.you.id


@dataclasses.dataclass
class _Game:
    session: Session
    file: str
    heard: float = 0.0
    last_request: Request | None = None
    is_readable: bool = True
    thinking: asyncio.Task[None] | None = None


class Snake:
    def __init__(self, player: Player, recorder: Recorder, margin: float, forget_seconds: float) -> None:
        self._player, self._recorder, self._margin, self._forget_seconds = player, recorder, margin, forget_seconds
        self._cores = concurrent.futures.ThreadPoolExecutor(available_cpus())
        self.games: dict[tuple[str, str], _Game] = {}
        self._warnings: set[str] = set()

    def warm_up(self, game: OfficialBattlesnake) -> None:
        """Go the way of a request, so that nothing is left to compile or import."""
        simulator, session = game.simulator(1), None
        simulator.reset(ONLY, np.zeros(1, np.uint64))
        for _ in range(WARM_UP_TURNS):
            request = Request.parse(game.request(simulator.state, 0, 0))
            session = session or Session(request)
            moves = session.safe_moves(position := session.position(request))
            list(itertools.islice(session.think(self._player, position, moves), WARM_UP_STEPS))

    async def start(self, call: Call) -> dict[str, str]:
        self._game_of(call)
        return {}

    async def move(self, call: Call) -> dict[str, str]:
        game, request = self._game_of(call)
        session = game.session
        deadline = call.arrived + session.seconds_for(request) - self._margin * request.game.timeout / 1000
        moves = session.safe_moves(position := session.position(request))
        if game.is_readable:
            steps = session.think(self._player, position, moves)
            game.thinking = asyncio.create_task(self._think(game, game.thinking, steps, deadline))
            await asyncio.wait([game.thinking], timeout=deadline - time.monotonic())
        move = DIRECTION_NAMES[moves[0, session.seat]]
        session.note_answer(request, time.monotonic() - call.arrived)
        self._recorder.add(game.file, call.body, move=move)
        return {"move": move}

    async def end(self, call: Call) -> dict[str, str]:
        if game := self.games.pop(call.key, None):
            self._recorder.add(game.file, call.body, end=True)
        return {}

    async def forget_idle_games(self) -> None:
        while True:
            await asyncio.sleep(self._forget_seconds / 4)
            long_ago = time.monotonic() - self._forget_seconds
            self.games = {key: game for key, game in self.games.items() if game.heard > long_ago}

    def close(self) -> None:
        self._cores.shutdown(wait=False, cancel_futures=True)
        self._recorder.close()

    def _game_of(self, call: Call) -> tuple[_Game, Request]:
        """A game may be met in its middle, as after a restart. The one that has been silent longest makes room."""
        game = self.games.get(call.key)
        request = call.request.without_corpses(game.last_request if game else None)
        if game is None or not game.session.fits(request):
            game = self.games[call.key] = _Game(Session(request), self._recorder.file_for(call.key))
        game.heard, game.last_request = call.arrived, call.request
        if len(self.games) > MOST_GAMES:
            del self.games[min(self.games, key=lambda key: self.games[key].heard)]
        return game, request

    async def _think(self, game: _Game, last: asyncio.Task[None] | None, steps: Iterator[None], until: float) -> None:
        if last:
            await last  # its final step may still be under way
        loop, is_done = asyncio.get_running_loop(), False
        try:
            while not is_done and time.monotonic() < until:
                is_done = bool(await loop.run_in_executor(self._cores, next, steps, True))
        except Exception as error:  # a user's player may raise anything
            game.is_readable = False
            self._warn(f"{game.session.game.player_names[-1]} takes over where {self._player.name} fails: {error}")

    def _warn(self, message: str) -> None:
        if message not in self._warnings and len(self._warnings) < MOST_WARNINGS:
            self._warnings.add(message)
            print(f"warning: {message}", file=sys.stderr, flush=True)
