"""Battlesnake's rules, one drawn board at a time."""

import pytest

from gridarena.envs import BattleSnake
from tests.support import draw

UP, DOWN, LEFT, RIGHT, NONE = range(5)
# Powers of ten, so that a sum shows which rewards went into it.
FOOD, DEATH, MATE, KILL, WIN = 1, 10, 100, 1000, 10000
REWARDS = {
    "food_reward": FOOD,
    "approach_reward": 0,
    "death_reward": DEATH,
    "teammate_death_reward": MATE,
    "kill_reward": KILL,
    "win_reward": WIN,
}


def game(picture, team_size=1, options=None, **fields):
    size, position = draw(picture, **fields)
    settings = {**REWARDS, "min_food_count": 0, "food_spawn_interval": 1000, **(options or {})}
    env = BattleSnake(len(position["snakes"]) // team_size, team_size, size, **settings)
    env.reset(seed=0, options={"position": position})
    return env


def step(env, *actions):
    """Returns the rewards, in seat order."""
    return list(env.step(dict(zip(env.agents, actions, strict=True)))[1].values())


def bodies(env):
    return [snake["body"] for snake in env.position()["snakes"]]


@pytest.mark.parametrize(
    ("size", "heads"),
    [
        ((9, 9), [[1, 1], [7, 1], [7, 7], [1, 7]]),
        ((6, 5), [[1, 1], [4, 1], [3, 3]]),
        ((3, 5), [[1, 1], [1, 2], [1, 3]]),
        ((3, 3), [[1, 1]]),
    ],
)
def test_snakes_start_spread_over_the_ring(size, heads):
    env = BattleSnake(len(heads), 1, size, min_food_count=2)
    env.reset(seed=1)
    assert env.position()["snakes"] == [{"body": [head], "heading": None, "health": 100} for head in heads]
    assert len(env.food) == 2


@pytest.mark.parametrize("action", [RIGHT, LEFT, NONE])
def test_none_and_reverse_keep_the_heading(action):
    env = game("""
        . . . . .
        > > 0 . .
        . . . . .""")
    step(env, action)
    assert env.position()["snakes"] == [{"body": [[3, 1], [2, 1], [1, 1]], "heading": "right", "health": 99}]


def test_a_snake_that_never_moved_stays_on_none_and_can_be_hit():
    env = game("""
        . . . .
        . 0 . 1
        . . . .""")
    assert step(env, NONE, LEFT) == [0, 0]
    assert bodies(env) == [[[1, 1]], [[2, 1]]]
    assert step(env, NONE, NONE) == [DEATH, DEATH]


def test_eating_on_the_last_point_of_health_saves_a_snake():
    env = game(
        """
        > 0 * .
        . . . .
        > 1 . .""",
        health=[1, 1],
    )
    assert step(env, RIGHT, RIGHT) == [FOOD + WIN, DEATH]
    assert env.position()["snakes"][0] == {
        "body": [[2, 0], [1, 0], [0, 0]],
        "heading": "right",
        "health": 100,
    }


def test_heads_that_meet_die_whatever_their_lengths_and_the_food_is_gone():
    env = game("""
        > > 0 * 1
        . . . . .
        . . . . .""")
    assert step(env, RIGHT, LEFT) == [FOOD + DEATH, FOOD + DEATH]
    assert env.position() == {"snakes": [{"body": []}, {"body": []}], "food": []}


@pytest.mark.parametrize(("ahead", "rewards"), [(".", [0, 0]), ("*", [FOOD + KILL + WIN, DEATH])])
def test_a_tail_can_be_followed_unless_its_snake_eats(ahead, rewards):
    env = game(f"""
        . > > 0 {ahead}
        . 1 . . .
        . ^ . . .""")
    assert env.action_masks("snake_1_0")[UP]
    assert step(env, RIGHT, UP) == rewards


def test_a_snake_that_dies_still_blocks_and_earns_its_kill():
    env = game("""
        > > > 0
        . . 1 .
        . . ^ .""")
    assert step(env, RIGHT, UP) == [DEATH + KILL, DEATH]


def test_single_cells_pass_through_each_other_but_not_through_a_neck():
    env = game("""
        . 0 1 .
        . . . .
        . . . .
        > 2 3 .""")
    assert step(env, RIGHT, LEFT, RIGHT, LEFT) == [0, 0, KILL, DEATH]


def test_dying_on_a_teammate_or_on_oneself_is_no_kill():
    env = game(
        """
        > > 0 . . v < . .
        . 1 . . . v ^ . 3
        . ^ . . . > 2 . .
        . . . . . . . . .""",
        team_size=2,
    )
    assert step(env, RIGHT, UP, DOWN, UP) == [MATE, DEATH, 0, 0]
    env = game("""
        v < < .
        > 0 . .
        . . . .""")
    assert step(env, UP) == [DEATH]


def test_each_death_costs_each_living_teammate_and_only_survivors_win():
    env = game(
        """
        0 1 . 3 4 5
        . . . . . .
        . 2 . . . .
        . . . . . .""",
        team_size=3,
    )
    _, rewards, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, UP))
    assert list(rewards.values()) == [DEATH, DEATH, 2 * MATE + WIN, DEATH, DEATH, DEATH]
    assert all(terminated.values())
    assert not any(truncated.values())
    assert env.agents == []


def test_a_single_team_plays_until_all_are_dead_and_never_wins():
    env = game(
        """
        0 . . .
        . . 1 .
        . . . .""",
        team_size=2,
    )
    assert step(env, UP, UP) == [DEATH, MATE]
    assert step(env, UP) == [DEATH]
    assert env.agents == []


def test_approach_is_measured_to_the_food_before_the_step():
    env = game(
        """
        . 0 . * 1 .
        . . . . . .
        . . . 2 . .
        . . . . . .""",
        options={"food_reward": 0.5, "approach_reward": None},
    )
    assert step(env, RIGHT, LEFT, DOWN) == pytest.approx([0.05, 0.5, -0.05])


def test_food_is_topped_up_and_added_on_the_interval_while_there_is_room():
    env = game(". . .\n. 0 .\n. . .", options={"min_food_count": 5, "food_spawn_interval": 2})
    counts = [len(env.food)]
    for _ in range(9):
        step(env, NONE)
        counts.append(len(env.food))
    assert counts == [0, 5, 6, 6, 7, 7, 8, 8, 8, 8]


def test_max_steps_truncates_the_living_only():
    env = game("0 . . . .\n. 1 . . .\n. . 2 . .", options={"max_steps": 1})
    _, _, terminated, truncated, _ = env.step({"snake_0_0": UP, "snake_1_0": NONE, "snake_2_0": NONE})
    assert list(terminated.values()) == [True, False, False]
    assert list(truncated.values()) == [False, True, True]


def test_masks():
    env = game(
        """
        > > 0 v .
        . . . v .
        . . . 1 .""",
        seats=3,
    )
    assert env.action_masks("snake_0_0") == [False, True, True, True, True]  # a tail lies ahead
    assert env.action_masks("snake_1_0") == [
        False,
        False,
        True,
        True,
        False,
    ]  # reverse and none meet the wall
    assert env.action_masks("snake_2_0") == [False, False, False, False, True]  # dead


def test_a_snake_with_no_way_out_may_still_choose_none():
    env = game("""
        0 < < .
        v < . .
        1 . . .""")
    assert env.action_masks("snake_0_0") == [False, False, False, False, True]


def test_an_action_for_a_dead_snake_is_ignored():
    env = game("0 . . . .\n. . . . .\n. . 1 . .", seats=3)
    _, rewards, terminated, _, _ = env.step({"snake_0_0": DOWN, "snake_1_0": UP, "snake_2_0": LEFT})
    assert bodies(env) == [[[0, 1]], [[2, 1]], []]
    assert (rewards["snake_2_0"], terminated["snake_2_0"]) == (0, True)


def test_low_health_is_charged_below_25():
    size, position = draw(". . . .\n0 . . 1\n. . . .", health=[24, 25])
    env = BattleSnake(2, 1, size, min_food_count=0, approach_reward=0, low_health_reward=-0.5)
    env.reset(options={"position": position})
    assert env.step(dict.fromkeys(env.agents, 0))[1] == {"snake_0_0": -0.5, "snake_1_0": 0}
