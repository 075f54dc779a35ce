"""A player in many games at once, each with a deadline.

The games take turns on a thread for each core, a few milliseconds at a time. An answer never waits for them: at its
deadline it is the best move so far.
"""

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

import numpy as np

from gridarena.envs.adapters.single import ONLY
from gridarena.envs.official.api import Request
from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.envs.snakes.board import DIRECTION_NAMES
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player
from gridarena.machine import available_cpus
from gridarena.serving.fallback import Fallback
from gridarena.serving.recorder import Recorder
from gridarena.serving.session import Session
from gridarena.serving.warner import Warner

MOST_GAMES = 64
MOST_SESSIONS = 24  # each may hold a search tree of tens of megabytes
WARM_UP_TURNS, WARM_UP_STEPS = 3, 8


class Call(NamedTuple):
    request: Request
    arrived: float
    is_abandoned: Callable[[], Awaitable[bool]]  # whether its client has left

    @property
    def key(self) -> tuple[str, str]:
        return self.request.game.id, self.request.you.id


@dataclasses.dataclass
class _Game:
    file: str
    session: Session | None = None
    heard: float = 0.0
    last_request: Request | None = None
    is_readable: bool = True
    thinking: asyncio.Task[None] | None = None

    def session_for(self, request: Request) -> Session:
        if self.session is None or not self.session.fits(request):
            self.session, self.is_readable = Session(request), True
        return self.session


class Snake:
    def __init__(
        self, player: Player, recorder: Recorder, margin: float, forget_seconds: float, think_seconds: float
    ) -> None:
        self._player, self._recorder, self._margin, self._forget_seconds = player, recorder, margin, forget_seconds
        self._think_seconds = think_seconds
        self._core_count, self._thinkers = available_cpus(), 0
        self._cores = concurrent.futures.ThreadPoolExecutor(self._core_count)
        self.games: dict[tuple[str, str], _Game] = {}
        self._warner = Warner()

    def warm_up(self, game: OfficialBattlesnake) -> None:
        """Go the way of a request, so that nothing is left to compile or import."""
        simulator, session = game.simulator(1), None
        simulator.reset(ONLY, np.zeros(1, np.uint64))
        for _ in range(WARM_UP_TURNS):
            request = Request.parse(game.request(simulator.state, 0, 0))
            session = session or Session(request)
            moves = session.safe_moves(position := session.position(request))
            list(itertools.islice(session.think(self._player, position, moves, self._cores_each), WARM_UP_STEPS))

    async def start(self, call: Call) -> dict[str, str]:
        game, request = self._game_of(call)
        with contextlib.suppress(InputError):  # its moves will be the fallback's
            game.session_for(request)
        return {}

    async def move(self, call: Call) -> dict[str, str]:
        if not call.request.you.body:
            raise InputError("you.body: it is empty, so there is no snake to move")
        game, request = self._game_of(call)
        try:
            wanted = await self._players_move(game, request, call)
        except InputError:
            wanted = None
            self._warner.once(f"a plain fallback moves for {self._player.name} on boards that our rules cannot hold")
        move = DIRECTION_NAMES[Fallback(request).move(wanted)]
        self._recorder.add(game.file, call.request, move=move)
        return {"move": move}

    async def end(self, call: Call) -> dict[str, str]:
        if game := self.games.pop(call.key, None):
            self._recorder.add(game.file, call.request, end=True)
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
        """A game may be met in its middle, as after a restart. Those that have been silent longest make room."""
        game = self.games.get(call.key)
        request = call.request.without_corpses(game.last_request if game else None)
        if game is None:
            game = self.games[call.key] = _Game(self._recorder.file_for(call.key))
        game.heard, game.last_request = call.arrived, call.request
        quietest_first = sorted(self.games, key=lambda key: self.games[key].heard)
        for key in quietest_first[:-MOST_SESSIONS]:
            self.games[key].session = None
        for key in quietest_first[:-MOST_GAMES]:
            del self.games[key]
        return game, request

    async def _players_move(self, game: _Game, request: Request, call: Call) -> int:
        """Raises an InputError if our rules cannot hold the board."""
        session = game.session_for(request)
        moves = session.safe_moves(position := session.position(request))
        seconds = session.seconds_for(request) - self._margin * request.game.timeout / 1000
        deadline = call.arrived + min(seconds, self._think_seconds)
        if game.is_readable:
            steps = session.think(self._player, position, moves, self._cores_each)
            game.thinking = asyncio.create_task(self._think(game, game.thinking, steps, call, deadline))
            await asyncio.wait([game.thinking], timeout=deadline - time.monotonic())
        session.note_answer(request, time.monotonic() - call.arrived)
        return int(moves[0, session.seat])

    async def _think(
        self, game: _Game, last: asyncio.Task[None] | None, steps: Iterator[None], call: Call, until: float
    ) -> None:
        if last:
            await last  # its final step may still be under way
        loop, is_done = asyncio.get_running_loop(), False
        self._thinkers += 1
        try:
            while not is_done and time.monotonic() < until and not await call.is_abandoned():
                is_done = bool(await loop.run_in_executor(self._cores, next, steps, True))
        except Exception as error:  # a user's player may raise anything
            game.is_readable = False
            self._warner.once(f"flood_fill takes over where {self._player.name} fails: {error}")
        finally:
            self._thinkers -= 1

    def _cores_each(self) -> int:
        return max(1, self._core_count // max(1, self._thinkers))
