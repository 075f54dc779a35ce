import copy
import itertools
import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from gridarena import InputError
from gridarena.envs import SnakeEngine, SnakeEnv
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.tournament.matches import play, schedule
from tests.support import draw

FORWARD, LEFT, RIGHT = range(3)
HEAD, NECK, BODY, ORDER, FOOD = range(5)
RING = """
    v 0 .
    > ^ .
    . . *"""


def env_at(picture, **options):
    (width, height), position = draw(picture)
    env = SnakeEnv(width, height, **options)
    return env, *env.reset(seed=0, options={"position": position})


def engine_at(picture, **options):
    env, *_ = env_at(picture)
    engine = SnakeEngine(*draw(picture)[0], **options)
    engine.restore(env.snapshot())
    return engine


def cells(plane):
    return [(int(x), int(y)) for y, x in np.argwhere(plane)]


def test_the_start():
    engine = SnakeEngine()
    assert engine.position()["snakes"] == [{"body": [[10, 7], [9, 7], [8, 7]], "heading": "right", "score": 0}]
    assert (engine.board.shape, engine.board.dtype) == ((5, 15, 20), np.uint8)
    assert (cells(engine.board[HEAD]), cells(engine.board[NECK]), len(cells(engine.board[FOOD]))) == (
        [(10, 7)],
        [(9, 7)],
        1,
    )
    assert engine.tail_segments(2) == [(8, 7), (9, 7)]
    assert (engine.tail_segments(0), len(engine.tail_segments(64))) == ([], 3)


def test_the_board_is_live_and_read_only():
    for engine in (SnakeEngine(), copy.deepcopy(SnakeEngine())):
        board, saved = engine.board, engine.clone()
        engine.step(LEFT)
        assert cells(board[HEAD]) == [(10, 6)]
        engine.restore(saved)
        assert cells(board[HEAD]) == [(10, 7)]
        assert np.shares_memory(board, engine.board)
        with pytest.raises(ValueError, match="read-only"):
            board[0, 0, 0] = 1


@pytest.mark.parametrize(("solid", "result"), [(True, (-50, True, False, 0)), (False, (-0.01, False, False, 0))])
def test_the_tail(solid, result):
    engine = engine_at(RING, tail_is_solid=solid)
    assert engine.danger() == [True, solid, False]
    assert engine.step(LEFT) == result


def test_filling_the_board_wins():
    engine = engine_at("> > v\nv < <\n> 0 *")
    assert engine.step(FORWARD) == (110, True, False, 1)
    assert engine.board[BODY].all()
    with pytest.raises(InputError, match="game is over"):
        engine.step(FORWARD)


@pytest.mark.parametrize(("options", "moves"), [({}, 300), ({"hunger_per_length": 2}, 6), ({"hunger_per_cell": 2}, 18)])
def test_circling_is_truncated_with_no_penalty(options, moves):
    engine = engine_at(". 0 .\n> ^ .\n. . *", **options)
    results = [engine.step(LEFT) for _ in range(moves)]
    assert results == [(-0.01, False, False, 0)] * (moves - 1) + [(-0.01, False, True, 0)]


@given(st.integers(3, 9), st.integers(3, 9), st.data(), st.sampled_from(["relative", "inverse"]), st.booleans())
def test_any_length_then_order_and_danger(width, height, data, order, solid):
    engine = SnakeEngine(width, height, body_order=order, tail_is_solid=solid)
    length = data.draw(st.integers(1, width * height - 1))
    engine.reset(seed=length, length=length)
    assert len(engine.tail_segments(999)) == length
    for _ in range(10):
        body, board, saved = engine.tail_segments(999), engine.board, engine.clone()
        assert all(math.dist(a, b) == 1 for a, b in itertools.pairwise(body))
        assert sorted(cells(board[BODY])) == sorted(body)
        assert not (board[BODY] & board[FOOD]).any()
        expected = [math.ceil(255 * k / len(body) if order == "relative" else 255 / k) for k in range(1, len(body) + 1)]
        assert [board[ORDER, y, x] for x, y in body] == expected
        crashes = []
        for move in range(3):
            crashes.append(engine.step(move).reward == -50)
            engine.restore(saved)
        assert engine.danger() == crashes
        if engine.step(int(np.argmin(crashes))).done:
            break


def test_long_snakes_vary_and_fit_the_largest_board():
    engine, bodies = SnakeEngine(), set()
    for seed in range(20):
        engine.reset(seed, length=299)
        bodies.add(tuple(engine.tail_segments(299)))
    assert len(bodies) == 20
    largest = SnakeEngine(128, 128)
    largest.reset(0, length=128 * 128 - 1)
    assert np.count_nonzero(largest.board[BODY]) == 128 * 128 - 1


@pytest.mark.parametrize("length", [0, 300, 2.5])
def test_an_impossible_length_changes_nothing(length):
    engine = SnakeEngine()
    before = engine.clone()
    with pytest.raises(InputError, match="length"):
        engine.reset(1, length)
    assert engine.clone() == before


@pytest.mark.parametrize(
    ("options", "shape", "actions"),
    [
        ({}, (6, 17, 22), 4),
        ({"view": "egocentric"}, (4, 39, 39), 3),
        ({"view": "egocentric", "head_channel": True, "tail_channel": True, "view_radius": 3}, (6, 7, 7), 3),
    ],
)
def test_the_registered_env(options, shape, actions):
    env = gymnasium.make("gridarena/Snake-v0", **options).unwrapped
    assert (env.observation_space.shape, env.action_space.n) == (shape, actions)
    check_env(env, skip_render_check=True)
    env.reset(options={"length": 80})
    assert len(env.position()["snakes"][0]["body"]) == 80


def test_the_board_view():
    env, planes, info = env_at(RING)
    assert [cells(plane) for plane in planes[[0, 1, 3, 4]]] == [[(2, 1)], [(2, 2)], [(1, 1)], [(3, 3)]]
    assert len(cells(planes[2])) == 4
    assert (planes[5] == np.pad(np.zeros((3, 3)), 1, constant_values=255)).all()
    assert info["action_mask"].tolist() == [0, 1, 0, 0]  # down is the reverse, and goes on into the wall
    env.step(1)
    env.step(2)
    env.step(0)
    assert env.position()["snakes"][0]["body"][0] == [2, 2]


def test_the_egocentric_view_faces_up():
    _, planes, info = env_at(
        ". . . *\n> > 0 .\n. . . .", view="egocentric", view_radius=2, head_channel=True, features=True
    )
    assert planes[1, :, 2].tolist() == [0, 0, 255, 170, 85]
    assert (cells(planes[2]), cells(planes[4])) == ([(1, 1)], [(2, 2)])
    assert (planes[3] == np.pad(np.zeros((4, 3)), ((1, 0), (1, 1)), constant_values=255)).all()
    assert info["features"] == pytest.approx([-1 / 3, 1 / 3, 3 / 13, 3 / 12])


def test_the_tail_channel_shows_the_last_64_cells():
    env = SnakeEnv(view="egocentric", tail_channel=True)
    planes, _ = env.reset(seed=0, options={"length": 100})
    assert np.array_equal(planes[4] > 0, (planes[0] > 0) & (planes[1] <= math.ceil(255 * 0.64)))


def test_hints_tell_a_dead_end_from_a_way_out():
    board = """
        . 0 . . . *
        v ^ . . . .
        v ^ < . . .
        > > ^ . . ."""
    assert env_at(board, view="egocentric", hints=True)[2]["features"] == pytest.approx(
        [0, 1, 0, 0, 1 / 15, 1, 14 / 15, 1]
    )
    board = """
        . 0 . . . *
        > ^ . . . .
        ^ < < < < ."""
    assert env_at(board, view="egocentric", hints=True)[2]["features"] == pytest.approx(
        [0, 1, 0, 0, 1 / 10, 0, 9 / 10, 1]
    )


def test_where_every_move_is_fatal_all_are_allowed():
    for view, actions in (("board", 4), ("egocentric", 3)):
        env, _, info = env_at("0 < .\n> ^ .\n^ . *", view=view)
        assert (env.danger(), info["action_mask"].tolist()) == ([True] * 3, [1] * actions)


def wins(width, height, games):
    game = make_game("solo_snake", {"width": width, "height": height})
    return play(game, [Scripted("cycle")], schedule(game, 1, games, seed=0))


def test_cycle_always_wins_where_the_board_has_one():
    for width, height in itertools.product(range(3, 9), repeat=2):
        records = wins(width, height, games=200)
        if width * height % 2 == 0:
            assert records.won.all(), (width, height)
        else:
            assert records.score.mean() > 0.9 * (width * height - 5), (width, height)


@pytest.mark.parametrize("size", [(20, 15), (26, 24)])
def test_cycle_wins_on_boards_where_one_round_would_starve_it(size):
    assert wins(*size, games=16).won.all()


def test_bearings_turn_with_the_snake():
    size, position = draw("""
        . . . . . *
        > > 0 . . .
        . . . . . .
        . . . . . .""")
    env = SnakeEnv(width=size[0], height=size[1], view="egocentric", bearings=True)
    heading, nearness, parity, tail = np.split(env.reset(options={"position": position})[1]["features"], [4, 8, 12])
    rooms = np.array([3, 2, 1, 2])  # ahead, behind, to its left and to its right
    assert heading.tolist() == [0, 0, 0, 1]
    np.testing.assert_allclose([nearness, parity], [2 / (2 + rooms), [1, -1, 1, -1]], atol=1e-6)
    assert tail.tolist() == [0, -0.5]
