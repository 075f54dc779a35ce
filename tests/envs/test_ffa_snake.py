import collections
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textarena.envs.Snake.env import SnakeEnv as TheirSnake

import gridarena
from gridarena import InputError
from gridarena.envs import TextSnake
from tests.support import allowed_actions, draw

UP, DOWN, LEFT, RIGHT = range(4)
WORDS = ("up", "down", "left", "right")


def game(picture, options=None, **fields):
    (width, height), position = draw(picture, **fields)
    settings = {"num_players": len(position["snakes"]), "width": width, "height": height, "num_apples": 0}
    env = gridarena.parallel_env("ffa_snake", **settings | (options or {}))
    env.reset(seed=0, options={"position": position})
    return env


def step(env, *actions):
    """Returns who is alive, and the rewards."""
    _, rewards, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
    return [info["alive"] for info in infos.values()], list(rewards.values())


def test_heads_that_swap_both_die():
    assert step(game(". 0 1 .\n. . . .\n. 2 . ."), RIGHT, LEFT, UP) == ([False, False, True], [-1, -1, 1])


def test_heads_that_meet_on_an_apple_score_nothing_and_leave_it():
    env = game("0 * 1\n. . .\n. . .")
    assert step(env, RIGHT, LEFT) == ([False, False], [0, 0])
    assert env.position() == {"snakes": [{"body": []}, {"body": []}], "food": [[1, 0]]}


def test_a_reverse_is_carried_out():
    env = game("> 0 . .\n. . . .\n> > 1 .")
    assert [env.action_masks(agent)[LEFT] for agent in env.agents] == [True, False]
    assert step(env, LEFT, LEFT)[0] == [True, False]
    assert env.position()["snakes"][0] == {"body": [[0, 0], [1, 0]], "heading": "left", "score": 0}


def test_a_snake_that_dies_still_blocks():
    assert step(game("> > 0\n. 1 .\n. . 2"), RIGHT, UP, LEFT)[0] == [False, False, True]


def test_the_dead_stay_to_get_their_rank():
    board = """
        0 . 1 . 2 . .
        . . . . . . .
        3 . 4 . 5 * ."""
    env = game(board, {"max_turns": 2}, score=[9, 0, 0, 1, 1, 1])
    assert step(env, UP, UP, DOWN, UP, UP, RIGHT) == ([False, False, True, True, True, True], [0] * 6)
    assert len(env.agents) == 6
    actions = {"player_2": LEFT, "player_3": LEFT, "player_4": DOWN, "player_5": UP}
    _, rewards, terminated, truncated, _ = env.step(actions)
    assert list(rewards.values()) == [-1, -1, 0, -0.5, 0.5, 1]  # a score does not help the dead
    assert all(terminated.values())
    assert not any(truncated.values())


def test_rewards_add_up():
    env = game("0 * .\n. . .\n. . 1", {"apple_reward": 0.25, "death_reward": -4, "rank_reward": 2})
    assert step(env, RIGHT, RIGHT)[1] == [2.25, -6]


def test_a_trapped_snake_may_do_anything():
    assert game("0 < < .\nv < . .\n1 . . .").action_masks("player_0") == [True] * 4


def test_the_views_show_the_turns_left_and_the_scores():
    env = game("0 . .\n. . .\n. . 1", {"max_turns": 40}, score=[3, 7])
    observations, *_, infos = env.step({"player_0": DOWN, "player_1": UP})
    assert (observations["player_0"][1] == 39).all()
    assert observations["player_0"][4, 1].tolist() == [158, 0, 162]
    assert infos["player_0"]["features"][7:] == pytest.approx([39 / 40, 3 / 13, -4 / 7, 1])


@pytest.mark.parametrize(
    ("preset", "side", "apples", "turns"), [("small", 5, 2, 40), ("standard", 10, 3, 100), ("large", 15, 5, 250)]
)
def test_presets(preset, side, apples, turns):
    env = gridarena.parallel_env("ffa_snake", preset=preset)
    planes = env.reset(seed=0)[0]["player_0"]
    assert (planes.shape, len(env.position()["food"]), planes[1].max()) == ((6, side, side), apples, turns)


@pytest.mark.parametrize(
    "options",
    [{"num_players": 1}, {"num_players": 16}, {"num_players": 10, "width": 3, "height": 3}, {"preset": "huge"}],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gridarena.parallel_env("ffa_snake", **options)


def test_starts_are_spread_and_favour_no_seat():
    env, starts = gridarena.parallel_env("ffa_snake", num_players=4), []
    for seed in range(2000):
        env.reset(seed=seed)
        starts.append([snake["body"][0] for snake in env.position()["snakes"]])
    starts = np.array(starts)
    distances = np.abs(starts[:, :, None] - starts[:, None]).sum(axis=3) + 99 * np.eye(4)
    assert distances.min() >= 3
    for by_seat in (distances.min(axis=2), np.abs(starts - 4.5).sum(axis=2), starts[..., 0], starts[..., 1]):
        assert np.ptp(by_seat.mean(axis=0)) < 5 * by_seat.std() / np.sqrt(len(starts))


@given(st.integers(2, 9), st.integers(3, 6), st.integers(0, 9), st.integers(0, 2**32))
def test_apples_masks_and_rewards_in_any_game(players, side, apples, seed):
    env = gridarena.parallel_env(
        "ffa_snake", num_players=players, width=side, height=side, num_apples=apples, max_turns=25
    )
    generator, (_, infos) = np.random.default_rng(seed), env.reset(seed=seed)
    while env.agents:
        position, before = env.position(), env.snapshot()
        taken = sum(len(snake["body"]) for snake in position["snakes"])
        assert len({tuple(apple) for apple in position["food"]}) == min(apples, side * side - taken)
        assert all(len(snake["body"]) == snake["score"] + 1 for snake in position["snakes"] if snake["body"])
        for agent, action in itertools.product(env.agents, range(4)):
            if not infos[agent]["action_mask"][action]:
                others = {other: generator.integers(4) for other in env.agents}
                assert not env.step({**others, agent: action})[4][agent]["alive"]
                env.restore(before)
        _, rewards, _, _, infos = env.step(allowed_actions(infos, env.agents, generator))
    levels = sorted(set(rewards.values()))
    assert levels == pytest.approx([0] if len(levels) == 1 else np.linspace(-1, 1, len(levels)))


@pytest.mark.parametrize("players", [2, 4, 6])
def test_turn_by_turn_against_textarena(players):
    """Its y axis points up, and it draws its own apples, so ours are copied over before each turn."""

    def flipped(cells):
        return [(x, 5 - y) for x, y in cells]

    generator, compared = np.random.default_rng(players), collections.Counter()
    for seed in range(60):
        ours, theirs = (
            gridarena.parallel_env("ffa_snake", num_players=players, width=6, height=6, num_apples=5),
            TheirSnake(6, 6, 5, 10**6),
        )
        _, infos = ours.reset(seed=seed)
        theirs.reset(players, seed)
        state = theirs.state.game_state
        for snake, start in zip(state["snakes"].values(), ours.position()["snakes"], strict=True):
            snake.positions = collections.deque(flipped(start["body"]))
        deaths_in_a_turn = []
        while ours.agents:
            state["apples"][:] = flipped(ours.position()["food"])
            living = [agent for agent in ours.agents if infos[agent]["alive"]]
            actions = allowed_actions(infos, living, generator)
            if generator.random() < 0.05:
                actions[living[0]] = int(generator.integers(4))
            _, rewards, _, _, infos = ours.step(actions)
            theirs._random_free_cell = lambda *_: None  # it can drop an apple under a head in mid-turn
            for action in actions.values():
                done, _ = theirs.step(f"[{WORDS[action]}]")
            saved = ours.snapshot()["state"]["snakes"]
            deaths_in_a_turn.append(sum(not infos[agent]["alive"] for agent in living))
            if spared := [seat for seat, snake in state["snakes"].items() if snake.alive and not saved[seat]["body"]]:
                assert deaths_in_a_turn[-1] > 1  # it removed the snake that they hit
                assert all(saved[seat]["fate"] == "body" for seat in spared)
                compared["excused"] += 1
                break
            for seat, snake in state["snakes"].items():
                assert flipped(saved[seat]["body"]) == (list(snake.positions) if snake.alive else [])
                assert saved[seat]["score"] == state["scores"][seat]
            compared["turns"] += 1
            dead = {(snake["died_on"], snake["score"]) for snake in saved if not snake["body"]}
            if done and len(dead) == len(dict(dead)):  # it splits deaths in one turn by score
                assert list(rewards.values()) == pytest.approx([theirs.close()[0][seat] for seat in range(players)])
                compared["rankings"] += 1
            assert done == (not ours.agents) or len(deaths_in_a_turn) == 100
    assert compared["turns"] > 500
    assert compared["rankings"] >= 3
    assert compared["excused"] < 10


def test_the_text_face_plays_the_same_game():
    arrays, text = gridarena.parallel_env("ffa_snake", num_players=5, preset="small"), TextSnake(preset="small")
    for seed in range(10):
        generator, (_, infos) = np.random.default_rng(seed), arrays.reset(seed=seed)
        text.reset(5, seed)
        while arrays.agents:
            actions = allowed_actions(infos, [agent for agent in arrays.agents if infos[agent]["alive"]], generator)
            for agent, action in actions.items():
                assert f"player_{text.get_observation()[0]}" == agent
                done, _ = text.step(f"[{WORDS[action]}]")
            _, rewards, _, _, infos = arrays.step(actions)
            assert (text.position(), done) == (arrays.position(), not arrays.agents)
        assert text.close()[0] == dict(enumerate(rewards.values()))
