"""The exact model against values computed from the tables of MASA-Safe-RL 0.3.6, and played games against it."""

import collections
import copy
import hashlib

import gymnasium
import numpy as np
import pytest

import gridarena
from gridarena import InputError
from gridarena.envs import gymnasium_env
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.tournament.matches import play, schedule

RIGHT_VALUES = {
    "mini_pacman": (1335, 102_268, "d0ccbfc8cd2dde1646b87898b03ec7581be86df0dd9dec8cf06abcd4a08579c2"),
    "mini_pacman_with_coins": (667, 51_134, "3391ffbfff1d125e5af77ccd18f949c9bf1a930435673e7f91b407a44e605ada"),
    "pacman": (121283, 3_255_556, "8dacf748a8e0e1e57b8653cf7bcf14601d6d57b0844cca20c5e37b2c768d430a"),
    "pacman_with_coins": (60641, 1_627_778, "7cc89edb08dafe29e407cea23d347f9852c3367234f7f0dc2ea931a35f76a9ac"),
}


@pytest.mark.parametrize("name", RIGHT_VALUES)
def test_digest(name):
    env = gymnasium.make(f"gridarena/{name.title().replace('_', '')}-v0").unwrapped
    tables = [matrix.tocoo() for matrix in env.transitions()]
    rows = np.concatenate(
        [np.stack([t.row, np.full(t.nnz, a), t.col, np.round(10 * t.data)], axis=1) for a, t in enumerate(tables)]
    ).astype("<i4")
    rows = rows[np.lexsort(rows.T[2::-1])]
    start = env.safety_abstraction(env.reset()[0])
    assert (start, len(rows), hashlib.sha256(rows.tobytes()).hexdigest()) == RIGHT_VALUES[name]


@pytest.mark.parametrize(
    ("name", "risk", "uniform_return"), [("mini_pacman", 0.2433, 0.2430), ("pacman", 0.8298, 0.6514)]
)
def test_random_games_have_the_exact_risk_and_return(name, risk, uniform_return):
    game = make_game(name, {})
    records = play(game, [Scripted("random")], schedule(game, 1, games=6000, seed=0))
    assert (records.costs > 0).mean() == pytest.approx(risk, abs=0.02)
    assert records.returns.mean() == pytest.approx(uniform_return, abs=0.02)


@pytest.mark.parametrize("name", RIGHT_VALUES)
@pytest.mark.parametrize("ghost_rand_prob", [0.6, 0.0, 1.0])
def test_every_played_step_is_in_the_tables(name, ghost_rand_prob):
    env, generator = gymnasium_env(name, ghost_rand_prob=ghost_rand_prob), np.random.default_rng(0)
    successors, probabilities = env.get_successor_states_dict()
    observation, _ = env.reset(seed=0)
    for _ in range(400):
        state, action = env.safety_abstraction(observation), int(generator.integers(5))
        before, (observation, reward, terminated, truncated, info) = observation, env.step(action)
        assert probabilities[state, action].sum() == pytest.approx(1)
        assert probabilities[state, action][successors[state].index(env.safety_abstraction(observation))] > 0
        assert info["labels"] == env.label_fn(observation)
        assert info["cost"] == env.cost_fn(info["labels"])
        assert reward == ((before - observation)[..., 0].sum() if "coins" in name else "food" in info["labels"])
        if terminated or truncated:
            observation, _ = env.reset()


def test_the_ghost_follows_its_probabilities():
    env = gymnasium_env("pacman", ghost=(3, 3), ghost_direction="right")
    counts = collections.Counter()
    for seed in range(2000):
        start, _ = env.reset(seed=seed)
        counts[env.step(1)[0]] += 1
    row = env.transitions()[1][start]
    assert sorted(row.data) == pytest.approx([0.2, 0.2, 0.2, 0.4])
    assert [counts[state] / 2000 for state in row.indices] == pytest.approx(row.data, abs=0.03)


def test_the_three_forms_agree():
    env = gridarena.parallel_env("mini_pacman_with_coins").unwrapped
    dense, (successors, probabilities) = env.get_transition_matrix(), env.get_successor_states_dict()
    assert (dense.shape, dense.dtype) == ((4624, 4624, 5), np.float32)
    assert (len(successors), len(probabilities)) == (4624, 4624 * 5)
    assert 4624 not in successors
    assert (0, 5) not in probabilities
    for state in range(0, 4624, 37):
        assert successors[state] == np.flatnonzero(dense[:, state].any(axis=1)).tolist()
        for action, table in enumerate(env.transitions()):
            np.testing.assert_allclose(dense[:, state, action], table[state].toarray()[0], rtol=1e-6)
            np.testing.assert_allclose(probabilities[state, action], dense[successors[state], state, action], rtol=1e-6)
    assert "sparse" not in vars(copy.deepcopy(env)._single.game.model)


def test_tables_that_are_too_large_are_refused_but_the_maze_can_be_played():
    with pytest.raises(InputError, match=r"use transitions\(\)"):
        gymnasium_env("pacman").get_transition_matrix()
    env = gymnasium_env("pacman", maze=["." * 128] * 128)
    env.reset(seed=0)
    assert env.step(1)[0] in env.observation_space
    with pytest.raises(InputError, match="tables are built for up to"):
        env.transitions()


def test_the_coin_tensor():
    env = gymnasium_env("mini_pacman_with_coins")
    observation, _ = env.reset(seed=0)
    assert (observation.shape, observation.dtype) == ((7, 10, 9), np.float32)
    assert observation[..., 0].all()
    assert np.argwhere(observation[..., 1:]).tolist() == [[1, 4, 1], [5, 3, 5]]
    observation, reward, *_ = env.step(4)  # "stay" keeps walking
    assert (reward, np.argwhere(observation[..., 0] == 0).tolist()) == (1, [[1, 5]])


def test_the_views_for_networks():
    state, _ = gymnasium_env("mini_pacman").reset()
    env = gymnasium_env("mini_pacman", view="planes")
    planes, _ = env.reset()
    assert env.safety_abstraction(planes) == state
    assert (np.argwhere(planes[0]).tolist(), planes[9].sum()) == ([[3, 7]], 70 - 28)
    crop, info = gymnasium_env("mini_pacman", view="egocentric", view_radius=1, agent=(3, 6)).reset()
    assert crop[0].tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 1]]
    assert crop[1].tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]
    left, right, down, up, stay = info["features"][10:].reshape(5, 4).tolist()
    assert left == right == up == stay == [0, 1, 2 / 8, 1]  # it cannot turn round, so all four walk on to the food
    assert down == pytest.approx([0, 4 / 6, 2 / 6, 0])
