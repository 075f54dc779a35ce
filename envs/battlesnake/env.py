"""The `BattleSnake` class, with the arguments and the members of `pypzbattlesnake`'s."""

import dataclasses
from typing import Any

from gridarena.arrays import Array
from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.envs.battlesnake.game import Battlesnake
from gridarena.envs.battlesnake.views import ColorsView
from gridarena.envs.view import Frame

Point = tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Snake:
    """A copy of a living snake."""

    body: list[Point]  # tail first, unlike in a position
    team: int
    health: int

    def head(self) -> Point:
        return self.body[-1]

    def tail(self) -> Point:
        return self.body[0]


class BattleSnake(GameEnv):
    """Team Battlesnake as a PettingZoo `ParallelEnv`. `options` are the other rewards, `view` and so on."""

    def __init__(
        self,
        teams_count: int,
        team_snakes_count: int,
        size: tuple[int, int] = (15, 15),
        min_food_count: int = 5,
        food_spawn_interval: int = 5,
        food_reward: float = 0.1,
        head_color: bool = True,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        game = Battlesnake.create(
            {
                "teams_count": teams_count,
                "team_snakes_count": team_snakes_count,
                "size": size,
                "min_food_count": min_food_count,
                "food_spawn_interval": food_spawn_interval,
                "food_reward": food_reward,
                "head_color": head_color,
                **options,
            }
        )
        super().__init__(game, render_mode)
        self.teams_count, self.team_snakes_count = game.team_count, game.options.team_snakes_count
        self.size, self.head_color = game.options.size, game.options.head_color
        self.min_food_count, self.food_reward = game.options.min_food_count, game.options.food_reward
        self.food_spawn_interval = game.options.food_spawn_interval
        self.snakes_count = len(game.agents)
        self.teams = [
            self.possible_agents[first : first + self.team_snakes_count]
            for first in range(0, self.snakes_count, self.team_snakes_count)
        ]
        self._colors = ColorsView(game.grid, self.snakes_count, self.head_color)
        self.colors_count = self._colors.inputs.categories

    @property
    def snakes(self) -> dict[str, Snake]:
        return {
            agent: Snake([(x, y) for x, y in reversed(snake["body"])], team, snake["health"])
            for agent, team, snake in zip(
                self.possible_agents, self._single.game.teams, self.position()["snakes"], strict=True
            )
            if snake["body"]
        }

    @property
    def food(self) -> set[Point]:
        return {(x, y) for x, y in self.position()["food"]}

    @property
    def eliminated_agents(self) -> set[str]:
        return set(self.possible_agents) - set(self.agents)

    def get_head(self, agent: str) -> Point:
        return self.snakes[agent].head()

    def get_observation(self, agent: str) -> Any:
        return self._single.observation(self._seat(agent))

    def as_array(self) -> Array:
        """The board in the colours of the `colors` view, indexed [x, y]."""
        frame = Frame.blank(self._colors.inputs, 1, self.snakes_count)
        self._colors.observe(self._single.state, self._single.state.alive | True, frame)
        return self._colors.to_observation(frame.planes[0, 0]).reshape(self.size)

    def init_template(self) -> dict[str, int]:
        return {"colors_count": self.snakes_count + 2, "field_x": self.size[0], "field_y": self.size[1]}
