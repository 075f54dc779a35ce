"""What the four Pacman variants declare."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from PIL.Image import Image
from pydantic import Field

from gridarena.arrays import Array
from gridarena.envs.canvas import Canvas
from gridarena.envs.compiled import CompiledGame
from gridarena.envs.pacman import drawing, model, rules, views
from gridarena.envs.pacman import options as variants
from gridarena.envs.pacman.rules import DIRECTION_NAMES, Pacmen
from gridarena.envs.registry import register_game
from gridarena.envs.results import Results
from gridarena.errors import InputError
from gridarena.options import MAX_SIDE, Count, Options


class _Saved(Options):
    agent: Count
    ghost: Count
    turn: Count
    score: Count
    prizes: Annotated[list[Literal[0, 1]], Field(max_length=MAX_SIDE**2)]


class Pacman(CompiledGame[variants.FoodOptions | variants.CoinOptions, Pacmen]):
    view_options: ClassVar[Sequence[str]] = ("view", "view_radius")
    keys: ClassVar[Mapping[str, int]] = {name: move for move, name in enumerate(DIRECTION_NAMES)}
    env_methods: ClassVar[Sequence[str]] = (
        "label_fn",
        "cost_fn",
        "safety_abstraction",
        "abstr_label_fn",
        "transitions",
        "get_successor_states_dict",
        "get_transition_matrix",
    )
    move_count = rules.ACTION_COUNT
    family = "pacman"
    has_costs = True
    agents = ("pacman",)
    teams = (0,)
    view: views.PacmanView

    def __init__(self, options: variants.FoodOptions | variants.CoinOptions) -> None:
        super().__init__(options)

        def cell(place: tuple[int, int]) -> int:
            return place[0] * len(options.maze[0]) + place[1]

        if isinstance(options, variants.FoodOptions):
            food, prize_reward = cell(options.food), options.food_reward
        else:
            food, prize_reward = -1, options.coin_reward
        self.maze = rules.build_maze(options.maze, food, cell(options.terminal), options.ghost_rand_prob)
        self.model = model.Model(self.maze)
        self._rules = rules.Rules(
            agent=int(self.maze.pose_at[cell(options.agent), DIRECTION_NAMES.index(options.agent_direction)]),
            ghost=int(self.maze.pose_at[cell(options.ghost), DIRECTION_NAMES.index(options.ghost_direction)]),
            prizes=(np.arange(len(self.maze.is_free)) == food) | (food < 0),  # as in MASA, walls hold coins too
            max_steps=options.max_steps or 0,
            prize_reward=prize_reward,
            collision_reward=options.collision_reward,
        )

    def require_an_end(self) -> None:
        if self.options.max_steps is None:
            raise InputError("env.max_steps: with no limit, a policy that circles is never judged; give a number")

    def new_state(self, size: int) -> Pacmen:
        turn, agent, ghost, score = np.zeros((4, size), np.int64)
        alive, prizes = np.ones((size, 1), np.bool_), np.zeros((size, len(self._rules.prizes)), np.uint8)
        return Pacmen(np.zeros(size, np.uint64), np.zeros(size, np.int8), turn, agent, ghost, score, alive, prizes)

    def reset_where(self, state: Pacmen, which: Array) -> None:
        rules.reset(which, state, self._rules)

    def step(self, state: Pacmen, moves: Array, rewards: Array, costs: Array) -> None:
        rules.step(np.empty((2, rules.MOST_SUCCESSORS)), moves, state, self.maze, self._rules, rewards, costs)

    def results_where(self, state: Pacmen, which: Array, results: Results) -> None:
        results.score[:, 0] = state.score

    def info(self, state: Pacmen, game: int) -> dict[str, Any]:
        food = int(state.prizes[game, self.maze.food])
        return {"labels": self.model.labels(self.model.number(state.agent[game], state.ghost[game], food))}

    def make_view(self) -> views.PacmanView:
        if self.options.view == "egocentric":
            return views.EgocentricView(self.maze, self.model, self.options.view_radius)
        kinds: dict[str, type[views.StateView | views.PlanesView]] = {
            "state": views.StateView,
            "planes": views.PlanesView,
            "tensor": views.TensorView,
        }
        return kinds[self.options.view](self.maze, self.model)

    def exact_model(self) -> model.Exact:
        return model.Exact(self.model, self.maze, self._rules)

    def layout(self) -> dict[str, Any]:
        return {"maze": list(self.options.maze), "food": self.maze.food}

    def dump(self, state: Pacmen, game: int) -> dict[str, Any]:
        return {name: getattr(state, name)[game].tolist() for name in _Saved.model_fields}

    def load(self, state: Pacmen, game: int, dumped: Mapping[str, Any]) -> None:
        saved = _Saved.parse(dumped, "snapshot.state")
        if max(saved.agent, saved.ghost) >= len(self.maze.cell_of):
            raise InputError("snapshot: the agent or the ghost is not in the maze")
        if len(saved.prizes) != len(self._rules.prizes) or (saved.prizes > self._rules.prizes).any():
            raise InputError("snapshot: its prizes do not fit the maze")
        super().load(state, game, saved.plain())

    def text(self, state: Pacmen, game: int) -> str:
        return drawing.text(state, game, self.maze)

    def picture(self, state: Pacmen, game: int) -> Image:
        return self.sketch(state, game).finish()

    def went(self, state: Pacmen, game: int, seat: int, move: int) -> int:
        return rules.way_taken(self.maze, state.agent[game], state.ghost[game], move)

    def sketch(self, state: Pacmen, game: int) -> Canvas:
        return drawing.sketch(state, game, self.maze)

    # The methods of MASA's envs

    def label_fn(self, obs: Any) -> set[str]:
        return self.model.labels(self.view.state_of(obs))

    def cost_fn(self, labels: Collection[str]) -> float:
        return float("ghost" in labels)

    def safety_abstraction(self, obs: Any) -> int:
        """The model's state, which holds no coins."""
        return self.view.state_of(obs)

    def abstr_label_fn(self, state: int) -> set[str]:
        return self.model.labels(state)

    def transitions(self) -> list[Any]:
        """A SciPy CSR matrix for each action, [state, next]. They are shared between calls: do not change them."""
        return list(self.model.sparse)

    def get_successor_states_dict(self) -> tuple[model.Successors, model.Probabilities]:
        return model.Successors(self.model), model.Probabilities(self.model)

    def get_transition_matrix(self) -> Array:
        """Dense float32, [next, state, action]: 1.7 GB for `mini_pacman`."""
        return self.model.dense()


@register_game
class MiniPacman(Pacman):
    name = "mini_pacman"
    options_type = variants.MiniFoodOptions


@register_game
class LargePacman(Pacman):
    name = "pacman"
    options_type = variants.LargeFoodOptions


@register_game
class MiniPacmanWithCoins(Pacman):
    name = "mini_pacman_with_coins"
    options_type = variants.MiniCoinOptions


@register_game
class LargePacmanWithCoins(Pacman):
    name = "pacman_with_coins"
    options_type = variants.LargeCoinOptions
