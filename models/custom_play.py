"""A policy's actions in a user's own env, in that env's own terms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.apis import MaskInInfo, Parallel, Single
from gridarena.envs.custom.maker import blaming
from gridarena.envs.custom.recorder import Recorder
from gridarena.envs.custom.source import CustomSource
from gridarena.envs.sim.parts import blank_moves, part_table
from gridarena.errors import InputError
from gridarena.models.actor import choose
from gridarena.models.inference import Inference
from gridarena.models.network import Network


class CustomPlay:
    def __init__(self, source: CustomSource, networks: Sequence[Network], frames: int) -> None:
        self._source, self._recorder = source, Recorder(source, 1, frames)
        self._inference = Inference(networks, source.teams, self._recorder.observer.observation)
        self._parts = part_table([kind.inputs for kind in source.kind_of])
        tells_seats_apart = source.identity or frames > 1 or len(networks) > 1 or networks[0].memory_width
        self._must_know_who = len(source.agents) > 1 and tells_seats_apart
        self._turn = np.zeros(1, np.int64)

    def reset(self) -> None:
        self._recorder.clear(slice(None))
        self._turn[:] = self._inference.memory[:] = 0

    def act(self, observation: Any, info: Any, agent: Any, generator: np.random.Generator | None) -> Any:
        """With no `generator` it takes the likeliest actions."""
        source, (seats, is_one) = self._source, self._observe(observation, info, agent)
        moves = blank_moves(seats.shape, self._parts)
        noise = generator.random(seats.shape) if generator else seats * 0.0
        chances = self._inference.outputs["probabilities"]
        choose(seats, noise, self._parts, chances, self._recorder.observer, bool(generator), 0.0, moves.copy(), moves)
        rows = moves[0].tolist()
        return self._answer(
            seats, is_one, [kind.actions.decode(row) for kind, row in zip(source.kind_of, rows, strict=True)]
        )

    def probabilities(self, observation: Any, info: Any, agent: Any) -> Any:
        seats, is_one = self._observe(observation, info, agent)
        rows = zip(self._source.kind_of, self._inference.outputs["probabilities"][0].copy(), strict=True)
        own = [row[: kind.inputs.actions + len(kind.inputs.ranges)] for kind, row in rows]
        return self._answer(seats, is_one, own)

    def _observe(self, observation: Any, info: Any, agent: Any) -> tuple[Array, bool]:
        """Returns the seats that were observed, and whether the caller gave a single agent's observation."""
        source, api, info = self._source, self._source.api, info or {}
        if agent is not None and agent not in api.agents:
            raise InputError(f"agent: got {agent!r}, but the agents are {api.agents}")
        is_by_agent = isinstance(observation, Mapping) and (not observation or observation.keys() & set(api.agents))
        if agent is None and isinstance(api, Single):
            observations, infos, is_one = api.split(observation), api.split_info(info), False
        elif agent is None and isinstance(api, Parallel) and is_by_agent:
            observations, infos, is_one = observation, info, False
        elif agent is None and self._must_know_who:
            raise InputError(f"agent: say whose observation this is, as in act(..., agent={api.agents[0]!r})")
        else:
            agent = api.agents[0] if agent is None else agent
            observations, infos, is_one = {agent: observation}, {agent: info}, True
        if isinstance(api.env, MaskInInfo) and "action_mask" not in info:
            raise InputError("info: it needs the env's action_masks() under 'action_mask', as make_env() gives them")
        acting = seats = np.array([[each in observations for each in api.agents]])
        if source.is_turn_based and len(observations) > 1:  # PettingZoo's converter names no mover after a reset
            mover = (infos.get(first := next(iter(observations))) or {}).get("active_agent", first)
            acting = np.array([[each == mover for each in api.agents]])
        for seat in np.flatnonzero(seats).tolist():
            with blaming(source.where(self._turn[0], seat)):
                each = api.agents[seat]
                self._recorder.write(0, seat, observations[each], infos.get(each) or {}, acting[0, seat])
        self._recorder.finish(acting, self._turn)
        self._turn += 1
        self._inference.run(seats, moving=acting)
        return seats, is_one

    def _answer(self, seats: Array, is_one: bool, by_seat: Sequence[Any]) -> Any:
        api = self._source.api
        by_agent = {api.agents[seat]: by_seat[seat] for seat in np.flatnonzero(seats).tolist()}
        if is_one:
            return by_agent.popitem()[1]
        return api.join(by_agent) if isinstance(api, Single) else by_agent
