"""Any single-player game as a Gymnasium env."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from gridarena.envs.adapters.single import RENDER_FPS, RENDER_MODES, Face
from gridarena.envs.game import Game
from gridarena.envs.registry import make_game
from gridarena.envs.state import TERMINATED, TRUNCATED
from gridarena.errors import InputError

Info = dict[str, Any]


class GymEnv(Face, gymnasium.Env[Any, Any]):
    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012 (Gymnasium reads it off the class)

    def __init__(self, game: Game[Any, Any], render_mode: str | None = None) -> None:
        if len(game.agents) != 1:
            raise InputError(f"{game.name} has {len(game.agents)} players here; use gridarena.parallel_env")
        super().__init__(game, render_mode)
        self.observation_space = game.view.space()
        self.action_space = spaces.Discrete(game.inputs.actions)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        single = self._single
        single.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._show_if_watched()
        return single.observation(0), single.infos([0])[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        single = self._single
        outcome = single.step(np.array([[single.move(0, action)]]))
        status, info = int(single.state.status[0]), single.infos([0], outcome.costs)[0]
        self._show_if_watched()
        return single.observation(0), float(outcome.rewards[0, 0]), status == TERMINATED, status == TRUNCATED, info

    def action_masks(self) -> list[bool]:
        return self._single.mask(0)


def gymnasium_env(name: str, *, render_mode: str | None = None, **options: Any) -> GymEnv:
    """A registered single-player game as a Gymnasium env."""
    return GymEnv(make_game(name, options), render_mode)
