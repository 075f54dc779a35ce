"""The bodies of the official HTTP API's requests, to and from a game's options and positions."""

import collections
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, PlainSerializer, StrictInt, WrapValidator, model_validator
from typing_extensions import TypedDict

from gridarena.envs.official.grid import Point
from gridarena.envs.official.positions import Position
from gridarena.options import Count, Integer, Options, Positive

RULESETS = ("standard", "solo", "wrapped", "royale", "constrictor", "wrapped_constrictor")
Text = Annotated[str, Field(max_length=256)]
MOST_TIMEOUT = 600_000


class Lenient(Options):
    """Of what others have written, in which unknown keys mean nothing."""

    model_config = ConfigDict(extra="ignore", validate_by_name=True)


class _Cell(TypedDict):
    x: StrictInt
    y: StrictInt


def _points(cells: Any, validate: Callable[[Any], list[_Cell]]) -> list[Point]:
    return [(cell["x"], cell["y"]) for cell in validate(cells or [])]


def _cells(points: list[Point]) -> list[_Cell]:
    return [{"x": x, "y": y} for x, y in points]


if TYPE_CHECKING:
    _Cells = list[Point]
else:
    _Cells = Annotated[list[_Cell], WrapValidator(_points), PlainSerializer(_cells)]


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
    timeout: Annotated[Count, AfterValidator(lambda given: min(given or 500, MOST_TIMEOUT))] = 500


class SnakeInfo(Lenient):
    id: Text
    name: Annotated[str, AfterValidator(lambda given: given[:256])] = ""
    health: Integer
    body: _Cells
    latency: Annotated[str, Field(coerce_numbers_to_str=True, max_length=32)] | None = None
    squad: Annotated[Text, Field(coerce_numbers_to_str=True)] | None = None

    def is_mate_of(self, other: "SnakeInfo") -> bool:
        return bool(self.squad) and self.squad == other.squad


class _BoardInfo(Lenient):
    width: Positive
    height: Positive
    snakes: list[SnakeInfo]
    food: _Cells = Field(default=[])
    hazards: _Cells = Field(default=[])

    @model_validator(mode="after")
    def _drop_what_is_off_the_board(self) -> Self:
        """Some maps keep their own state there."""
        for points in (self.food, self.hazards):
            points[:] = filter(self.holds, points)
        return self

    def holds(self, point: Point) -> bool:
        return 0 <= point[0] < self.width and 0 <= point[1] < self.height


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

    def may_live(self, snake: SnakeInfo) -> bool:
        return snake.health > 0 and bool(snake.body) and self.board.holds(snake.body[0])

    def living(self, is_asked: bool = True) -> list[SnakeInfo]:
        """Some servers keep the dead in `board.snakes`, as they died. Those show by their health or by their head.

        One that `is_asked` for a move lives in any case.
        """
        snakes = list(filter(self.may_live, self.board.snakes))
        squads = [each.squad for each in snakes if each.squad]
        if len(set(squads)) < len(squads):  # mates may lie across each other, so that is no sign of a crash
            return snakes
        bodies = {point for each in snakes if len(set(each.body)) > 1 for point in each.body[1:]}
        heads = collections.defaultdict[Point, list[SnakeInfo]](list)
        for snake in snakes:
            heads[snake.body[0]].append(snake)

        def has_crashed(snake: SnakeInfo) -> bool:
            met = (each for each in heads[snake.body[0]] if each is not snake)
            return snake.body[0] in bodies or any(len(each.body) >= len(snake.body) for each in met)

        alive, taken = dict[str, SnakeInfo](), set[Point]()
        for snake in sorted(snakes, key=lambda each: (each.id != self.you.id, has_crashed(each))):
            if ((is_asked and snake.id == self.you.id) or not has_crashed(snake)) and taken.isdisjoint(snake.body):
                alive[snake.id] = snake
                taken.update(snake.body)
        return [each for each in snakes if alive.get(each.id) is each]

    def without_corpses(self, before: "Request | None", is_asked: bool = True) -> "Request":
        """Once its killer has moved on, a dead snake shows only by lying as it did on an earlier turn."""
        earlier = before.board.snakes if before and before.turn < self.turn else []
        lay = {each.id: (each.body, each.health) for each in earlier}
        asked = self.you.id if is_asked else None
        snakes = [
            each for each in self.board.snakes if each.id == asked or lay.get(each.id) != (each.body, each.health)
        ]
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


def request_body(game_id: str, options: dict[str, Any], position: dict[str, Any], names: list[str], seat: int) -> Any:
    """What a seat is sent. Its name is its id too."""

    def snake(seat: int) -> dict[str, Any]:
        body, health = _cells(position["snakes"][seat]["body"]), position["snakes"][seat]["health"]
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
            "food": _cells(position["food"]),
            "hazards": _cells(position["hazards"]),
        },
        "you": snake(seat),
    }
