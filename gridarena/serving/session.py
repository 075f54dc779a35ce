"""One snake's part in one game of the official server."""

import collections
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.official.api import Request
from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.envs.sim.actor import Actor
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.search_actor import Budget, SearchActor
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player, Trained

FIRST_LATENCY = 0.2  # as a share of the timeout, until one has been measured
LATENCIES_KEPT = 20


class Session:
    def __init__(self, request: Request) -> None:
        self._ids, self._options = [snake.id for snake in request.living()], request.options()
        if request.you.id not in self._ids:
            raise InputError("you: it is not among the living snakes of board.snakes")
        self.seat = self._ids.index(request.you.id)
        self.game = _game(json.dumps({**self._options, "num_snakes": len(self._ids)}))
        self._seats, self._seeds = np.arange(len(self._ids))[None] == self.seat, np.random.default_rng()
        self._scripted, self._own = self.game.simulator(1), self.game.simulator(1)
        self._actor: Actor | None = None
        self._delays, self._last_answer = collections.deque[float](maxlen=LATENCIES_KEPT), (-2, 0.0)

    def fits(self, request: Request) -> bool:
        return request.options() == self._options and all(snake.id in self._ids for snake in request.living())

    def position(self, request: Request) -> dict[str, Any]:
        return request.position(self._ids).model_dump()

    def seconds_for(self, request: Request) -> float:
        """The timeout, less the most that the network has lately added to an answer."""
        timeout, (turn, spent), latency = request.game.timeout / 1000, self._last_answer, request.latency() / 1000
        if latency and turn == request.turn - 1:  # a late answer is reported as about the timeout, whatever it took
            self._delays.append(max(0.0, latency - spent) * (2 if latency >= timeout else 1))
        return timeout - max(self._delays, default=FIRST_LATENCY * timeout)

    def note_answer(self, request: Request, seconds: float) -> None:
        self._last_answer = request.turn, seconds

    def safe_moves(self, position: dict[str, Any]) -> Array:
        """(1, seats), with the strongest scripted player's move, which takes microseconds."""
        simulator, moves = self._scripted, self._scripted.blank_moves()
        simulator.reset(ONLY, self._seeds.integers(2**63, size=1), {"position": position})
        simulator.play_scripted(self.game.player_names[-1], self._seats & simulator.acting, moves)
        return moves

    def think(self, player: Player, position: dict[str, Any], moves: Array, cores: Callable[[], int]) -> Iterator[None]:
        """Improve the `moves` in short steps, for as long as it is iterated. `cores` tells how many it may use."""
        simulator = self._own
        if self._actor is None:
            self._actor = _joined(player, self.game, simulator)
            simulator.reset(ONLY, self._seeds.integers(2**63, size=1), {"position": position})
        else:
            simulator.turns += 1
            simulator.overwrite(0, position)
            simulator.observe()
        if not simulator.acting[0, self.seat] or simulator.acting.sum() < self.game.rules.fewest_snakes:
            return  # the official CLI asks once more after the end
        if isinstance(self._actor, SearchActor):
            self._actor.cores = cores()
            for _ in self._actor.search(0, self._seats[0], moves[0], self._actor.budget or Budget()):
                yield
                self._actor.cores = cores()
        else:
            self._actor.act(self._seats, moves)


@functools.lru_cache(maxsize=64)
def _game(options: str) -> OfficialBattlesnake:
    return OfficialBattlesnake.create(json.loads(options))


def _joined(player: Player, game: OfficialBattlesnake, simulator: ArraySimulator) -> Actor:
    if isinstance(player, Trained):
        from gridarena.models.policy import check_fit  # scripted players need no torch

        check_fit(player.policy, game, player.name)
    return player.join(game, simulator)
