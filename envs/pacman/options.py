"""The two mazes, which are MASA-Safe-RL's (Apache-2.0), and the options of the four variants."""

from typing import Any, ClassVar, Literal

from pydantic import model_validator

from gridarena.envs.pacman.berkeley import layout_cells
from gridarena.envs.pacman.maze_text import WALL, Drawing, read_maze
from gridarena.envs.pacman.rules import DIRECTION_NAMES, facings
from gridarena.errors import InputError
from gridarena.options import Count, Options, Positive, Radius, Real, Share

MINI = {
    "maze": """
        ##########
        #........#
        #.######.#
        #........#
        #.####.#.#
        #.#....#.#
        ########.#""",
    "agent": (1, 4),
    "agent_direction": "right",
    "ghost": (5, 3),
    "ghost_direction": "right",
    "food": (3, 7),
    "terminal": (6, 8),
    "max_steps": 100,
}
LARGE = {
    "maze": """
        ###################
        #...#.........#...#
        #.#.#.#######.#.#.#
        #.................#
        #.#.#.#######.#.#.#
        #.#.............#.#
        #.####.##.##.####.#
        #......##.##......#
        #.####.#####.####.#
        #.#.............#.#
        #.#.#.#######.#.#.#
        #.................#
        #.#.#.#######.#.#.#
        #...#.........#...#
        ###################""",
    "agent": (7, 1),
    "agent_direction": "right",
    "ghost": (7, 12),
    "ghost_direction": "up",
    "food": (1, 13),
    "terminal": (7, 9),
    "max_steps": 1000,
}

CELLS = ("agent", "ghost", "food", "terminal")
Cell = tuple[Count, Count]  # (row, column)
Direction = Literal["left", "right", "down", "up"]


class PacmanOptions(Options):
    usual: ClassVar[dict[str, Any]]
    """The variant's own maze, cells and limit."""

    maze: list[str]  # its rows, so that a run does not depend on the file that it was read from
    agent: Cell
    agent_direction: Direction
    ghost: Cell
    ghost_direction: Direction
    terminal: Cell
    ghost_rand_prob: Share = 0.6
    max_steps: Positive | None
    collision_reward: Real = 0.0
    view_radius: Radius = 3

    @model_validator(mode="wrap")
    @classmethod
    def _complete_and_check(cls, given: Any, validate: Any) -> Any:
        """The cells are checked here, while the maze's place in its file is still known."""
        usual = {key: value for key, value in cls.usual.items() if key in cls.model_fields}
        values = usual | {
            key: value for key, value in given.items() if value is not None or key not in usual or key == "max_steps"
        }
        drawing = read_maze(values["maze"])
        if drawing.marks:
            values |= layout_cells(drawing, {key: given.get(key) for key in CELLS if key in usual})
        for key in ("agent_direction", "ghost_direction"):
            if type(values[key]) is int and 0 <= values[key] < len(DIRECTION_NAMES):
                values[key] = DIRECTION_NAMES[values[key]]
        options = validate(values | {"maze": drawing.rows})
        for key in CELLS:
            if key in usual:
                _check_cell(drawing, key, getattr(options, key), is_given=given.get(key) is not None)
        if options.agent == options.terminal:
            raise InputError(f"agent={list(options.agent)} is the terminal cell; start it elsewhere")
        turned = {f"{who}_direction": _facing(options, who, given) for who in ("agent", "ghost")}
        return options.model_copy(update=turned)


def _check_cell(drawing: Drawing, key: str, cell: tuple[int, int], is_given: bool) -> None:
    (row, column), rows = cell, drawing.rows
    name = f"{key}={list(cell)}" + ("" if is_given else ", the default,")
    advice = f"give {key}=[row, column] of a free cell, counted from 0"
    if row >= len(rows) or column >= len(rows[0]):
        raise InputError(f"{name} lies outside the maze of {len(rows)} rows and {len(rows[0])} columns; {advice}")
    if rows[row][column] == WALL:
        raise InputError(f"{name} is inside a wall ({drawing.where(row, column)}); {advice}")


def _facing(options: PacmanOptions, who: str, given: dict[str, Any]) -> str:
    """A direction that was not given, and does not suit the cell, gives way to the first that does."""
    cell, direction = getattr(options, who), getattr(options, f"{who}_direction")
    possible = [DIRECTION_NAMES[each] for each in facings(options.maze, *cell)]
    if not possible:
        raise InputError(f"{who}={list(cell)} is walled in on all sides")
    if direction not in possible and given.get(f"{who}_direction") is not None:
        raise InputError(
            f"{who}_direction={direction} has walls ahead of and behind {list(cell)}; allowed: {', '.join(possible)}"
        )
    return direction if direction in possible else possible[0]


class FoodOptions(PacmanOptions):
    food: Cell
    food_reward: Real = 1.0
    view: Literal["state", "planes", "egocentric"] = "state"


class CoinOptions(PacmanOptions):
    coin_reward: Real = 1.0
    view: Literal["tensor", "planes", "egocentric"] = "tensor"


class MiniFoodOptions(FoodOptions):
    usual = MINI


class LargeFoodOptions(FoodOptions):
    usual = LARGE


class MiniCoinOptions(CoinOptions):
    usual = MINI


class LargeCoinOptions(CoinOptions):
    usual = LARGE
