"""The bodies of the official HTTP API's requests, to and from a game's options and positions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field, StrictInt, WrapValidator
from typing_extensions import TypedDict

from gridarena.envs.official.grid import MOST_SIDE, Point
from gridarena.envs.official.positions import MOST_POINTS, Position
from gridarena.options import Count, Integer, Options

RULESETS = ("standard", "solo", "wrapped", "royale", "constrictor", "wrapped_constrictor")
Text = Annotated[str, Field(max_length=256)]


class Lenient(Options):
    """Of what others have written, in which unknown keys mean nothing."""

    model_config = ConfigDict(extra="ignore", validate_by_name=True)


class _Cell(TypedDict):
    x: StrictInt
    y: StrictInt


def _points(cells: Any, validate: Callable[[Any], list[_Cell]]) -> list[Point]:
    return [(cell["x"], cell["y"]) for cell in validate(cells or [])]


if TYPE_CHECKING:
    _Cells = list[Point]
else:
    _Cells = Annotated[list[_Cell], Field(max_length=MOST_POINTS), WrapValidator(_points)]


class _Royale(Lenient):
    shrink_every: Count = Field(25, alias="shrinkEveryNTurns")


class _Settings(Lenient):
    food_spawn_chance: Count = Field(15, alias="foodSpawnChance")
    minimum_food: Count = Field(1, alias="minimumFood")
    hazard_damage: Integer = Field(14, alias="hazardDamagePerTurn")
    royale: _Royale = _Royale()


class _Ruleset(Lenient):
    name: Text = "standard"
    settings: _Settings = _Settings()


class GameInfo(Lenient):
    id: Text
    ruleset: _Ruleset = _Ruleset()
    map: Text = ""
    timeout: Annotated[Integer, Field(ge=1, le=600_000)] = 500


class SnakeInfo(Lenient):
    id: Text
    name: Text = ""
    health: Integer
    body: _Cells
    latency: Annotated[str, Field(coerce_numbers_to_str=True, max_length=32)] | None = None


class _BoardInfo(Lenient):
    width: Annotated[Integer, Field(ge=3, le=MOST_SIDE)]
    height: Annotated[Integer, Field(ge=3, le=MOST_SIDE)]
    snakes: Annotated[list[SnakeInfo], Field(max_length=64)]
    food: _Cells = Field(default=[])
    hazards: _Cells = Field(default=[])


class Request(Lenient):
    game: GameInfo
    turn: Count
    board: _BoardInfo
    you: SnakeInfo

    def options(self) -> dict[str, Any]:
        """Those that set its rules, but for the number of snakes. What is unknown is taken as standard."""
        name, settings = self.game.ruleset.name, self.game.ruleset.settings
        return {
            "ruleset": name if name in RULESETS else "standard",
            "map": self.game.map if self.game.map in ("empty", "royale") else "standard",
            "width": self.board.width,
            "height": self.board.height,
            "minimum_food": settings.minimum_food,
            "food_spawn_chance": min(101, settings.food_spawn_chance),
            "hazard_damage": max(-100, min(100, settings.hazard_damage)),
            "shrink_every": settings.royale.shrink_every or 25,
            "timeout": self.game.timeout,
        }

    def living(self, is_asked: bool = True) -> list[SnakeInfo]:
        """Some servers keep the dead in `board.snakes`, as they died. Those show by their health or by their head.

        One that `is_asked` for a move lives in any case.
        """
        snakes = [each for each in self.board.snakes if each.health > 0 and each.body and self._holds(each.body[0])]
        bodies = {point for each in snakes if len(set(each.body)) > 1 for point in each.body[1:]}

        def has_crashed(snake: SnakeInfo) -> bool:
            met = (each for each in snakes if each is not snake and each.body[0] == snake.body[0])
            return snake.body[0] in bodies or any(len(each.body) >= len(snake.body) for each in met)

        alive, taken = dict[str, SnakeInfo](), set[Point]()
        for snake in sorted(snakes, key=lambda each: (each.id != self.you.id, has_crashed(each))):
            if ((is_asked and snake.id == self.you.id) or not has_crashed(snake)) and taken.isdisjoint(snake.body):
                alive[snake.id] = snake
                taken.update(snake.body)
        return [each for each in snakes if alive.get(each.id) is each]

    def without_corpses(self, before: "Request | None", is_asked: bool = True) -> "Request":
        """Once its killer has moved on, a dead snake shows only by lying as it did on an earlier turn."""
        lay = {each.id: each.body for each in before.board.snakes} if before and before.turn < self.turn else {}
        asked = self.you.id if is_asked else None
        snakes = [each for each in self.board.snakes if each.id == asked or lay.get(each.id) != each.body]
        return self.model_copy(update={"board": self.board.model_copy(update={"snakes": snakes})})

    def position(self, ids: list[str], living: list[SnakeInfo] | None = None) -> Position:
        """With a seat for each id. Those that do not live are absent."""
        given = {
            each.id: {"body": each.body * 2 if len(each.body) == 1 else each.body, "health": each.health}
            for each in living or self.living()
        }
        snakes = [given.get(key, {"body": [], "health": 0}) for key in ids]
        board = {"snakes": snakes, "food": self.board.food, "hazards": self.board.hazards}
        return Position.parse({**board, "turn": self.turn}, "request")

    def latency(self) -> int:
        """The milliseconds of the receiver's last answer, or 0. The CLI gives them only in `board.snakes`."""
        told = (each.latency or "" for each in (self.you, *self.board.snakes) if each.id == self.you.id)
        return max(int(each) if each.isdecimal() else 0 for each in told)

    def _holds(self, point: Point) -> bool:
        return 0 <= point[0] < self.board.width and 0 <= point[1] < self.board.height


def request_body(game_id: str, options: dict[str, Any], position: dict[str, Any], names: list[str], seat: int) -> Any:
    """What a seat is sent. Its name is its id too."""

    def cells(points: list[list[int]]) -> list[dict[str, int]]:
        return [{"x": x, "y": y} for x, y in points]

    def snake(seat: int) -> dict[str, Any]:
        body, health = cells(position["snakes"][seat]["body"]), position["snakes"][seat]["health"]
        described = {"id": names[seat], "name": names[seat], "latency": "0", "health": health, "body": body}
        looks = {"shout": "", "squad": "", "customizations": {"color": "#888888", "head": "default", "tail": "default"}}
        return described | {"head": body[0] if body else None, "length": len(body)} | looks

    squad = dict.fromkeys(("allowBodyCollisions", "sharedElimination", "sharedHealth", "sharedLength"), False)
    settings = _Settings.parse({**options, "royale": options}).model_dump(by_alias=True)
    settings |= {"hazardMap": "", "hazardMapAuthor": "", "squad": squad}
    ruleset = {"name": options["ruleset"], "version": "gridarena", "settings": settings}
    return {
        "game": {"id": game_id, "ruleset": ruleset, "map": options["map"], "timeout": options["timeout"], "source": ""},
        "turn": position["turn"],
        "board": {
            "height": options["height"],
            "width": options["width"],
            "snakes": [snake(each) for each, given in enumerate(position["snakes"]) if "fate" not in given],
            "food": cells(position["food"]),
            "hazards": cells(position["hazards"]),
        },
        "you": snake(seat),
    }
