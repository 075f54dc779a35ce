"""The games, and what is needed to write another. Importing this imports neither torch nor Ray."""

from gridarena.envs.battlesnake.env import BattleSnake
from gridarena.envs.conformance import check_game

__all__ = ["BattleSnake", "check_game"]
