"""`search:`, and the budgets of all searches."""

import itertools
import shutil

import numpy as np
import pytest
import yaml
from scipy import special

from gridarena import InputError
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.registry import make_game
from gridarena.envs.sim import search_actor
from gridarena.envs.sim.search_actor import Budget
from gridarena.evaluation.players.roster import player_in, seat_players
from gridarena.evaluation.players.search import tree
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.models.places import CHAMPIONS
from tests.support import assert_same, make_task, moves_of, untrained_policy

NAME = "official_battlesnake"
UP, DOWN, LEFT, RIGHT = range(4)
# The second runs along the wall. Only if the first keeps level with it is it shut in, three turns later.
SQUEEZE = [[[8, 1], [7, 1], [6, 1], [5, 1], [4, 1]], [[7, 0], [6, 0], [5, 0]]]


def untrained_run(folder, *overrides):
    untrained_policy(folder / "policy", *overrides)
    (folder / "config.yaml").write_text(yaml.safe_dump(make_task(*overrides).config.plain()))
    return folder


def seated(name, game, games=1, **start):
    simulator = game.simulator(games)
    actor = player_in(game, name).join(game, simulator)
    simulator.reset(np.arange(games), np.arange(games), start)
    return simulator, actor


def test_a_budget_in_time_leaves_room_for_the_nodes_that_fit(monkeypatch):
    monkeypatch.setattr(search_actor.time, "perf_counter", iter([0.0, 0.25, 1.25]).__next__)
    left = Budget(seconds=1).start()
    assert (left(100), left(500) < 0) == (300, True)
    monkeypatch.undo()
    assert Budget(nodes=90).start()(50) == 40


def test_a_node_is_solved_for_its_logit_equilibrium():
    """Uneven matching pennies, in which any pure choice can be exploited."""
    payoffs, style = np.array([[0.2, -0.1], [-0.1, 0.1]]), tree.Style(rationality=10, anchor=0, rounds=3000)
    t, both = tree.Tree.blank(5, 2, 2), np.ones((4, 2, 2), bool)
    seen = tree.Evaluations(both[..., 0].copy(), both, np.tile([0, 1], (4, 2, 1)), both.astype(np.float32) / 2)
    tree.plant(t, seen, 0, np.ones(2, bool))
    moves = np.zeros((4, 2), int)
    assert tree.grow(t, 1, 4, style, np.zeros(4, int), moves) == 4
    t.reward[1:] = payoffs[tuple(moves.T)][:, None] * [1, -1]
    tree.back_up(t, 1, 4, seen, np.ones(2, bool), 1.0, style)
    ours, theirs = t.strategy[0]
    np.testing.assert_allclose(
        [ours, theirs], special.softmax([10 * payoffs @ theirs, -10 * ours @ payoffs], 1), atol=2e-3
    )
    np.testing.assert_allclose(t.value[0], ours @ payoffs @ theirs * np.array([1, -1]))


def test_search_finds_a_win_that_its_untrained_policy_knows_nothing_of(tmp_path):
    run, game = untrained_run(tmp_path, f"env={NAME}", "env.territory=false"), make_game(NAME, {"map": "empty"})
    simulator, actor = seated(f"search:{run}@3000", game, position={"snakes": [{"body": each} for each in SQUEEZE]})
    rival = player_in(game, "minimax").join(game, simulator)
    for _ in range(4):
        simulator.step(
            moves_of(actor, simulator.acting & [True, False]) + moves_of(rival, simulator.acting & [False, True])
        )
    assert simulator.over[0]
    assert simulator.results(ONLY).won[0, 0]


def test_search_keeps_to_its_nodes_and_cannot_see_the_games_draws():
    game, trees = make_game(NAME, {"food_spawn_chance": 80}), []
    for generator in (1, 2):
        simulator, actor = seated("search:champion@300", game)
        simulator.state.rng[0] = generator
        before = simulator.snapshot(ONLY)
        moves_of(actor, simulator.acting)
        assert_same(simulator.snapshot(ONLY), before)
        assert 280 < actor.size - 1 <= 300
        trees.append(actor.tree.value[: actor.size].copy())
    assert_same(*trees)
    simulator.seeds[0] += 1  # its own draws do matter
    moves_of(actor, simulator.acting)
    assert not np.array_equal(actor.tree.value[: actor.size], trees[0])


@pytest.mark.parametrize(
    "overrides",
    [
        ("env=battlesnake", "env.max_steps=6", "frame_stack=2", "model=gru", "model._gru_=4", "algo.critic=central"),
        ("env=ffa_snake", "env.num_players=6", "env.max_turns=6", "algo=pqn"),
        ("env=solo_snake", "env.width=3", "env.height=4"),
        ("env=mini_pacman", "env.max_steps=9", "safety=shield"),
    ],
    ids=lambda overrides: overrides[0][4:],
)
def test_search_plays_every_compiled_game_and_repeats_itself(tmp_path, overrides):
    source, players = seat_players([f"search:{untrained_run(tmp_path, *overrides)}@100", "random"], {})
    plan = schedule(source, 2, 3, 0, record=True)
    together, alone = play(source, players, plan), play(source, players, plan.part(slice(1, 2)))
    assert together.finished.all()
    assert not together.costs[together.lineups == 0].any()
    assert_same(together.moves[1], alone.moves[0])


def test_the_leaves_have_the_stacks_and_the_memory_that_play_would_give(tmp_path):
    run = untrained_run(tmp_path, f"env={NAME}", "env.map=empty", "frame_stack=3", "model=gru", "model._gru_=8")
    game = make_game(NAME, {"map": "empty"})
    simulator = game.simulator(1)
    actor = player_in(game, f"search:{run}@1").join(game, simulator)
    simulator.reset(ONLY, ONLY)
    for _ in range(4):
        moves = moves_of(actor, simulator.acting)
        t, picks = actor.tree, itertools.product(*map(range, actor.tree.options[0, ::-1]))
        child = next(n for n, pick in enumerate(picks, 1) if (t.move[0, [0, 1], pick[::-1]] == moves[0]).all())
        expected = t.prior[child].copy()
        simulator.step(moves)
        saved = simulator.snapshot(ONLY)
        moves_of(actor, simulator.acting)
        np.testing.assert_allclose(t.prior[0, :, :2], expected[:, :2], atol=1e-6)
        simulator.restore(ONLY, saved)


@pytest.mark.parametrize(
    ("name", "env", "message"),
    [
        ("minimax", "battlesnake", "nor a scripted player of battlesnake"),
        ("minimax@0", NAME, "a budget is 1 to"),
        ("search:greedy", NAME, "should be a run"),
        ("search:champion@0ms", NAME, "a budget is"),
        ("search:{folder}/alone", NAME, "needs its run's config.yaml"),
        ("http://127.0.0.1:1", "battlesnake", "plays env=official_battlesnake"),
    ],
)
def test_what_cannot_play_is_refused(tmp_path, name, env, message):
    shutil.copytree(CHAMPIONS / "official_duel", tmp_path / "alone", ignore=shutil.ignore_patterns("config.yaml"))
    with pytest.raises(InputError, match=message):
        seat_players([name.format(folder=tmp_path)], {"name": env})
