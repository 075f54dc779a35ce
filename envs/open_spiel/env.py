"""An OpenSpiel game as a PettingZoo AEC env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from gridarena.arrays import Array
from gridarena.envs.open_spiel.position import Position, load_game


class OpenSpielEnv(AECEnv[str, dict[str, Array], Any]):
    """A player observes its information state. In a game that has no tensor for that, it gets the observation."""

    _source_class_ = "gridarena.envs.open_spiel.source.OpenSpielSource"

    def __init__(self, game: str) -> None:
        self.game = load_game(game)
        self.metadata = {"name": game, "render_modes": [], "is_parallelizable": False}
        self.possible_agents = [f"player_{player}" for player in range(self.game.num_players())]
        self._kind = "information_state" if self.game.get_type().provides_information_state_tensor else "observation"
        size = getattr(self.game, f"{self._kind}_tensor_size")()
        self._actions: spaces.Space[Any] = spaces.Discrete(actions := self.game.num_distinct_actions())
        values, mask = spaces.Box(-np.inf, np.inf, (size,)), spaces.MultiBinary(actions)
        self._observations = spaces.Dict({"observation": values, "action_mask": mask})
        self._generator = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._observations

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._actions

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._generator = np.random.default_rng(seed)
        self._go_to(Position.first(self.game))

    def observe(self, agent: str) -> dict[str, Array]:
        return self.view(self.position, self.possible_agents.index(agent))

    def view(self, position: Position, player: int) -> dict[str, Array]:
        mask = np.zeros(self.game.num_distinct_actions(), np.int8)
        if player == position.mover():
            mask[position.actions()] = 1
        return {"observation": np.array(self.tensor(position, player), np.float32), "action_mask": mask}

    def tensor(self, position: Position, player: int) -> list[float]:
        values: list[float] = getattr(position.state, f"{self._kind}_tensor")(player)
        return values

    def step(self, action: Any) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if action not in self.position.actions():  # many games would take it, and go wrong
            raise ValueError(f"{self.agent_selection} cannot play {action}; allowed are {self.position.actions()}")
        before, self._cumulative_rewards[self.agent_selection] = self._returns, 0.0
        self.position.play(int(action))
        self._deal()
        self.rewards = {agent: now - then for agent, now, then in zip(self.agents, self._returns, before, strict=True)}
        self._accumulate_rewards()

    def snapshot(self) -> dict[str, Any]:
        state, chosen = self.position
        return {"state": state.serialize(), "chosen": list(chosen), "generator": self._generator.bit_generator.state}

    def restore(self, snapshot: dict[str, Any], seed: int | None = None) -> None:
        self._generator = np.random.default_rng(seed)
        if seed is None:
            self._generator.bit_generator.state = snapshot["generator"]
        self._go_to(Position(self.game.deserialize_state(snapshot["state"]), list(snapshot["chosen"])))

    def _go_to(self, position: Position) -> None:
        self.position, self.agents = position, list(self.possible_agents)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[0]
        self._deal()

    def _deal(self) -> None:
        """Play chance's moves, until a player has one or the game is over."""
        state = self.position.state
        while state.is_chance_node():
            self.position.play(_drawn(state.chance_outcomes(), self._generator.random()))
        self._returns = state.returns()
        if state.is_terminal():
            self.terminations = dict.fromkeys(self.agents, True)
        else:
            self.agent_selection = self.agents[self.position.mover()]


def _drawn(outcomes: list[tuple[int, float]], draw: float) -> int:
    for action, chance in outcomes:
        if (draw := draw - chance) < 0:
            return action
    return outcomes[-1][0]
