"""Self-play that is drawn toward a slow average of itself."""

import numpy as np
import pytest
import torch

from gridarena import InputError
from gridarena.envs.custom.rivalry import have_a_constant_sum
from gridarena.envs.view import Inputs
from gridarena.models.distributions import distribution_for
from tests.support import assert_same, make_task, train

SPIEL = "env=open_spiel"


def test_it_settles_on_a_mixture_that_plain_self_play_circles(tmp_path):
    """In this rock, paper, scissors the stakes differ, and the uniform policy can be exploited by 8.3."""
    same = SPIEL, "env.game=matrix_brps", "algo.rollout=4", "algo.games=256", "algo.minibatch=1024", "algo.lr=0.01"
    budget = "algo.epochs=1", "stop.steps=400000", "evaluation.every_steps=40000"

    def lately(name, *more):
        lines = train(tmp_path / name, *same, *budget, *more).metrics
        return np.mean([line["eval/exploitability"] for line in lines if "eval/exploitability" in line][-3:])

    assert lately("regularised") < 1.5 < lately("plain", "algo.regularisation=0")


@pytest.mark.parametrize("more", ["runner=batched", "runner=pettingzoo", "model=gru", "cluster.learners=2"])
def test_a_run_resumes_exactly_with_its_reference_and_its_retries(tmp_path, more):
    same = SPIEL, "env.game=leduc_poker", more, "replay.fraction=0.25", "algo.anneal_steps=3000", "algo.epochs=2"
    whole, _, parts = (
        train(tmp_path / name, *same, f"stop.steps={steps}")
        for name, steps in (("whole", 3000), ("parts", 1500), ("parts", 3000))
    )
    assert_same(whole.policy.weights, parts.policy.weights)
    assert whole.metrics[-1]["train/reference_kl"] > 0
    assert whole.metrics[-1]["replay/pool_size"] > 0


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([SPIEL], (0.2, 0)),
        (["env=custom", "env._target_=pettingzoo.classic.tictactoe_v3.env"], (0.2, 0)),
        ([SPIEL, "env.game=matrix_pd"], (0, 0.9)),
        ([SPIEL, "opponents=fixed", "opponents.players=[random]"], (0, 0.9)),
        ([SPIEL, "algo=pqn"], (0, 0.9)),
        (["env=custom", "env.id=CartPole-v1"], (0, 0.9)),
        (["env=custom", "env._target_=mpe2.simple_tag_v4.parallel_env", "env.max_cycles=100"], (0, 0.9)),
        (["algo.regularisation=0.1"], (0.1, 0)),
    ],
)
def test_it_is_the_default_in_zero_sum_self_play(overrides, expected):
    algo = make_task(*overrides).config.algo
    assert (algo.regularisation, algo.momentum) == expected


@pytest.mark.parametrize(
    ("teams", "returns", "expected"),
    [
        ([0, 1], [[1, -1], [-3, 3], [0, 0]], True),
        ([0, 1], [[1, 0], [0, 1], [0, 0]], True),
        ([0, 0, 1], [[1, 1, -1], [-2, -2, 2]], True),
        ([0, 1], [[5, 0], [4, 9]], False),
    ],
)
def test_a_constant_sum_is_told_from_the_returns(teams, returns, expected):
    assert have_a_constant_sum(teams, [np.array([each], float) for each in returns]) == expected


@pytest.mark.parametrize("method", ["pqn", "rllib_ppo"])
def test_other_methods_refuse_it(method):
    with pytest.raises(InputError, match=r"algo\.regularisation"):
        make_task(SPIEL, f"algo={method}", "algo.regularisation=0.1")


def test_the_divergence_of_choices_and_reals_is_torchs():
    torch.manual_seed(0)
    ours = distribution_for(Inputs((1,), 7, choices=(2, 3), ranges=(None, None)), q_values=False)
    mask = torch.tensor([[1, 1, 1, 0, 1, 1, 1]] * 4)
    first, second = (ours(torch.randn(7, 4), mask).detach() for _ in range(2))
    kinds = torch.distributions

    def parts(each):
        allowed = each[:, :2], each[:, [2, 4]]
        normal = kinds.Independent(kinds.Normal(each[:, 5:7], each[:, 7:]), 1)
        return *(kinds.Categorical(logits=logits) for logits in allowed), normal

    torch.testing.assert_close(
        ours.divergence(first, second), sum(map(kinds.kl_divergence, parts(first), parts(second)))
    )
