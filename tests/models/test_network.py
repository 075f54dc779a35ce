from unittest import mock

import numpy as np
import pytest
import torch

from gridarena import InputError
from gridarena.envs.sim import rng
from gridarena.envs.sim.simulator import Observation
from gridarena.models.network import Network, frozen
from gridarena.training.algorithms import Batch, Schedule
from gridarena.training.algorithms.ppo import PPO
from gridarena.training.initialization import initial_weights
from tests.support import collected, make_collector, make_task, rows_of

MODELS = [
    (),
    ("model=cnn", "model.channels=4", "frame_stack=2"),
    ("model=custom", "model._target_=tests.toys.Encoder", "model.hidden=null", "model.width=5"),
    ("env.view=colors",),
]


@pytest.mark.parametrize("model", MODELS)
def test_masked_actions_have_probability_zero_and_gradients_stay_finite(model):
    task = make_task(*model)
    weights = initial_weights(task)
    weights[0]["actor.bias"][[0, -1]] = 500, -500  # it all but insists on "up"
    (collector := make_collector(task, weights)).collect()
    columns = rows_of(collector)
    assert not columns["mask"][:, 0].all()
    assert columns["mask"][np.arange(len(columns["actions"])), columns["actions"]].all()
    assert not columns["probabilities"][~columns["mask"]].any()

    ppo, schedule, network = PPO(task.config.algo), Schedule(0, lr=0, entropy=0.1), collector.networks[0]
    trajectory = collector.trajectory.map(torch.as_tensor)
    batch = Batch(network.requires_grad_(), trajectory, torch.tensor(True), collector.teams, lambda tensor: tensor)
    loss, terms = ppo.loss(batch, ppo.samples(batch, schedule).columns, schedule)
    loss.backward()
    assert all(term.isfinite() for term in terms.values())
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_sampling_follows_the_weights_and_never_takes_a_zero():
    def chosen(draws):
        weights = np.tile(np.array([0, 0.1, 0, 0.9, 0], np.float32), (*draws.shape, 1))
        rng.choose_where(draws >= 0, weights, draws, actions := np.zeros(draws.shape, np.int64))
        return actions

    assert chosen(np.array([[0, 1 - 2**-53]])).tolist() == [[1, 3]]
    rng.write_noise(np.arange(5000, dtype=np.uint64), np.zeros(5000, np.int64), draws := np.zeros((5000, 2)))
    assert (chosen(draws) == 1).mean() == pytest.approx(0.1, abs=0.01)
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.hidden=[0]"], "model.hidden.0: got 0"),
        (["model.layers=3"], "model.layers: unknown key. Allowed: hidden"),
        (["model=cnn", "env.view=colors"], "a CNN needs planes"),
        (["model._target_=nowhere.Net"], "model._target_: cannot import"),
        (["model._target_=os.system"], "should be your own torch.nn.Module class"),
        (["model._target_=tests.toys.Encoder"], "model=custom"),
    ],
)
def test_bad_models(overrides, message):
    with pytest.raises(InputError, match=message):
        initial_weights(make_task(*overrides))


@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_bfloat16_is_close_to_float32_for_any_number_of_rows(model):
    task = make_task(f"model={model}", "model.hidden=[16,16]")
    weights = initial_weights(task)
    rows = collected(task, weights)
    seen = Observation(*(torch.tensor(rows[name][:45]) for name in Observation._fields))
    exact, rough = (
        frozen(task.description.network, weights[0]).compute_in(each)(*seen) for each in ("float32", "bfloat16")
    )
    assert 0 < (exact.embeddings - rough.embeddings).abs().max() < 0.02 * exact.embeddings.max()
    assert not rough.parameters.exp()[~seen.mask].any()


def test_loading_a_network_makes_no_orthogonal_weights_and_leaves_later_ones_as_they_were():
    task = make_task("model._gru_=8")
    blueprint = task.description.network
    torch.manual_seed(0)
    weights = Network(blueprint).weights()

    torch.manual_seed(0)
    with mock.patch("torch.nn.init.orthogonal_") as orthogonal:
        np.testing.assert_equal(frozen(blueprint, weights).weights(), weights)
    orthogonal.assert_not_called()
    np.testing.assert_equal(Network(blueprint).weights(), weights)
