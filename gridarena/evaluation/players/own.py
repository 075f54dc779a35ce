"""A user's own class as a player: `python:module.Class`."""

import contextlib
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.single import checked_action
from gridarena.envs.custom.simulator import CustomSimulator
from gridarena.envs.game import Game
from gridarena.envs.registry import locate
from gridarena.envs.sim.actor import Actor, SeatBySeat
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.player import Player


class Own(Player):
    """Each seat of each game gets an instance of its own, whose `act(observation, info)` returns an action."""

    def __init__(self, name: str, path: str, source: Source) -> None:
        kind = locate(path, "players")
        if not (isinstance(kind, type) and callable(getattr(kind, "act", None))):
            raise InputError(f"players: {path} should be a class with a method act(observation, info)")
        try:
            kind()
            source.with_view(getattr(kind, "view", {}))
        except (TypeError, InputError) as error:
            raise InputError(
                f"players: {path} cannot be made with no arguments, or its view does not fit: {error}"
            ) from None
        self.name, self.kind = name, kind

    def join(self, source: Source, simulator: Simulator) -> Actor:
        view = getattr(self.kind, "view", None) or _usual_view(source)
        observer, seen_as = simulator.observer(view=view), source.with_view(view) if view else source
        instances: dict[tuple[int, int], tuple[int, Any]] = {}
        has_instance = simulator.memory("instance", (), np.bool_)

        def instance(game: int, seat: int) -> Any:
            seed = simulator.seeds[game]  # an instance is in no snapshot, so a retry or a resume gets a new one
            if not has_instance[game, seat] or instances.get((game, seat), [None])[0] != seed:
                instances[game, seat], has_instance[game, seat] = (seed, self.kind()), True
            return instances[game, seat][1]

        if isinstance(simulator, CustomSimulator):
            return SeatBySeat(
                lambda games, seats: [
                    simulator.ask(instance(game, seat).act, game, seat, self.name)
                    for game, seat in zip(games.tolist(), seats.tolist(), strict=True)
                ]
            )

        def act(game: int, seat: int) -> int:
            planes, features, mask = (part[game, seat].copy() for part in observer.observation)
            info = {"agent": source.agents[seat], "action_mask": mask.astype(np.int8), "features": features}
            if isinstance(simulator, ArraySimulator) and isinstance(seen_as, Game):
                planes = seen_as.view.to_observation(planes)
                with contextlib.suppress(InputError):  # not every game has positions
                    info["position"] = simulator.game.position(simulator.state, game)
            return checked_action(instance(game, seat).act(planes, info), seen_as.inputs.actions, self.name)

        def choose(games: Array, seats: Array) -> Array:
            moves: Array = observer.moves[games, seats, list(map(act, games.tolist(), seats.tolist()))]
            return moves

        return SeatBySeat(choose)


def _usual_view(source: Source) -> dict[str, Any] | None:
    """The game's, with the game's own actions whatever its networks have."""
    if not isinstance(source, Game):
        return None
    return {key: value for key, value in source.view_config().items() if key not in source.network_options}
