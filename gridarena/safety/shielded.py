"""A game inside a shield. It is a `Game` itself, so nothing that plays games needs a special case for it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self, cast

from PIL.Image import Image

from gridarena.arrays import Array
from gridarena.envs.canvas import Canvas
from gridarena.envs.compiled import CompiledGame
from gridarena.envs.game import Game
from gridarena.envs.results import Results
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.source import Source
from gridarena.envs.view import Frame, View
from gridarena.options import Count, Options, Share
from gridarena.safety.shield import Guard, Shield, exact_model_of


@dataclasses.dataclass(frozen=True)
class Guarded:
    inner: Any
    guard: Guard

    @property
    def rng(self) -> Any:
        return self.inner.rng

    @property
    def status(self) -> Any:
        return self.inner.status

    @property
    def alive(self) -> Any:
        return self.inner.alive

    def _asdict(self) -> dict[str, Any]:
        return {**self.inner._asdict(), "budget": self.guard.budget, "interventions": self.guard.interventions}


class _Saved(Options):
    game: dict[str, Any]
    budget: Share
    interventions: Count


class _WithBudget(View[Guarded]):
    """The game's own view, with the budget as one more feature."""

    def __init__(self, inner: View[Any]) -> None:
        self._inner = inner
        self.inputs = dataclasses.replace(inner.inputs, features=inner.inputs.features + 1)

    def observe(self, state: Guarded, which: Array, frame: Frame) -> None:
        self._inner.observe(state.inner, which, frame._replace(features=frame.features[..., :-1]))
        frame.features[:, 0, -1] = state.guard.budget

    def space(self) -> Any:
        return self._inner.space()

    def to_observation(self, planes: Array) -> Any:
        return self._inner.to_observation(planes)

    def to_planes(self, observation: Any) -> Array:
        return self._inner.to_planes(observation)


class Shielded(CompiledGame[Any, Guarded]):
    has_costs = True

    def __init__(self, game: Game[Any, Any], shield: Shield, enforced: bool = True) -> None:
        """If not `enforced`, the budget is still shown, for a policy that was trained with it."""
        super().__init__(game.options)
        self.inner, self.shield, self.enforced = game, shield, enforced
        self.name, self.agents, self.teams, self.move_count = game.name, game.agents, game.teams, game.move_count
        self.has_score, self.fate_names, self.runs_on_gpu = game.has_score, game.fate_names, game.runs_on_gpu
        self.fate_words = game.fate_words
        vars(self).update({name: getattr(game, name) for name in game.env_methods}, env_methods=game.env_methods)

    def new_state(self, size: int) -> Guarded:
        return self.new_state_on(HOST, size)

    def new_state_on(self, device: Device, size: int) -> Guarded:
        return Guarded(self.inner.new_state_on(device, size), device.put_fields(Guard.blank(size)))

    def reset_where(self, state: Guarded, which: Array) -> None:
        self.inner.reset_where(state.inner, which)
        self.shield.reset(state.guard, which)

    def step(self, state: Guarded, moves: Array, rewards: Array, costs: Array) -> None:
        moves = self.shield.before_step(state.inner, state.guard, moves, self.enforced)
        self.inner.step(state.inner, moves, rewards, costs)
        self.shield.after_step(state.inner, state.guard)

    def mask(self, state: Guarded, which: Array, allowed: Array) -> None:
        if self.enforced:
            self.shield.mask(state.inner, state.guard, allowed)
        else:
            self.inner.mask(state.inner, which, allowed)

    def may_replay_where(self, state: Guarded, which: Array, may_replay: Array) -> None:
        """A retry is an episode too. Its risk is at most its budget, which bad luck may have raised."""
        self.inner.may_replay_where(state.inner, which, may_replay)
        may_replay &= state.guard.budget <= self.shield.bound

    def figures_where(self, state: Guarded, which: Array) -> dict[str, Array]:
        return {**self.inner.figures_where(state.inner, which), "safety/interventions": state.guard.interventions}

    def info(self, state: Guarded, game: int) -> dict[str, Any]:
        return {**self.inner.info(state.inner, game), "risk_budget": float(state.guard.budget[game])}

    def make_view(self) -> View[Guarded]:
        return _WithBudget(self.inner.view)

    def with_view(self, view: Mapping[str, Any]) -> Self:
        return type(self)(self.inner.with_view(view), self.shield, self.enforced)

    def layout(self) -> dict[str, Any]:
        return {**self.inner.layout(), "shield": self.shield.bound}

    def dump(self, state: Guarded, game: int) -> dict[str, Any]:
        inner = self.inner.dump(state.inner, game)
        return {
            "game": inner,
            "budget": float(state.guard.budget[game]),
            "interventions": int(state.guard.interventions[game]),
        }

    def load(self, state: Guarded, game: int, dumped: Mapping[str, Any]) -> None:
        saved = _Saved.parse(dumped, "snapshot.state")
        self.inner.load(state.inner, game, saved.game)
        state.guard.budget[game], state.guard.interventions[game] = saved.budget, saved.interventions

    # The rest is the game's own.

    @property
    def player_names(self) -> Sequence[str]:
        return self.inner.player_names

    def play_where(self, player: str, state: Guarded, seats: Array, noise: Array, moves: Array) -> None:
        self.inner.play_where(player, state.inner, seats, noise, moves)

    @property
    def has_winner(self) -> bool:
        return self.inner.has_winner

    def config(self) -> dict[str, Any]:
        return self.inner.config()

    def view_config(self) -> dict[str, Any]:
        return self.inner.view_config()

    def results_where(self, state: Guarded, which: Array, results: Results) -> None:
        self.inner.results_where(state.inner, which, results)

    def position(self, state: Guarded, game: int) -> dict[str, Any]:
        return self.inner.position(state.inner, game)

    def text(self, state: Guarded, game: int) -> str:
        return self.inner.text(state.inner, game)

    def picture(self, state: Guarded, game: int) -> Image:
        return self.inner.picture(state.inner, game)

    def sketch(self, state: Guarded, game: int) -> Canvas | None:
        return self.inner.sketch(state.inner, game)

    def fates(self, state: Guarded, games: Array) -> Array:
        return self.inner.fates(state.inner, games)

    def went(self, state: Guarded, game: int, seat: int, move: int) -> int:
        return self.inner.went(state.inner, game, seat, move)

    def move_name(self, move: int) -> str:
        return self.inner.move_name(move)


def shielded(source: Source, bound: float | None, enforced: bool = True) -> Source:
    """`source` inside a shield; with no bound, as it is."""
    if bound is None:
        return source
    model = exact_model_of(source, "safety=shield")
    return Shielded(cast(Game[Any, Any], source), Shield(model, bound), enforced)
