"""Actions that make one move count as one, wherever a policy's likeliest is taken or its moves are searched."""

import numpy as np
import pytest
import yaml

import gridarena
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.registry import make_game, make_source
from gridarena.evaluation.players.roster import player_in
from gridarena.evaluation.report.page.opinions import Opinions
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.training.initialization import initial_weights
from tests.support import draw, make_collector, make_task, moves_of, results_of

UP, DOWN, LEFT, RIGHT, NONE = range(5)
FIVE = "env.three_actions=false"
MOSTLY_FORWARD = [0.2, 0.2, 0.3, 0.1, 0.2]  # and yet its likeliest action is to turn left
_, ALL_HEAD_UP = draw(
    """
    . . . . . . . . .
    . . . . . . . . .
    . . 0 . . . 1 . .
    . . ^ . . . ^ . .
    . . . . . . . . .
    . . . . . . . . .
    . . 2 . . . 3 . .
    . . ^ . . . ^ . .
    . . . . . . . . *
    """
)


def run_with(folder, chances, *overrides):
    """Its network has these chances whatever it sees. A Q-network has their logarithms as values, and an ε of 1."""
    task = make_task(*overrides, "evaluation.sample=false")
    (weights,) = initial_weights(task)
    weights["actor.weight"][:], weights["actor.bias"][:] = 0, np.log(chances)
    save_policy(Policy(task.description, [weights]), folder / "policy")
    (folder / "config.yaml").write_text(yaml.safe_dump(task.config.plain()))
    return str(folder)


def start(simulator):
    simulator.reset(ONLY, ONLY, {"position": ALL_HEAD_UP})
    return simulator.acting


@pytest.mark.parametrize(
    ("overrides", "move"), [([FIVE], UP), (["env.view=planes"], UP), ([FIVE, "algo=pqn"], LEFT)], ids=str
)
def test_the_likeliest_move_is_made_and_shown(tmp_path, overrides, move):
    policy = gridarena.load_policy(run := run_with(tmp_path, MOSTLY_FORWARD, *overrides))
    simulator = (game := make_source(policy.env)).simulator(1)
    actor, opinions = player_in(game, run).join(game, simulator), Opinions(policy, simulator, game.teams, 5)
    assert moves_of(actor, start(simulator)).tolist() == [[move] * 4]
    assert set(policy.act(*policy.make_env().reset(options={"position": ALL_HEAD_UP})).values()) == {move}
    opinions.add(simulator.acting, shown := {seat: {} for seat in range(4)})
    opinions.finish()
    expected = [0.6, 0, 0.3, 0.1, 0] if move == UP else [1 / 3, 0, 1 / 3, 1 / 3, 0]
    assert shown[0]["chances"] == pytest.approx(expected, abs=1e-3)


def test_a_snake_that_has_never_moved_has_five_different_moves(tmp_path):
    policy = gridarena.load_policy(run_with(tmp_path, MOSTLY_FORWARD, FIVE))
    assert set(policy.act(*policy.make_env().reset(seed=0)).values()) == {LEFT}


def test_solo_snakes_reverse_counts_as_straight_on(tmp_path):
    """It heads right, and its actions are up, right, down and left."""
    solo = ("env=solo_snake", "env.view=board", "env.width=5", "env.height=3")
    policy = gridarena.load_policy(run_with(tmp_path, [0.4, 0.3, 0.05, 0.25], *solo))
    _, position = draw(". . . . *\n> > 0 . .\n. . . . .")
    assert policy.act(*policy.make_env().reset(options={"position": position})) == {"snake": 1}


@pytest.mark.parametrize("name", ["battlesnake", "solo_snake"])
def test_actions_lead_to_the_same_place_if_and_only_if_their_moves_are_said_to_be_the_same(name):
    options = {"teams_count": 1, "team_snakes_count": 1} if name == "battlesnake" else {"view": "board"}
    env, generator = gridarena.parallel_env(name, **options), np.random.default_rng(0)
    (agent,), infos = env.possible_agents, env.reset(seed=0)[1]
    for _ in range(20):
        before, heads, allowed = env.snapshot(), [], np.flatnonzero(infos[agent]["action_mask"])
        for action in allowed:
            env.step({agent: action})
            heads.append(env.position()["snakes"][0]["body"][0])
            env.restore(before)
        moves = infos[agent]["action_moves"][allowed]
        assert (moves[:, None] == moves).tolist() == [[first == second for first in heads] for second in heads]
        infos = env.step({agent: generator.choice(allowed)})[-1]


def test_a_search_tries_every_different_move_of_every_seat_once(tmp_path):
    game = make_game("battlesnake", {"size": (9, 9)})
    player = player_in(game, f"search:{run_with(tmp_path, MOSTLY_FORWARD, FIVE)}@200")
    actor = player.join(game, simulator := game.simulator(1))
    moves_of(actor, start(simulator) & [True, True, False, False])
    tree = actor.tree
    assert tree.options[0].tolist() == [3] * 4
    assert tree.move[0, :, :3].tolist() == [[UP, LEFT, RIGHT]] * 4
    np.testing.assert_allclose(tree.prior[0, :, :3], [[0.6, 0.3, 0.1]] * 4, atol=0.01)
    assert actor.size > 82
    for node, seat in np.argwhere(tree.acting[: actor.size]):
        assert len(set(tree.move[node, seat, : tree.options[node, seat]])) == tree.options[node, seat] <= 3


@pytest.mark.parametrize(
    ("teacher", "chances", "pupil", "advice"),
    [
        ([FIVE], MOSTLY_FORWARD, [], [0.6, 0.3, 0.1]),
        (["env.view=planes"], MOSTLY_FORWARD, [], [0.6, 0.3, 0.1]),
        ([], [0.6, 0.3, 0.1], [FIVE], MOSTLY_FORWARD),
        ([FIVE, "algo=pqn"], MOSTLY_FORWARD, [], [1 / 3] * 3),
    ],
    ids=["five to three", "planes to three", "three to five", "Q-values to three"],
)
def test_a_teacher_advises_on_moves_whatever_actions_it_has(tmp_path, teacher, chances, pupil, advice):
    collector = make_collector(make_task(*pupil, f"algo.teacher={run_with(tmp_path, chances, *teacher)}"))
    collector.collect()
    collector._teacher.advise(start(collector.simulator))
    np.testing.assert_allclose(collector._teacher.advice[0], [advice] * 4, atol=1e-3)


class Counter:
    """A user's player with no view of its own. It opens with the game's action 3, right."""

    actions = 5

    def act(self, observation, info):
        assert len(info["action_mask"]) == self.actions
        return min(RIGHT, self.actions - 1)


class CounterOfThree(Counter):
    view, actions = {"view": "egocentric", "three_actions": True}, 3


@pytest.mark.parametrize("kind", ["Counter", "CounterOfThree"])
def test_a_users_player_has_the_games_five_actions_unless_it_asks_for_three(tmp_path, kind):
    results_of(tmp_path, "env=battlesnake", f"players=[python:{__name__}.{kind}]", "games=1", "replays=1")
    assert set(gridarena.load_replay(tmp_path / "out/replays/0.json").moves[0]) == {RIGHT}


@pytest.mark.parametrize(("view", "actions"), [("egocentric", 3), ("planes", 5), ("colors", 5)])
def test_networks_have_three_actions_where_the_view_turns_and_the_config_says_so(view, actions):
    task = make_task(f"env.view={view}")
    assert (task.description.network.inputs.actions, task.config.env["three_actions"]) == (actions, actions == 3)
