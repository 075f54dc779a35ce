"""Whatever an engine sends gets a move, and a safe one."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridarena.envs.sim.actor import SeatBySeat
from gridarena.envs.snakes.board import DIRECTION_NAMES
from gridarena.evaluation.players.player import Scripted
from tests.official.data import imported, survivors
from tests.official.serving import body_with, call, snake_at, snake_of

STEPS = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0)}


class Stubborn(Scripted):
    """It always makes the move that it is named after."""

    def join(self, source, simulator):
        return SeatBySeat(lambda *_: DIRECTION_NAMES.index(self.name))


def answers(player, *bodies):
    async def play():
        await snake.start(call(bodies[0]))
        return [(await snake.move(call(body)))["move"] for body in bodies]

    snake = snake_of(player)
    moves = asyncio.run(play())
    snake.close()
    return moves


def with_squad(name, *snakes):
    return [each | {"squad": name} for each in snakes]


# We can go left or right, and WALL lies to the right. CROSSING lies across WALL, and MEETING's head is on WALL's.
WE, FAR = snake_at((3, 0), (3, 1), (3, 2)), snake_at((9, 9), (9, 8), (9, 7))
WALL = snake_at((4, 3), (4, 2), (4, 1), (4, 0), (5, 0))
CROSSING, MEETING = snake_at((4, 2), (5, 2), (6, 2)), snake_at((4, 3), (5, 3), (6, 3), (7, 3), (8, 3), (9, 3))
CROWD = [snake_at(*[(x, y)] * 3) for x in range(11) for y in range(4, 11)]
ONLY_LEFT = {
    "food and hazards off the board": body_with(WE, WALL, food=[(11, 0), (-1, 3)], hazards=[(2, 11)] * 9),
    "a deadly hazard, and more off the board": body_with(WE, FAR, hazards=[(4, 0), (2, 11)] * 9),
    "more hazards than a position holds": body_with(WE, FAR, hazards=[(4, 0)] * 9000),
    "rivals across each other": body_with(WE, *with_squad("b", CROSSING, WALL)),
    "rivals whose heads share a cell": body_with(WE, *with_squad("b", MEETING, WALL)),
    "the same, with no squad named": body_with(WE, MEETING, WALL),
    "we lie across our mate": body_with(*with_squad("a", WE, snake_at((2, 1), (3, 1), (4, 1), (4, 0), (5, 0)))),
    "our head is on our mate": body_with(*with_squad("a", WE, snake_at((3, 0), (4, 0), (5, 0), (6, 0)))),
    "a mate is the only way out": body_with(*with_squad("a", WE, snake_at((1, 0), (2, 0), (2, 1))), WALL),
    "79 snakes": body_with(WE, WALL, *CROWD),
    "a large board": body_with(WE, WALL, size=(10**6, 50)),
    "a narrow board": body_with(snake_at((3, 0), (4, 0), (5, 0)), size=(9, 1)),
    "a gap in a rival": body_with(WE, snake_at((8, 8), (4, 0), (5, 0))),
    "a gap in us": body_with(snake_at((3, 0), (3, 1), (9, 9), (4, 0), (5, 0))),
    "more than full health": body_with(WE | {"health": 500}, WALL),
    "a long name, and no timeout": body_with(WE, WALL | {"name": "n" * 999}, timeout=0),
    "we are not listed": body_with(WE) | {"board": body_with(FAR, WALL)["board"]},
}


@pytest.mark.parametrize("player", [Scripted("flood_fill"), Stubborn("right")], ids=lambda each: each.name)
@pytest.mark.parametrize("kind", ONLY_LEFT)
def test_the_only_safe_move_is_made(kind, player):
    assert answers(player, ONLY_LEFT[kind]) == ["left"]


@pytest.mark.parametrize(
    ("others", "food", "move"),
    [
        ([], (1, 0), "left"),
        ([], (6, 0), "right"),
        ([snake_at((5, 0), (6, 0), (7, 0))], (4, 0), "left"),  # heads could meet there
        ([snake_at((4, 2), (4, 1), (5, 1), (5, 0), (6, 0)) | {"squad": "b"}], (4, 0), "left"),  # a dead end
    ],
)
def test_the_fallback_seeks_food_where_that_is_safe(others, food, move):
    assert answers(Stubborn("up"), body_with(WE, *others, size=(40, 40), food=[food])) == [move]


def test_the_player_moves_again_once_the_rules_hold_the_board(capsys):
    torn = snake_at((0, 9), (9, 8), (9, 7))
    bodies = [body_with(WE, other, turn=turn, food=[(1, 0)]) for turn, other in enumerate([torn, FAR, torn])]
    assert answers(Stubborn("right"), *bodies) == ["left", "right", "left"]
    assert capsys.readouterr().err.count("warning: a plain fallback") == 1


def test_a_snake_that_lies_as_it_did_is_a_corpse_unless_its_health_has_changed():
    bodies = [body_with(WE, FAR | {"health": 90 - turn}, WALL, turn=turn) for turn in range(2)]
    assert answers(Stubborn("right"), *bodies) == ["left", "right"]
    ring = snake_at((4, 0), (5, 0), (5, 1), (4, 1))  # it follows its tail, and we have missed three turns
    bodies = [body_with(WE, ring | {"health": 90 - turn}, turn=turn) for turn in (0, 4)]
    assert answers(Stubborn("right"), *bodies) == ["left", "left"]


def test_a_game_with_hazards_off_the_board_is_imported(tmp_path):
    def turn(n):
        ours, theirs = (snake_at(*((x, y + n - k) for k in range(3)), health=90 - n) for x, y in [(1, 2), (5, 9)])
        return body_with(*[ours, theirs][: 2 if n < 2 else 1], turn=n, hazards=[(0, 0), (1, 11 + n)], map="snail_mode")

    (file := tmp_path / "game.jsonl").write_text("\n".join(json.dumps(turn(n)) for n in range(3)))
    (replay,) = imported(tmp_path, file)
    assert (replay.turns, survivors(replay), replay.position(2)["hazards"]) == (2, ["snake_0"], [[0, 0]])


@st.composite
def odd_bodies(draw):
    """Snakes crowd one corner. They may cross anything, and in some games they jump."""
    width, height = draw(st.sampled_from([(5, 5), (7, 7), (7, 7), (2, 6), (40, 5)]))
    points = st.tuples(st.integers(0, min(width, 5) - 1), st.integers(0, 4))
    steps = st.sampled_from([*STEPS.values(), *draw(st.sampled_from([[], [], [(2, 1)]]))])
    snakes = []
    for _ in range(draw(st.sampled_from([1, 2, 2, 3, 3, 4, 17]))):
        body = [draw(points)]
        for dx, dy in draw(st.lists(steps, min_size=2, max_size=6)):
            x, y = body[-1][0] + dx, body[-1][1] + dy
            if 0 <= x < width and 0 <= y < height and (x, y) not in body:
                body.append((x, y))
        body += body[-1:] * draw(st.integers(0, 1))
        snakes.append(snake_at(*body, health=draw(st.integers(1, 100)), squad=draw(st.sampled_from(["", "", "a"]))))
    anywhere = st.lists(st.tuples(st.integers(-1, 8), st.integers(-1, 12)), max_size=4)
    ruleset = draw(st.sampled_from(["standard", "wrapped", "squad"]))
    return body_with(*snakes, size=(width, height), food=draw(anywhere), hazards=draw(anywhere), ruleset=ruleset)


@settings(max_examples=200)
@given(odd_bodies(), st.sampled_from([Scripted("flood_fill"), *map(Stubborn, STEPS)]))
def test_no_player_moves_into_a_body_or_a_wall_while_a_move_is_free(body, player):
    board, head = body["board"], body["you"]["body"][0]
    staying = [cell for snake in board["snakes"] for cell in snake["body"][:-1]]
    free = []
    for move, (dx, dy) in STEPS.items():
        x, y = head["x"] + dx, head["y"] + dy
        if body["game"]["ruleset"]["name"] == "wrapped":
            x, y = x % board["width"], y % board["height"]
        cell = {"x": x, "y": y}
        survives = cell in board["food"] or body["you"]["health"] > 1 + 14 * board["hazards"].count(cell)
        if 0 <= x < board["width"] and 0 <= y < board["height"] and cell not in staying and survives:
            free.append(move)
    assert answers(player, body)[0] in (free or STEPS)
