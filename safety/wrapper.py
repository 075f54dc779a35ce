"""The shield as a Gymnasium wrapper."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from gridarena.envs.errors import InputError
from gridarena.envs.gym_env import GymEnv, Info
from gridarena.envs.jit import Array
from gridarena.safety.shield import Shield, exact_model_of


class ShieldWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Keeps the probability of any collision in an episode at or below `bound`.

    The info's `action_mask` shows what is allowed, and `risk_budget` what may still be risked. Any other action
    is replaced by the safest, and `intervened` is then true.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], bound: float = 0.0) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, bound=bound)
        super().__init__(env)
        if not isinstance(env.unwrapped, GymEnv):
            raise InputError(f"ShieldWrapper needs one of gridarena's envs, and got {env.unwrapped}")
        self._single = env.unwrapped._single
        self._shield = Shield(exact_model_of(self._single.game, "ShieldWrapper"), bound)
        self._budget = np.array([self._shield.bound])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """A start from a snapshot is a new episode, so the bound has to be attainable from there."""
        shield = self._shield
        if options and "snapshot" in options:
            state = self._single.unpack(options["snapshot"]).state
            shield.check_start(shield.model.numbers(state)[0], shield.bound)
        observation, info = self.env.reset(seed=seed, options=options)
        self._budget = np.array([shield.bound])
        return observation, self._extended(info, intervened=False)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        before, wanted = self._states(), self._single.move(0, action)
        moves, _ = self._shield.enforce(before, self._budget, np.array([wanted]))
        intervened = bool(moves[0] != wanted)
        if intervened:
            action = self._meanings().tolist().index(moves[0])
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._budget = self._shield.carry(before, self._budget, moves, self._states())
        return observation, reward, terminated, truncated, self._extended(info, intervened)

    def action_masks(self) -> list[bool]:
        return [bool(allowed) for allowed in self._shield.allowed(self._states(), self._budget)[0, self._meanings()]]

    def _states(self) -> Array:
        return self._shield.model.numbers(self._single.state)

    def _meanings(self) -> Array:
        """The game's move for each action."""
        moves: Array = self._single.observer.frame.moves[0, 0]
        return moves

    def _extended(self, info: Info, intervened: bool) -> Info:
        mask = np.array(self.action_masks(), np.int8)
        return {**info, "action_mask": mask, "risk_budget": float(self._budget[0]), "intervened": intervened}
