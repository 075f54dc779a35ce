"""OpenSpiel's games, against OpenSpiel itself."""

import json

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as their_policy
from open_spiel.python.algorithms.exploitability import nash_conv
from pettingzoo.test import api_test

import gridarena
from gridarena import InputError, archive
from gridarena.envs.open_spiel.env import OpenSpielEnv
from gridarena.envs.registry import make_source
from gridarena.evaluation.exploitability import exploitability
from gridarena.evaluation.players.player import Scripted, Trained
from gridarena.training.initialization import initial_weights
from tests.support import TINY, make_task, untrained_policy

GOOFSPIEL = "goofspiel(num_cards=3,imp_info=True)"
SMALL = "kuhn_poker", "leduc_poker", "kuhn_poker(players=3)", "matrix_brps", GOOFSPIEL


def source_of(game):
    return make_source({"_target_": "gridarena.envs.open_spiel.env.OpenSpielEnv", "game": game})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", ["leduc_poker", GOOFSPIEL, "connect_four", "markov_soccer"])
def test_it_is_a_pettingzoo_env(game):
    api_test(OpenSpielEnv(game), num_cycles=50)


def test_a_player_sees_its_information_state_and_no_move_that_is_made_with_its_own():
    seen = set()
    for action in range(3):
        (env := OpenSpielEnv(GOOFSPIEL)).reset(seed=0)
        env.step(action)
        assert env.agent_selection == "player_1"
        seen.add(tuple(env.observe("player_1")["observation"]))
        assert seen == {tuple(env.position.state.information_state_tensor(1))}


@pytest.mark.parametrize("game", ["leduc_poker", GOOFSPIEL, "pig"])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_stored_snapshot_goes_on_as_the_game_did(game, turns):
    def play_on(env):
        seen = []
        while not env.terminations[env.agent_selection] and len(seen) < 30:
            observation = env.observe(env.agent_selection)
            env.step(np.flatnonzero(observation["action_mask"])[1 % observation["action_mask"].sum() - (game == "pig")])
            seen.append((observation["observation"].tolist(), dict(env.rewards)))
        return seen

    (env := OpenSpielEnv(game)).reset(seed=3)
    for _ in range(turns):
        env.step(env.position.actions()[-1])
    (other := OpenSpielEnv(game)).restore(archive.unpack(archive.pack({"env": env.snapshot()}))["env"])
    assert play_on(other) == play_on(env)


@pytest.mark.parametrize(
    ("game", "teams", "is_zero_sum", "hides", "has_tree"),
    [
        ("kuhn_poker", [0, 1], True, True, True),
        ("matrix_pd", [0, 1], False, True, True),
        ("connect_four", [0, 1], True, False, False),
        ("tiny_hanabi", [0, 0], False, False, False),
    ],
)
def test_a_game_declares_what_it_is(game, teams, is_zero_sum, hides, has_tree):
    source = source_of(game)
    assert (source.teams, source.is_zero_sum, source.hides_information) == (teams, is_zero_sum, hides)
    assert source.has_tree == has_tree


@pytest.mark.parametrize(("game", "words"), [("kuhn", "the nearest are kuhn_poker"), ("mfg_garnet", "mean-field")])
def test_what_cannot_be_played_is_refused(game, words):
    with pytest.raises(InputError, match=words):
        source_of(game)


@pytest.mark.parametrize("game", SMALL)
def test_the_tree_plays_as_the_env_does(game):
    """Chance differs between them, so they have to agree on what can be seen, and on the mean return."""
    source, found = source_of(game), []
    for simulator in (source.simulator(1500), source.batched_simulator(1500)):
        seen, moves, returns, views = simulator.observer(frames=2).observation, simulator.blank_moves(), 0, set()
        simulator.reset(np.arange(1500), np.arange(1500))
        for _ in range(2):
            simulator.observe_waiting()
            rows = np.concatenate([part.reshape(*moves.shape, -1) for part in seen], axis=2)
            views |= set(map(bytes, rows[~simulator.over].reshape(-1, rows.shape[2])))
            simulator.play_scripted("random", simulator.acting, moves)
            returns += simulator.step(moves).rewards
        while not simulator.over.all():
            simulator.play_scripted("random", simulator.acting, moves)
            returns += simulator.step(moves).rewards
        found.append((views, returns, simulator.turns))
    (views, *first), (their_views, *second) = found
    assert views == their_views
    for ours, theirs in zip(first, second, strict=True):
        assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * ours.std(axis=0) / 750**0.5).all()


@pytest.mark.parametrize(("game", "published"), [("kuhn_poker", 0.458), ("leduc_poker", 2.374), ("matrix_rps", 0)])
def test_the_uniform_policy_has_its_known_exploitability(game, published):
    assert exploitability(source_of(game), Scripted("random")) == pytest.approx(published, abs=1e-3)


def test_a_simultaneous_game_has_the_exploitability_of_its_turn_based_form():
    game = pyspiel.load_game_as_turn_based(GOOFSPIEL)
    expected = nash_conv(game, their_policy.UniformRandomPolicy(game)) / 2
    assert exploitability(source_of(GOOFSPIEL), Scripted("random")) == pytest.approx(expected)


@pytest.mark.parametrize("sample", [True, False])
@pytest.mark.parametrize("name", SMALL[:3])
def test_a_networks_exploitability_is_what_open_spiel_finds(name, sample):
    task = make_task("env=open_spiel", f"env.game='{name}'", "algo.normalise_observations=false")
    (weights,) = initial_weights(task)
    policy = task.policy([weights | {"actor.weight": weights["actor.weight"] * 300}])
    table = their_policy.TabularPolicy(game := pyspiel.load_game(name))
    for state, row in zip(table.states, table.action_probability_array, strict=True):
        seen = {"observation": state.information_state_tensor(), "action_mask": state.legal_actions_mask()}
        chances = policy.probabilities(seen, agent=f"player_{state.current_player()}")
        row[:] = chances if sample else np.arange(len(row)) == chances.argmax()
    expected = nash_conv(game, table) / game.num_players()
    assert exploitability(task.source, Trained("it", policy, sample)) == pytest.approx(expected, abs=1e-4)


def test_a_player_with_memory_has_no_exact_figure(tmp_path):
    policy = gridarena.load_policy(untrained_policy(tmp_path / "it", "env=open_spiel", "model=gru"))
    assert exploitability(source_of("kuhn_poker"), Trained("it", policy)) is None


def test_a_run_logs_the_figure_that_exploit_gives(commands):
    budget = "stop.steps=4000", "evaluation.every_steps=1000", "evaluation.games=10"
    printed = commands.run("train", *TINY, "env=open_spiel", *budget, "run_dir=run").stdout
    lines = map(json.loads, (commands.folder / "run/metrics.jsonl").read_text().splitlines())
    *_, last = curve = [line["eval/exploitability"] for line in lines if "eval/exploitability" in line]
    assert len(curve) == 4
    assert json.loads((commands.folder / "run/best/strength.json").read_text())["exploitability"] == min(curve)
    assert f"exploitability is {last:.3f}" in printed
    assert f"run is {last:.3f}" in commands.run("exploit", "player=run", "run_dir=found").stdout
    assert json.loads((commands.folder / "found/exploit.json").read_text())["exploitability"] == pytest.approx(last)
