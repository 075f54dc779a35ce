"""The shield as a Gymnasium wrapper."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from gridarena.arrays import Array
from gridarena.envs.adapters.gym_env import GymEnv, Info
from gridarena.errors import InputError
from gridarena.safety.shield import Guard, Shield, exact_model_of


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
        self._guard = Guard.blank(1)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """A start from a snapshot is a new episode, so the bound has to be attainable from there."""
        shield = self._shield
        if options and "snapshot" in options:
            state = self._single.unpack(options["snapshot"]).state
            shield.check_start(shield.model.numbers(state)[0], shield.bound)
        observation, info = self.env.reset(seed=seed, options=options)
        shield.reset(self._guard, np.ones(1, np.bool_))
        return observation, self._extended(info, intervened=False)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        wanted = self._single.move(0, action)
        move = self._shield.before_step(self._single.state, self._guard, np.array([[wanted]])).item()
        if intervened := move != wanted:
            action = self._meanings().tolist().index(move)
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._shield.after_step(self._single.state, self._guard)
        return observation, reward, terminated, truncated, self._extended(info, intervened)

    def action_masks(self) -> list[bool]:
        allowed = np.empty_like(self._single.simulator.allowed)
        self._shield.mask(self._single.state, self._guard, allowed)
        return [bool(each) for each in allowed[0, 0, self._meanings()]]

    def _meanings(self) -> Array:
        """The game's move for each action."""
        moves: Array = self._single.observer.moves[0, 0]
        return moves

    def _extended(self, info: Info, intervened: bool) -> Info:
        mask = np.array(self.action_masks(), np.int8)
        return {**info, "action_mask": mask, "risk_budget": self._guard.budget.item(), "intervened": intervened}
