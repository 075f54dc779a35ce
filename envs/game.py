"""What a game declares. Its simulator and its PettingZoo and Gymnasium envs are all made from this."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from PIL.Image import Image

from gridarena.arrays import Array
from gridarena.envs.canvas import Canvas, Color
from gridarena.envs.exact import ExactModel
from gridarena.envs.narrator import Narrator
from gridarena.envs.results import Results
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.device import Device
from gridarena.envs.sim.search_actor import Budget, GameSearch
from gridarena.envs.source import Source
from gridarena.envs.state import State
from gridarena.envs.view import Inputs, View
from gridarena.errors import InputError
from gridarena.options import Options

OptionsT = TypeVar("OptionsT", bound=Options)
StateT = TypeVar("StateT", bound=State)

Player: TypeAlias = Callable[[Any, Array, Array, Array], Array]
"""(state, games, seats, noise) -> moves. The four arrays run in parallel; noise is uniform in [0, 1)."""


class Effects(NamedTuple):
    """What moves amount to, in a game where several can do the same."""

    situations: Array  # (games, seats): one of the state's own arrays, such as the headings
    table: Array  # (situations, moves): the move that each amounts to


class Game(Source, Generic[OptionsT, StateT]):
    """Rules over a `State` that holds many games. A `Game` itself never changes."""

    options_type: type[OptionsT]
    view_options: ClassVar[Sequence[str]] = ()
    """The options that only shape the view. A policy takes its own along to every game that it plays."""
    network_options: ClassVar[Sequence[str]] = ()
    """The view options that renumber the actions for networks. A user's own player has them only if it asks."""
    move_count: int
    family: ClassVar[str | None] = None
    """Games of one family can share a policy, where its view fits."""
    keys: ClassVar[Mapping[str, int]] = {}
    """The moves that a person makes with "up", "down", "left" and "right"."""
    env_methods: ClassVar[Sequence[str]] = ()
    """Methods of this class that its PettingZoo and Gymnasium envs offer too."""
    search_player_names: ClassVar[Sequence[str]] = ()
    """Scripted players that search within a budget. They are slow, and so play only where they are asked for."""

    def __init__(self, options: OptionsT) -> None:
        self.options = options

    @classmethod
    def create(cls, options: Mapping[str, Any], path: str = "") -> Self:
        return cls(cls.options_type.parse(options, path))

    @classmethod
    def amend(cls, options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """A full set of options, with some changed."""
        return {**options, **changes}

    # The rules

    @abstractmethod
    def new_state(self, size: int) -> StateT:
        """Room for `size` games."""

    @abstractmethod
    def reset(self, state: StateT, games: Array) -> None:
        """Start these games anew. Their `rng` is seeded, and their `status` is set, by the caller."""

    @abstractmethod
    def step(self, state: StateT, moves: Array, rewards: Array, costs: Array) -> None:
        """Play one turn of every running game. All three are (games, seats); the last two start at 0."""

    def mask(self, state: StateT, which: Array, allowed: Array) -> None:
        """Fill `allowed`, (games, seats, moves), wherever `which[game, seat]`, with at least one true each."""
        allowed[:] = True

    def effects(self, state: StateT) -> Effects | None:
        """If several moves, or several of a view's actions, can do the same. A policy's are then merged."""
        return None

    @abstractmethod
    def results(self, state: StateT, games: Array) -> Results: ...

    @abstractmethod
    def make_view(self) -> View[StateT]: ...

    def players(self) -> Mapping[str, Player]:
        """Scripted players, weakest first. Every game has `random` besides."""
        return {}

    def search_actor(self, budget: Budget | None, state: StateT) -> GameSearch:
        """The search behind `search_player_names`, for the games of that state."""
        raise NotImplementedError

    def mode(self) -> Hashable:
        """Games with equal modes are so alike, whatever their seats, that one trained evaluation fits them all."""
        raise NotImplementedError

    def info(self, state: StateT, game: int) -> dict[str, Any]:
        """Entries to add to every agent's info."""
        return {}

    def fates(self, state: StateT, games: Array) -> Array:
        """(games, seats): each seat's index into `fate_names`."""
        return np.zeros(state.alive[games].shape, np.int8)

    def narrator(self) -> Narrator | None:
        """The game in words, if language models can play it."""
        return None

    def exact_model(self) -> ExactModel | None:
        return None

    def safe_moves(self, state: StateT, game: int, seat: int) -> list[int] | None:
        """The different moves that are not sure to be fatal. Unlike a mask, it may be empty. None if it cannot tell."""
        return None

    def went(self, state: StateT, game: int, seat: int, move: int) -> int:
        """The move that is made, where the rules may put another in the place of the one that is asked for."""
        effects = self.effects(state)
        return int(effects.table[effects.situations[game, seat], move] if effects else move)

    def struck(self, state: StateT, game: int, moves: Array, seat: int, fate: int) -> list[int]:
        """The other seats that a seat runs into, if these moves give it this fate."""
        return []

    def seat_colors(self) -> list[Color]:
        """Those of its pictures, if seats have any."""
        return []

    def move_name(self, move: int) -> str:
        return next((name for name, each in self.keys.items() if each == move), "none" if self.keys else str(move))

    # Other starts than the usual one

    start_options: ClassVar[Sequence[str]] = ()
    """The keys of `reset(options=...)` that `start` understands."""

    def start(self, state: StateT, games: Array, options: Mapping[str, Any]) -> None:
        """`reset`, as `options` ask, which hold one of `start_options`. Check them before changing anything."""
        self.reset(state, games)

    def position(self, state: StateT, game: int) -> dict[str, Any]:
        """The board in a form that people write, if `start` takes a "position"."""
        raise InputError(f"{self.name} has no positions; use snapshot()")

    def request(self, state: StateT, game: int, seat: int, game_id: str = "gridarena") -> dict[str, Any]:
        """What a seat is sent, if the game is played over HTTP."""
        raise InputError(f"{self.name} is not played over HTTP; official_battlesnake is")

    # Snapshots

    def layout(self) -> dict[str, Any]:
        """What two games must have in common for one to load the other's snapshot."""
        return {"agents": list(self.agents)}

    def dump(self, state: StateT, game: int) -> dict[str, Any]:
        """One game as JSON types, less its `rng` and `status`."""
        fields = state._asdict()
        return {name: fields[name][game].tolist() for name in fields if name not in ("rng", "status")}

    def load(self, state: StateT, game: int, dumped: Mapping[str, Any]) -> None:
        """The inverse of `dump`. Compiled rules must also check here that the values are possible."""
        fields = state._asdict()
        for name in self.dump(state, game):
            try:
                fields[name][game] = np.reshape(dumped[name], fields[name].shape[1:])
            except (KeyError, TypeError, ValueError, OverflowError) as error:
                raise InputError(f"snapshot: its {name!r} is missing or damaged") from error

    # Rendering

    @abstractmethod
    def text(self, state: StateT, game: int) -> str:
        """One game for a terminal, with ANSI colours."""

    @abstractmethod
    def picture(self, state: StateT, game: int) -> Image:
        """One game as an RGB image, of the same size on every turn."""

    def sketch(self, state: StateT, game: int) -> Canvas | None:
        """`picture` as shapes, if it is made of them: a report then holds far less for each turn."""
        return None

    # What the simulator calls, with a mask of the games or seats. A `CompiledGame` has kernels in their place.

    def new_state_on(self, device: Device, size: int) -> StateT:
        return self.new_state(size)

    def reset_where(self, state: StateT, which: Array) -> None:
        if which.any():
            self.reset(state, np.flatnonzero(which))

    def results_where(self, state: StateT, which: Array, results: Results) -> None:
        if which.any():
            for whole, part in zip(results, self.results(state, np.flatnonzero(which)), strict=True):
                whole[which] = part

    def figures_where(self, state: StateT, which: Array) -> dict[str, Array]:
        """More to log of finished games: (games,) by the metric's name."""
        return {}

    def may_replay_where(self, state: StateT, which: Array, may_replay: Array) -> None:
        """Write whether each of these games, as it stands, may become the start of a retry in failure replay."""
        may_replay[:] = True

    def play_where(self, player: str, state: StateT, seats: Array, noise: Array, moves: Array) -> None:
        if seats.any():
            games, places = np.argwhere(seats).T.copy()
            moves[seats] = self.players()[player](state, games, places, noise[seats])

    # What follows from the above

    @functools.cached_property
    def view(self) -> View[StateT]:
        return self.make_view()

    @property
    def inputs(self) -> Inputs:
        return self.view.inputs

    @property
    def player_names(self) -> Sequence[str]:
        return ["random", *self.players()]

    def config(self) -> dict[str, Any]:
        kind = type(self)
        is_ours = kind.__module__.startswith("gridarena.")  # anyone else's has to be imported before it is known
        identity = {"name": self.name} if is_ours else {"_target_": f"{kind.__module__}.{kind.__name__}"}
        return identity | self.options.plain()

    def view_config(self) -> dict[str, Any]:
        return {key: value for key, value in self.options.plain().items() if key in self.view_options}

    def with_view(self, view: Mapping[str, Any]) -> Self:
        if others := [key for key in view if key not in self.view_options]:
            raise InputError(
                f"{others[0]} does not belong in a view; those of {self.name} are {list(self.view_options)}"
            )
        rules = {key: value for key, value in self.options.plain().items() if key not in self.view_options}
        return self.create({**rules, **view})  # an option that is newer than a stored view takes its default

    def simulator(self, size: int) -> ArraySimulator:
        return ArraySimulator(self, size)
