"""Imitating a policy that sees the game through another view."""

import pytest

from gridarena.errors import InputError
from gridarena.models.network import frozen
from gridarena.models.policy import Policy
from gridarena.models.storage import save_policy
from gridarena.training.algorithms import Schedule
from gridarena.training.distributed.learner import Learner
from gridarena.training.hooks import Hooks
from gridarena.training.initialization import initial_weights
from tests.support import make_collector, make_task

LEFT = 2
TAUGHT = ("algo.teacher=champion:battlesnake", "env.hints=false")


def test_advice_is_about_the_same_moves_although_the_pupils_view_turns(tmp_path):
    """This teacher goes left on the board whenever it may."""
    theirs = make_task("env=ffa_snake", "env.view=planes")
    network = frozen(theirs.description.network, initial_weights(theirs)[0])
    network.actor.bias[LEFT] = 50
    save_policy(Policy(theirs.description, [network.weights()]), tmp_path)
    collector = make_collector(make_task("env=ffa_snake", f"algo.teacher={tmp_path}"))
    collector.collect()
    seats = collector.simulator.acting.copy()
    collector._teacher.advise(seats)
    seats &= collector.simulator.allowed[:, :, LEFT]
    advised = collector._teacher.advice[seats].argmax(axis=1)
    assert len(set(advised)) == 4
    assert set(collector.observer.moves[seats][range(len(advised)), advised]) == {LEFT}


def test_the_weight_of_imitation_brings_the_pupil_nearer_to_its_teacher():
    def loss_after_training(weight):
        task = make_task(*TAUGHT, f"algo.imitation={weight}", "algo.games=64")
        learner = Learner(task.config, Hooks(), task.players)
        learner.load_learnt(initial_weights(task), None)
        learner.start_games(0, 0, 0, {})
        tallies = [learner.iterate([], Schedule(index, task.config.algo.lr, 0.0))[1] for index in range(10)]
        return tallies[-1].means()["train/imitation_loss"]

    assert loss_after_training(5) < 0.8 * loss_after_training(0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("algo.teacher=greedy", "has no probabilities"),
        ("algo.teacher=champion:solo_10x10", "algo.teacher: .* is a policy for solo_snake"),
        ("runner=pettingzoo", "runner=batched"),
        ("algo=pqn", "only PPO"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused(change, reason):
    with pytest.raises(InputError, match=reason):
        make_task(*TAUGHT, change)
