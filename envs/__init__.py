"""The games, and what is needed to write another. Importing this imports neither torch nor Ray."""

import gridarena.envs.official.game
import gridarena.envs.pacman.game  # noqa: F401 (registers the four variants)
from gridarena.envs.adapters.gym_env import gymnasium_env
from gridarena.envs.battlesnake.env import BattleSnake
from gridarena.envs.conformance import check_game
from gridarena.envs.exact import ExactModel
from gridarena.envs.ffa_snake.text import TextSnake
from gridarena.envs.game import Game
from gridarena.envs.registry import register_game
from gridarena.envs.replay.wrappers import FailureReplay
from gridarena.envs.results import Results
from gridarena.envs.solo_snake.engine import SnakeEngine, SnakeEnv
from gridarena.envs.state import RUNNING, TERMINATED, TRUNCATED
from gridarena.envs.view import Frame, Inputs, View
from gridarena.options import Options

__all__ = [
    "RUNNING",
    "TERMINATED",
    "TRUNCATED",
    "BattleSnake",
    "ExactModel",
    "FailureReplay",
    "Frame",
    "Game",
    "Inputs",
    "Options",
    "Results",
    "SnakeEngine",
    "SnakeEnv",
    "TextSnake",
    "View",
    "check_game",
    "gymnasium_env",
    "register_game",
]
