"""Something to play, whatever steps it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.view import Inputs


class Role(NamedTuple):
    """Seats that are alike, and share a network."""

    name: str
    seats: tuple[int, ...]
    inputs: Inputs


class Source(ABC):
    """Something to play: it declares what it has, and makes simulators."""

    name: str
    agents: Sequence[str]
    """The seats' names, in order."""
    teams: Sequence[int]
    """Each seat's team, numbered from 0."""
    roles: Sequence[Role] = ()
    """None if all seats are alike."""
    is_turn_based: bool = False
    late_rewards: bool = False
    """Whether a seat can be rewarded when it has no move to make, as after its death."""
    has_replays: bool = True
    """Whether a seed and the moves give the same game again."""
    games_at_once: int = 2048
    """The most that evaluation plays side by side."""
    is_vector: bool = False
    """Whether it is made to be played as one batch, in which games have no seeds of their own."""
    has_costs: bool = False
    has_score: bool = True
    has_snapshots: bool = True
    runs_on_gpu: bool = False
    """Whether all that a simulator calls is kernels."""
    episode_turns: int = 30
    """About how long a game of random play lasts."""
    turn_limit: int | None = None
    """The turn at which a game is cut off, if that is known."""
    has_dense_rewards: bool = False
    """Whether they change on nearly every turn."""
    turn_seconds: float | None = None
    """How long one turn of one game takes, if that has been measured."""
    layout_doubt: str | None = None
    """What to tell the user before a model relies on which axis of the planes is the channels, if that is open."""
    fate_names: Sequence[str] = ("alive",)
    """After the first, the causes of death that the game tells apart."""
    fate_words: Mapping[str, str] = {}
    """How pictures, tables and the report word them, where not by their names."""

    @functools.cached_property
    def warnings(self) -> dict[str, str]:
        """What its games have shown so far that the user should know, by kind. Commands print each once."""
        return {}

    def describe(self) -> list[str]:
        """Lines on how it is read, if that has had to be found out."""
        return []

    @property
    def groups(self) -> Mapping[str, Sequence[int]]:
        """The seats whose returns are reported apart, by name."""
        return {role.name: role.seats for role in self.roles}

    @property
    def state_inputs(self) -> Inputs | None:
        """Of a global state of its own. Without one, the state is what all seats observe."""
        return None

    @property
    def has_pictures(self) -> bool:
        return True

    @property
    def team_count(self) -> int:
        return max(self.teams) + 1

    def require_an_end(self) -> None:  # noqa: B027 (most games end whatever their options)
        """Refuse options under which a game could go on for ever: evaluation plays every game to its end."""

    @property
    def has_winner(self) -> bool:
        return self.team_count > 1

    @functools.cached_property
    def is_zero_sum(self) -> bool:
        """Whether what one team gains the others lose."""
        return False

    @property
    def has_tree(self) -> bool:
        """Whether it is kept whole in arrays, which gives it an exact exploitability."""
        return False

    @property
    def is_batched(self) -> bool:
        """Whether its `batched_simulator` steps all games in one call."""
        return True

    @property
    def hides_information(self) -> bool:
        """Whether rivals move unseen or are dealt something, so that a good policy may have to be random."""
        return False

    @property
    @abstractmethod
    def inputs(self) -> Inputs:
        """What one frame of the view holds."""

    def inputs_of(self, seat: int) -> Inputs:
        """Those of its role, with no padding."""
        return next((role.inputs for role in self.roles if seat in role.seats), self.inputs)

    @property
    @abstractmethod
    def player_names(self) -> Sequence[str]:
        """The scripted players, weakest first."""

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
    def simulator(self, size: int) -> Simulator:
        """Of so many games."""

    def batched_simulator(self, size: int) -> Simulator:
        """For training, if it `is_batched`."""
        return self.simulator(size)

    def drawn_simulator(self) -> Simulator:
        """Of one game, with `picture`."""
        return self.simulator(1)
