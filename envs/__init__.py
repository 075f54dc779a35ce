"""The games, and what is needed to write another. Importing this imports neither torch nor Ray."""

from gridarena.envs.battlesnake.env import BattleSnake

__all__ = ["BattleSnake"]
