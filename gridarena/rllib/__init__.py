"""gridarena's games and networks under RLlib's own algorithms, runners and Learners."""

from gridarena.models.rl_module import MaskedModule
from gridarena.rllib.env import GameEnv
from gridarena.rllib.figures import log_figures
from gridarena.rllib.saving import save_policy

__all__ = ["GameEnv", "MaskedModule", "log_figures", "save_policy"]
