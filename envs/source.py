"""Something to play, whatever steps it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from gridarena.arrays import Array
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.view import Inputs


class Source(ABC):
    """Something to play: it declares what it has, and makes simulators."""

    name: str
    agents: Sequence[str]
    """The seats' names, in order."""
    teams: Sequence[int]
    """Each seat's team, numbered from 0."""
    late_rewards: bool = False
    """Whether a seat can be rewarded after its death."""
    has_costs: bool = False
    has_score: bool = True
    has_snapshots: bool = True
    runs_on_gpu: bool = False
    """Whether all that a simulator calls is kernels."""
    fate_names: Sequence[str] = ("alive",)
    """After the first, the causes of death that the game tells apart."""

    @property
    def team_count(self) -> int:
        return max(self.teams) + 1

    def require_an_end(self) -> None:  # noqa: B027 (most games end whatever their options)
        """Refuse options under which a game could go on for ever: evaluation plays every game to its end."""

    @property
    def has_winner(self) -> bool:
        return self.team_count > 1

    @property
    @abstractmethod
    def inputs(self) -> Inputs:
        """What one frame of the view holds."""

    @property
    @abstractmethod
    def player_names(self) -> Sequence[str]:
        """The scripted players, weakest first."""

    @abstractmethod
    def to_planes(self, observation: Any) -> Array:
        """An observation of the PettingZoo env as one frame of `inputs`."""

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """The `env` section that makes this source again."""

    def view_config(self) -> dict[str, Any]:
        """The part of `config` that belongs to a seat, not to the game."""
        return {}

    def with_view(self, view: Mapping[str, Any]) -> "Source":
        """The same game, seen through another `view_config`."""
        return self

    @abstractmethod
    def simulator(self, size: int, frames: int = 1) -> Simulator:
        """`frames` is the deepest frame stack that will be asked of it."""
