"""A game inside a shield. It is a `Game` itself, so runners, snapshots and replay need no special case for it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
from PIL.Image import Image

from gridarena.envs.batch import Results, Source
from gridarena.envs.canvas import Canvas
from gridarena.envs.game import Game, Player
from gridarena.envs.jit import Array
from gridarena.envs.options import Count, Options, Share
from gridarena.envs.state import RUNNING
from gridarena.envs.view import Frame, View
from gridarena.safety.shield import Shield, exact_model_of


@dataclasses.dataclass(frozen=True)
class Guarded:
    inner: Any
    budget: Array  # (games,)
    interventions: Array  # (games,): the turns on which the shield has ruled a move out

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
        return {**self.inner._asdict(), "budget": self.budget, "interventions": self.interventions}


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
        frame.features[:, 0, -1] = state.budget

    def space(self) -> Any:
        return self._inner.space()

    def to_observation(self, planes: Array) -> Any:
        return self._inner.to_observation(planes)

    def to_planes(self, observation: Any) -> Array:
        return self._inner.to_planes(observation)


class Shielded(Game[Any, Guarded]):
    has_costs = True

    def __init__(self, game: Game[Any, Any], shield: Shield, enforced: bool = True) -> None:
        """If not `enforced`, the budget is still shown, for a policy that was trained with it."""
        super().__init__(game.options)
        self.inner, self.shield, self.enforced = game, shield, enforced
        self.name, self.agents, self.teams, self.move_count = game.name, game.agents, game.teams, game.move_count
        self.has_score, self.fate_names = game.has_score, game.fate_names
        vars(self).update({name: getattr(game, name) for name in game.env_methods}, env_methods=game.env_methods)

    def new_state(self, size: int) -> Guarded:
        return Guarded(self.inner.new_state(size), np.zeros(size), np.zeros(size, np.int64))

    def reset(self, state: Guarded, games: Array) -> None:
        self.inner.reset(state.inner, games)
        state.budget[games], state.interventions[games] = self.shield.bound, 0

    def step(self, state: Guarded, moves: Array, rewards: Array, costs: Array) -> None:
        shield, running = self.shield, state.status == RUNNING
        before, chosen = shield.model.numbers(state.inner), moves[:, 0]
        if self.enforced:
            chosen, restricted = shield.enforce(before, state.budget, chosen)
            state.interventions[running & restricted] += 1
        self.inner.step(state.inner, chosen.reshape(-1, 1), rewards, costs)
        state.budget[running] = shield.carry(before, state.budget, chosen, shield.model.numbers(state.inner))[running]

    def mask(self, state: Guarded, which: Array, allowed: Array) -> None:
        if self.enforced:
            allowed[:, 0] = self.shield.allowed(self.shield.model.numbers(state.inner), state.budget)
        else:
            self.inner.mask(state.inner, which, allowed)

    def may_replay(self, state: Guarded, games: Array) -> Array:
        """A replay is an episode too. Its risk is at most its budget, which bad luck may have raised."""
        fit: Array = self.inner.may_replay(state.inner, games) & (state.budget[games] <= self.shield.bound)
        return fit

    def figures(self, state: Guarded, games: Array) -> dict[str, Array]:
        return {**self.inner.figures(state.inner, games), "safety/interventions": state.interventions[games]}

    def info(self, state: Guarded, game: int) -> dict[str, Any]:
        return {**self.inner.info(state.inner, game), "risk_budget": float(state.budget[game])}

    def make_view(self) -> View[Guarded]:
        return _WithBudget(self.inner.view)

    def with_view(self, view: Mapping[str, Any]) -> Self:
        return type(self)(self.inner.with_view(view), self.shield, self.enforced)

    def layout(self) -> dict[str, Any]:
        return {**self.inner.layout(), "shield": self.shield.bound}

    def dump(self, state: Guarded, game: int) -> dict[str, Any]:
        inner = self.inner.dump(state.inner, game)
        return {"game": inner, "budget": float(state.budget[game]), "interventions": int(state.interventions[game])}

    def load(self, state: Guarded, game: int, dumped: Mapping[str, Any]) -> None:
        saved = _Saved.parse(dumped, "snapshot.state")
        self.inner.load(state.inner, game, saved.game)
        state.budget[game], state.interventions[game] = saved.budget, saved.interventions

    # The rest is the game's own.

    def players(self) -> Mapping[str, Player]:
        def unwrapping(player: Player) -> Player:
            return lambda state, *seats: player(state.inner, *seats)

        return {name: unwrapping(player) for name, player in self.inner.players().items()}

    @property
    def has_winner(self) -> bool:
        return self.inner.has_winner

    def config(self) -> dict[str, Any]:
        return self.inner.config()

    def view_config(self) -> dict[str, Any]:
        return self.inner.view_config()

    def results(self, state: Guarded, games: Array) -> Results:
        return self.inner.results(state.inner, games)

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

    def move_name(self, move: int) -> str:
        return self.inner.move_name(move)


def shielded(source: Source, bound: float | None, enforced: bool = True) -> Source:
    """`source` inside a shield; with no bound, as it is."""
    if bound is None:
        return source
    model = exact_model_of(source, "safety=shield")
    return Shielded(cast(Game[Any, Any], source), Shield(model, bound), enforced)
