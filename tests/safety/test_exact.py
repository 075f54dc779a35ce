"""Exact methods, against values computed from the tables of MASA-Safe-RL 0.3.6 and against played games."""

import json

import numpy as np
import pytest
from scipy import optimize, sparse

from gridarena import InputError
from gridarena.envs import ExactModel
from gridarena.envs.registry import make_game
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.solve import exact_outlook, solve_command
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.safety.optimal import solve
from gridarena.safety.risk import least_risk
from tests.support import config, untrained_policy


@pytest.mark.parametrize(
    ("name", "risk", "uniform_return", "safe_return", "safe_states"),
    [("mini_pacman", 0.2433, 0.2430, 0.998, 6792), ("pacman", 0.8298, 0.6514, 1.000, 250_808)],
)
def test_the_right_values(name, risk, uniform_return, safe_return, safe_states):
    game = make_game(name, {})
    model = game.exact_model()
    lower, upper = least_risk(model)
    assert (upper == 0).sum() == safe_states
    assert (lower <= upper).all()
    assert (upper - lower).max() <= 1e-12
    best_move = np.min([matrix @ upper for matrix in model.transitions], axis=0).clip(max=1)
    assert (best_move <= upper)[~model.terminal].all()  # what the shield's proof needs
    assert np.round(exact_outlook(game, model, Scripted("random")), 4).tolist() == [uniform_return, risk]
    safest = solve(model, bound=0).outlook
    assert (round(safest.mean_return, 3), safest.risk) == (safe_return, 0)


class RandomModel(ExactModel):
    def __init__(self, seed, states=7, moves=3):
        generator = np.random.default_rng(seed)
        weights = generator.random((moves, states, states)) ** 4
        self.transitions = [sparse.csr_matrix(each / each.sum(axis=1, keepdims=True)) for each in weights]
        self.start, self.horizon, self.rewards = 0, 5, generator.normal(size=states)
        self.unsafe, self.terminal = np.arange(states) == 1, np.arange(states) == 2

    def numbers(self, state):
        raise NotImplementedError


def by_linear_program(model, bound):
    """The best return, over how often each move is made at each time, state and "has collided"."""
    tables, states, turns = np.array([each.toarray() for each in model.transitions]), len(model.unsafe), model.horizon
    shape = (turns, 2, states, len(tables))
    flow, gain, risk = np.zeros((turns, 2, states, *shape)), np.zeros(shape), np.zeros(shape)
    for turn, hit, state, move in np.ndindex(shape):
        chances = tables[move, state]
        flow[turn, hit, state, turn, hit, state, move] = 1
        gain[turn, hit, state, move] = chances @ model.rewards
        risk[turn, hit, state, move] = (1 - hit) * chances @ model.unsafe
        for reached in np.flatnonzero(~model.terminal) if turn + 1 < turns else ():
            flow[turn + 1, hit | model.unsafe[reached], reached, turn, hit, state, move] = -chances[reached]
    supply = np.arange(turns * 2 * states) == model.start
    found = optimize.linprog(-gain.ravel(), [risk.ravel()], [bound], flow.reshape(len(supply), -1), supply)
    return -found.fun if found.success else None


@pytest.mark.parametrize("seed", range(6))
def test_the_bounded_optimum_agrees_with_a_linear_program(seed):
    model, attainable = RandomModel(seed), 0
    for bound in (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 1):
        if (expected := by_linear_program(model, bound)) is None:
            with pytest.raises(InputError, match="the least that can be met"):
                solve(model, bound)
            continue
        outlook, attainable = solve(model, bound).outlook, attainable + 1
        assert outlook.mean_return == pytest.approx(expected, abs=1e-6)
        assert outlook.risk <= bound + 1e-12
    assert 2 <= attainable < 9


def assert_games_agree(source, player, games=6000):
    exact = exact_outlook(source, source.exact_model(), player)
    records = play(source, [player], schedule(source, 1, games, seed=0))
    for samples, mean in ((records.returns, exact.mean_return), (records.costs > 0, exact.risk)):
        assert samples.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean * (1 - mean) / games) + 1e-9)
    return exact


def test_the_optimal_player_gets_what_was_solved():
    hurried = {"name": "mini_pacman", "max_steps": 9}
    source, players = seat_players(["optimal:0", "optimal:0.05", "optimal"], hurried)
    safe, bounded, free = (assert_games_agree(source, player) for player in players)
    assert safe.mean_return < bounded.mean_return < free.mean_return
    assert (safe.risk, bounded.risk) == (0, pytest.approx(0.05))


@pytest.mark.parametrize(
    ("overrides", "sample", "shield"),
    [
        ([], True, True),
        (["env.view=planes"], False, True),
        (["safety=shield", "safety.bound=0.35"], True, True),
        (["safety=shield", "safety.bound=0"], True, False),
    ],
)
def test_a_networks_exact_figures_are_those_of_its_games(tmp_path, overrides, sample, shield):
    folder = untrained_policy(tmp_path, "env=mini_pacman", "env.max_steps=14", *overrides)
    source, (player,) = seat_players([folder], {}, sample, shield)
    exact = assert_games_agree(source, player)
    assert exact.risk > 0.01 or not sample


def test_the_command(commands):
    printed = commands.run("solve", "env=mini_pacman", "safety.bound=0.01", "out=out").stdout
    assert all(figure in printed for figure in ("9,248", "6,792", "0.2433", "0.2430", "0.998"))
    players = json.loads((commands.folder / "out/solution.json").read_text())["players"]
    assert [player["name"] for player in players] == ["random", "optimal:0", "optimal:0.01", "optimal"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env=battlesnake"], "battlesnake has none"),
        (["env=mini_pacman_with_coins", "players=[optimal]"], "no exact return"),
        (["env=mini_pacman", "env.max_steps=null"], "env.max_steps"),
        (["env=mini_pacman", "players=[optimal:2]"], "from 0 to 1"),
        (["env=mini_pacman", "safety.bound=-1"], "safety.bound: got -1"),
    ],
)
def test_bad_input(overrides, message):
    with pytest.raises(InputError, match=message):
        solve_command(config("solve", *overrides))
