"""The player `http://host:port`: any snake server, asked as the official engine asks it."""

import concurrent.futures
import contextlib
import json
import time
import uuid
from typing import Any, cast

import httpx
import numpy as np

from gridarena.arrays import Array
from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Outcome, Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player

SCHEMES = ("http", "https")
REQUESTS_AT_ONCE, MOST_ANSWER_BYTES = 4, 2**16
GREETING_SECONDS = 10


class Remote(Player):
    def __init__(self, url: str, source: Source) -> None:
        if not isinstance(source, OfficialBattlesnake):
            raise InputError(f"players: {url} is a snake server, which plays env={OfficialBattlesnake.name}")
        try:
            with httpx.Client(base_url=url, trust_env=False) as client:
                _ask(client, "GET", "/", None, GREETING_SECONDS)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise InputError(f"players: {url} does not answer GET / with JSON: {error}") from None
        self.name = url

    def join(self, source: Source, simulator: Simulator) -> Actor:
        if not isinstance(simulator, ArraySimulator):
            raise InputError(f"{self.name} needs runner=batched")
        return _RemoteActor(self.name, simulator)


class _RemoteActor:
    def __init__(self, url: str, simulator: ArraySimulator) -> None:
        self._url, self._simulator, self._game = url, simulator, cast(OfficialBattlesnake, simulator.game)
        self._client = httpx.Client(base_url=url, trust_env=False)
        self._ids: dict[tuple[int, int], tuple[str, int, int]] = {}
        """For each game and seat that has had its /start: the game's id, and the seed and turn of its last /move."""
        simulator.listeners.append(self._tell_endings)
        simulator.closers.append(self._client.close)

    def act(self, seats: Array, moves: Array) -> None:
        places = [(game, seat) for game, seat in np.argwhere(seats).tolist()]
        if places:
            with concurrent.futures.ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                moves[seats] = list(pool.map(self._move, places))

    def _move(self, place: tuple[int, int]) -> int:
        seed, turn = int(self._simulator.seeds[place[0]]), int(self._simulator.turns[place[0]])
        game_id, *last = self._ids.get(place, ("", 0, 0))
        is_new = not game_id or last != [seed, turn - 1]  # a retry in failure replay is a new game too
        self._ids[place] = str(uuid.uuid4()) if is_new else game_id, seed, turn
        if is_new:
            self._post("/start", place)
        answer = self._post("/move", place)
        move = answer.get("move") if isinstance(answer, dict) else None
        if isinstance(move, str) and move in self._game.keys:
            return self._game.keys[move]
        self._game.warnings[self._url] = (
            f"{self._url} was late or gave no move at times, and its snake then went straight"
        )
        return int(self._simulator.state.heading[place])

    def _tell_endings(self, outcome: Outcome) -> None:
        for place in [place for place in self._ids if outcome.ended[place[0]]]:
            if self._ids[place][1] == self._simulator.seeds[place[0]]:
                self._post("/end", place)
            del self._ids[place]

    def _post(self, path: str, place: tuple[int, int]) -> Any:
        """None for an answer that is late or bad."""
        body = self._game.request(self._simulator.state, *place, self._ids[place][0])
        for snake in (body["you"], *body["board"]["snakes"]):
            snake["name"] = self._url[:256] if snake["id"] == body["you"]["id"] else snake["name"]
        with contextlib.suppress(httpx.HTTPError, ValueError, RecursionError):
            return _ask(self._client, "POST", path, body, self._game.options.timeout / 1000)
        return None


def _ask(client: httpx.Client, method: str, path: str, body: Any, seconds: float) -> Any:
    """The time covers the whole round trip, which httpx's own limits do not."""
    deadline, content = time.monotonic() + seconds, b""
    with client.stream(method, path, json=body, timeout=seconds) as response:
        for chunk in response.iter_bytes():
            content += chunk
            if time.monotonic() > deadline or len(content) > MOST_ANSWER_BYTES:
                raise ValueError("its answer is late or too long")
    if response.status_code != httpx.codes.OK:
        raise ValueError(f"its status is {response.status_code}")
    return json.loads(content)
