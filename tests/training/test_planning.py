"""What `auto` comes to, and that a run keeps to it."""

import itertools

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import gridarena
from gridarena import InputError
from gridarena.evaluation.compare.groups import Run, grouped
from gridarena.keys import flatten
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.planning import MULTIPLIER_TRAVEL, planned
from tests.custom.support import custom
from tests.support import TINY, assert_same, config, make_task, untrained_policy

QUIET = ("wandb.mode=disabled", "model.hidden=[8]", "evaluation.games=0")
CARTPOLE = ("env=custom", "env.id=CartPole-v1")


def plan(*overrides):
    return checked_task(TrainConfig.parse(config("train", *overrides)))


def stored(run):
    return flatten(yaml.safe_load((run / "config.yaml").read_text()))


@pytest.mark.parametrize("game", [("opponents=self_play",), ("env=solo_snake",), CARTPOLE, custom("Quiz")], ids=str)
def test_any_budget_has_many_updates_and_more_learners_divide_them(game):
    task = plan(*game)
    asked = task.asked

    @given(st.integers(50_000, 5_000_000), st.integers(2, 4))
    @settings(derandomize=True, max_examples=25, deadline=None)
    def check(steps, learners):
        task.asked = asked.with_values({"stop.steps": steps})
        one, several = (planned(task, count).config.algo for count in (1, learners))
        assert 0.002 < one.games * one.rollout * len(task.source.agents) / steps < 0.015
        assert (several.rollout, several.epochs) == (one.rollout, one.epochs)
        assert abs(several.games * learners - one.games) <= learners or one.games == 512
        assert 0 <= several.minibatch * learners - one.minibatch < learners

    check()


def test_long_episodes_get_fewer_games_and_short_ones_a_shorter_horizon():
    def algo(turns):
        return plan(
            "env=custom", "env.id=Pendulum-v1", f"env.max_episode_steps={turns}", "stop.steps=150000"
        ).config.algo

    short, long = algo(25), algo(500)
    assert (short.rollout, long.rollout) == (32, 64)
    assert short.games == 2 * long.games
    assert (short.gamma, long.gamma) == (0.96, 0.99)


@pytest.mark.parametrize(("env", "gamma"), [("Pendulum-v1", 0.96), ("MountainCar-v0", 0.99), ("FrozenLake-v1", 0.99)])
def test_only_rewards_that_change_on_every_turn_shorten_the_horizon(env, gamma):
    assert plan("env=custom", f"env.id={env}", "env.max_episode_steps=100").config.algo.gamma == gamma


def test_a_quick_env_is_given_new_games_in_the_place_of_epochs_unless_steps_are_what_is_scarce():
    def epochs(*more):
        return plan("env=custom", "env.id=CartPole-v1", "cluster.learners=1", *more).config.algo.epochs

    assert epochs("stop.seconds=60") == 2
    assert epochs("stop.steps=2700000") == epochs("stop.seconds=600", "runner=pettingzoo") == 4


def test_what_is_typed_stays_and_the_rest_fits_around_it():
    usual, typed = (
        plan(*CARTPOLE, "stop.steps=150000", *more).config for more in ((), ("algo.rollout=8", "algo.epochs=1"))
    )
    assert (typed.algo.rollout, typed.algo.epochs, typed.algo.minibatch) == (8, 1, usual.algo.minibatch)
    assert typed.algo.games == pytest.approx(4 * usual.algo.games, abs=2)
    assert usual.cluster.learners == 1  # on any machine
    assert usual.evaluation.games * 500 <= 150_000 / 4


@pytest.mark.parametrize(
    ("typed", "spans"),
    [
        ((), (None, 180)),
        (("stop.steps=5000",), (5000, None)),
        (("stop.seconds=7",), (None, 7)),
        (("stop.seconds=7", "stop.steps=5000"), (5000, 7)),
        (("stop.seconds=7", "algo.anneal_steps=99"), (99, None)),
        (("stop.steps=5000", "algo.anneal_seconds=3"), (None, 3)),
    ],
)
def test_the_schedules_span_the_budget_unless_they_are_typed(typed, spans):
    algo = plan("algo.lr=0.01", "algo.lr_final_share=0.5", *typed).config.algo
    assert (algo.anneal_steps, algo.anneal_seconds) == spans
    halfway, beyond = ([(span or 0) * share for span in spans] for share in (0.5, 3))
    assert [algo.annealed(*spent)[0] for spent in ((0, 0), halfway, beyond)] == pytest.approx([0.01, 0.0075, 0.005])


def test_a_run_keeps_to_its_budget_and_extending_it_keeps_its_plan(tmp_path, capsys):
    first = (*custom("Solitaire"), "algo=pqn", *QUIET, f"run_dir={tmp_path}/a")
    run = gridarena.train(*first, "stop.steps=3000")
    before, last = stored(run.path), run.metrics[-1]
    assert 3000 <= last["agent_steps"] < 3100
    assert last["train/epsilon"] == pytest.approx(0.02)
    assert last["train/lr"] == pytest.approx(1e-4, rel=0.3)
    assert f"algo.games={before['algo.games']} algo.rollout={before['algo.rollout']}" in capsys.readouterr().out
    assert {key for key, value in before.items() if value == "auto"} == {"algo.precision", "evaluation.sample"}
    assert_same(gridarena.train(*first, "stop.steps=3000", f"run_dir={tmp_path}/b").policy.weights, run.policy.weights)

    longer = gridarena.train(*first, "stop.steps=3500", "algo.games=auto", "algo.anneal_steps=auto")
    assert {key: value for key, value in stored(run.path).items() if key.startswith("algo.")}.items() <= before.items()
    assert longer.metrics[-1]["train/lr"] == pytest.approx(1e-4)
    assert "Its schedules have ended" in capsys.readouterr().out
    stretched = gridarena.train(f"run_dir={run.path}", "stop.steps=4000", "algo.anneal_steps=8000")
    assert stretched.metrics[-1]["train/lr"] == pytest.approx(5.5e-4, rel=0.03)


def test_a_budget_in_seconds_ends_its_schedules_too(tmp_path):
    rates = [line["train/lr"] for line in gridarena.train(*TINY, "stop.seconds=2", f"run_dir={tmp_path}").metrics]
    assert all(earlier > later for earlier, later in itertools.pairwise(rates))
    assert len(rates) == 1 or rates[-1] < 0.999 * rates[0]  # a slow machine has time for one iteration
    assert stored(tmp_path)["algo.anneal_seconds"] == 2


@pytest.mark.parametrize(
    "typed", ["algo.critic=central", "algo=qmix", "model=cnn", "model=gru", "env.view=colors", "env=ffa_snake"]
)
def test_symmetry_is_stored_as_false_where_it_cannot_apply(typed):
    applies = typed == "env=ffa_snake"
    assert make_task("algo.symmetric=true", typed).config.algo.symmetric == applies


def test_weights_that_are_not_symmetric_are_not_called_so(tmp_path):
    for is_tied in (True, False):
        parent = untrained_policy(tmp_path / f"{is_tied}", f"algo.symmetric={is_tied}", "env.three_actions=false")
        run = gridarena.train(*TINY, "stop.steps=1", f"init_from={parent}", f"run_dir={parent}-child")
        assert stored(run.path)["algo.symmetric"] == is_tied
        assert stored(run.path)["env.three_actions"] is False  # it sees and acts as its parent did


def test_a_recipes_view_is_not_given_up_for_the_parents(tmp_path):
    parent = untrained_policy(tmp_path / "parent")
    with pytest.raises(InputError, match="init_from: the view should be as in"):
        gridarena.train(*TINY, "experiment=battlesnake_plain", f"init_from={parent}", f"run_dir={tmp_path}/a")


def test_a_central_critic_can_be_added_to_a_network_that_normalises(tmp_path):
    parent = untrained_policy(tmp_path / "parent", *custom("Quiz"))
    typed = (*TINY, *custom("Quiz"), "algo.critic=central", "stop.steps=1", f"init_from={parent}")
    (weights,) = gridarena.train(*typed, f"run_dir={tmp_path}/a").policy.weights
    assert any(name.startswith("state_normaliser.") for name in weights)


def test_what_runs_choose_for_themselves_is_no_difference_of_method(tmp_path):
    def run(name, *typed):
        return Run.at(gridarena.train(*custom("Solitaire"), *QUIET, f"run_dir={tmp_path / name}", *typed).path)

    short, long = run("a", "stop.steps=200"), run("b", "stop.steps=900", "seed=1")
    assert stored(short.path)["algo.anneal_steps"] != stored(long.path)["algo.anneal_steps"]
    assert list(grouped([short, long], [])) == ["all runs"]
    changed = run("b", "stop.steps=1000", "algo.epochs=3")
    assert list(grouped([short, changed], [])) == ["algo.epochs=3", "algo.epochs=auto"]


def test_an_algorithm_is_planned_for_the_learners_that_it_is_built_with():
    def games(learners):
        settings = gridarena.rllib_config(*CARTPOLE, "stop.steps=1000000").learners(num_learners=learners)
        return checked_task(settings.train_config()).config.algo.games

    assert games(1) == plan(*CARTPOLE, "stop.steps=1000000", "cluster.learners=1").config.algo.games
    assert games(2) == pytest.approx(games(1) / 2, abs=1)


def test_q_learning_is_refused_if_epsilon_would_never_fall():
    with pytest.raises(InputError, match=r"algo\.anneal_steps=null"):
        plan("algo=pqn", "algo.anneal_steps=null", "algo.anneal_seconds=null")


def test_the_multiplier_can_go_as_far_in_a_short_run_as_in_a_long_one():
    for steps in (200_000, 5_000_000):
        made = plan("env=mini_pacman", "safety=lagrangian", f"stop.steps={steps}").config
        iterations = steps / (made.algo.games * made.algo.rollout * made.cluster.learners)
        assert made.safety.multiplier_rise * iterations == pytest.approx(MULTIPLIER_TRAVEL)


def test_the_old_form_of_a_final_value_is_refused():
    with pytest.raises(InputError, match=r"algo\.lr_final: got \{'at_most'"):
        plan("algo.lr_final={at_most:0.1}")
