"""Reading what each copy of an env returns: by agent, or for one agent alone, which takes half the time."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gridarena.arrays import Array
from gridarena.envs.custom.apis import Single, Step, started, stepped
from gridarena.envs.custom.copies import CopiesSimulator, reward_in
from gridarena.errors import InputError

if TYPE_CHECKING:
    from gridarena.envs.custom.source import CustomSource


def copies_of(source: "CustomSource", size: int, **options: Any) -> CopiesSimulator:
    return (_Alone if type(source.api) is Single else _ByAgent)(source, size, **options)


class _Alone(CopiesSimulator):
    def __init__(self, source: "CustomSource", size: int, **options: Any) -> None:
        super().__init__(source, size, **options)
        self._last_seen: dict[int, tuple[Any, Mapping[str, Any]]] = {}

    def _reset(self, game: int) -> None:
        self._take(game, *started(self._seeded(game).env.reset(seed=self._env_seed(game))))

    def _step(self, game: int) -> None:
        action = self._decoders[0](self._moves[game][0])
        observation, reward, ended, is_cut, info = stepped(self._copies[game].env.step(action))
        self._seat = 0
        self._outcome.rewards[game, 0] = reward_in(reward)
        if info or ended or is_cut:
            self._judge(game, 0, info, ended, is_cut, self._acted[game][0])
        if not (ended or is_cut):
            self._take(game, observation, info or {})
            return
        self.over[game] = True
        if self._acted[game][0]:
            self._record(game, 0, observation, info or {}, has_move=False)

    def _take(self, game: int, observation: Any, info: Mapping[str, Any]) -> None:
        self._last_seen[game] = observation, info
        self.acting[game, 0] = has_move = not info or self._source.alive_in(info, otherwise=True)
        self._record(game, 0, observation, info, has_move)

    def _restored(self, game: int, step: Step) -> None:
        self._last_seen[game] = step.observations[self._keys[0]], step.infos[self._keys[0]]

    def _seats_in(self, game: int) -> list[int]:
        return [0]

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        return self._last_seen[game]


class _ByAgent(CopiesSimulator):
    def __init__(self, source: "CustomSource", size: int, **options: Any) -> None:
        super().__init__(source, size, **options)
        self._seats = {agent: seat for seat, agent in enumerate(self._keys)}
        self._present: list[dict[Any, int]] = [{} for _ in range(size)]  # the agents, with their seats
        self._last_steps: dict[int, Step] = {}

    def _reset(self, game: int) -> None:
        self._present[game] = {}
        self._take(game, self._seeded(game).reset(self._env_seed(game)))
        if not self._present[game]:
            raise InputError("it has no agents after a reset; set `agents` there")

    def _step(self, game: int) -> None:
        source, api, present, moves = self._source, self._copies[game], self._present[game], self._moves[game]
        step = api.step({agent: self._decoders[seat](moves[seat]) for agent, seat in present.items()})
        for agent, reward in step.rewards.items():
            self._seat = seat = self._seats.get(agent)
            if seat is not None and (reward := reward_in(reward)):
                self._outcome.rewards[game, seat] = reward
                if agent not in present and agent not in api.present():
                    source.late_rewards = source.pays_absent = True
        for agent, seat in present.items():
            self._seat, flags = seat, (step.terminated.get(agent), step.truncated.get(agent))
            if (info := step.infos.get(agent) or {}) or any(flags):
                self._judge(game, seat, info, *flags, self._acted[game][seat])
        self._take(game, step)

    def _take(self, game: int, step: Step) -> None:
        """Note who is to move, where nobody is before, and what they observe."""
        source, api, seats, before = self._source, self._copies[game], self._seats, self._present[game]
        observations, _, terminated, truncated, infos = self._last_steps[game] = step
        self._seat, present = None, {}
        for agent in api.present():
            if terminated.get(agent) or truncated.get(agent):
                continue
            if agent not in seats:
                raise InputError(f"{agent!r} is among its agents, but not its possible_agents, {self._keys}")
            present[agent] = seats[agent]
        self._present[game], moving = present, set()
        if not present:
            self.over[game] = True
        for agent in [api.mover()] if api.is_turn_based and present else present:
            seat = self._seat = seats[agent]
            if not (info := infos.get(agent)) or source.alive_in(info, otherwise=True):
                if agent not in observations:
                    raise InputError("it has a move to make, but no observation came for it")
                self.acting[game, seat] = True
                moving.add(agent)
        for agent, observation in observations.items():
            # The dead keep what they saw as they died.
            if agent in present or (agent in before and (api.is_turn_based or self._acted[game][seats[agent]])):
                self._record(game, seats[agent], observation, infos.get(agent) or {}, agent in moving)

    def _look_around(self, which: Array) -> None:
        def look(game: int) -> None:
            for agent, observation in self._copies[game].out_of_turn().items():
                seat, info = self._seats[agent], self._last_steps[game].infos.get(agent) or {}
                self._record(game, seat, observation, info, self.acting[game, seat])

        if self._source.is_turn_based:
            self._each(which, look)

    def _restored(self, game: int, step: Step) -> None:
        self._last_steps[game] = step
        self._present[game] = {agent: self._seats[agent] for agent in self._copies[game].present()}

    def _seats_in(self, game: int) -> list[int]:
        return list(self._present[game].values())

    def _seen_by(self, game: int, seat: int) -> tuple[Any, Mapping[str, Any]]:
        step, agent = self._last_steps[game], self._keys[seat]
        return step.observations[agent], step.infos.get(agent) or {}
