"""Bad input is named, and leaves the game as it was."""

import numpy as np
import pytest

import gridarena
from gridarena import InputError
from gridarena.envs import BattleSnake


@pytest.fixture
def env():
    env = BattleSnake(2, 1, (6, 5))
    env.reset(seed=3)
    env.step({"snake_0_0": 3, "snake_1_0": 0})
    before = env.snapshot()
    yield env
    assert env.snapshot() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (129, 9)}, r"size.0: got 129, but it should be less than or equal to 128"),
        ({"size": 9}, "size: got 9"),
        ({"size": (3, 3)}, r"size=\[3, 3\] is too small: it has room for 1 .* 4 snakes"),
        ({"teams_count": 0}, "teams_count: got 0"),
        ({"teams_count": True}, "teams_count: got True"),
        ({"teams_count": 10**9}, "too small"),
        ({"food_reward": float("nan")}, "food_reward: got nan"),
        ({"view": "ego"}, "'colors', 'planes' or 'egocentric'"),
        ({"food_rewad": 1}, "Did you mean food_reward"),
        ({"render_mode": "window"}, "render_mode"),
    ],
)
def test_options(options, message):
    with pytest.raises(InputError, match=message):
        gridarena.parallel_env("battlesnake", **options)


def test_an_unknown_game_lists_the_known():
    with pytest.raises(InputError, match=r"no game 'chess'.*battlesnake"):
        gridarena.parallel_env("chess")


def test_numpy_numbers_are_numbers():
    env = BattleSnake(np.int64(2), np.int32(1), np.array([6, 5]), food_reward=np.float32(1))
    env.reset(seed=np.int64(1), options={"position": {"snakes": [{"body": np.array([[1, 1]])}, {"body": [(3, 3)]}]}})
    env.step({"snake_0_0": np.int8(1), "snake_1_0": np.array(0)})
    assert env.get_head("snake_1_0") == (3, 2)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"snake_0_0": 1}, "snake_1_0 is missing"),
        ({"snake_0_0": 1, "snake_1_0": 5}, "snake_1_0: got 5.*0 to 4"),
        ({"snake_0_0": -1, "snake_1_0": 1}, "got -1"),
        ({"snake_0_0": 1.5, "snake_1_0": 1}, "got 1.5"),
        ({"snake_0_0": None, "snake_1_0": 1}, "got None"),
        ({"snake_0_0": 1, "snake_1_0": 1, "snake_9": 1}, "no agent 'snake_9'"),
        ([1, 1], "should be a dict"),
    ],
)
def test_actions(env, actions, message):
    with pytest.raises(InputError, match=message):
        env.step(actions)


def test_a_step_before_the_start_or_after_the_end():
    env = BattleSnake(1, 1, (3, 3))
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        env.step({"snake_0_0": 0})
    env.reset()
    while env.agents:
        env.step({"snake_0_0": 0})
    with pytest.raises(InputError, match="game is over"):
        env.step({})


@pytest.mark.parametrize(
    ("first", "food", "message"),
    [
        ({"body": [[6, 0]]}, [], "off the 6x5 board"),
        ({"body": [[0, -1]]}, [], "off the 6x5 board"),
        ({"body": [[0, 0], [1, 1]]}, [], "gap"),
        ({"body": [[0, 0], [0, 1], [0, 0]]}, [], "holds both snake 0 and snake 0"),
        ({"body": [[4, 4]]}, [], "holds both snake 0 and snake 1"),
        ({"body": [[0, 0]]}, [[0, 0]], "holds both snake 0 and food"),
        ({"body": [[0, 0]]}, [[1, 1], [1, 1]], "holds both food and food"),
        ({"body": [[1, 0], [0, 0]], "heading": "left"}, [], "neck says right"),
        ({"body": [[0, 0]], "health": 0}, [], "position.snakes.0.health: got 0"),
        ({"body": [[0, 0]], "score": 1}, [], "score: unknown key. Allowed: body, heading, health"),
        ({"body": [[0.5, 0]]}, [], "got 0.5"),
    ],
)
def test_positions(env, first, food, message):
    with pytest.raises(InputError, match=message):
        env.reset(seed=9, options={"position": {"snakes": [first, {"body": [[4, 4]]}], "food": food}})


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"snakes": [{"body": [[0, 0]]}]}, "lists 1 snakes"),
        ({"snakes": [{"body": []}] * 2}, "every snake is dead"),
        ("x", "position"),
    ],
)
def test_positions_as_a_whole(env, position, message):
    with pytest.raises(InputError, match=message):
        env.reset(options={"position": position})


def test_snapshots(env):
    other = BattleSnake(2, 1, (5, 6))
    other.reset()

    def tampered(**changes):
        snapshot = env.snapshot()
        snapshot["state"]["snakes"][0] |= changes
        return snapshot

    for snapshot, message in [
        (other.snapshot(), r"size=\[5, 6\]"),
        ({**env.snapshot(), "game": "pacman"}, "it is of pacman"),
        ({**env.snapshot(), "format": 99}, "format 99"),
        (tampered(body=[[500, 500]]), "off the 6x5 board"),
        (tampered(hunger=500), "no health"),
        (tampered(fate="wall"), "dead, but still on the board"),
        (None, "snapshot: got None"),
    ]:
        with pytest.raises(InputError, match=message):
            env.restore(snapshot)


def test_a_start_that_belongs_to_another_game(env):
    with pytest.raises(InputError, match="cannot start from a length"):
        env.reset(options={"length": 5})


def test_seeds(env):
    with pytest.raises(InputError, match="seed: got -1"):
        env.reset(seed=-1)
