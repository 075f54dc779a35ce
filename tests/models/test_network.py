import numpy as np
import pytest
import torch

from gridarena import InputError
from gridarena.envs.sim import rng
from gridarena.envs.sim.simulator import Observation
from gridarena.models.network import Network, frozen
from gridarena.training.distributed.learner import Lesson, ppo_loss
from gridarena.training.collect.collector import Sampler
from tests.support import make_task

MODELS = [
    (),
    ("model=cnn", "model.channels=4", "frame_stack=2"),
    ("model=custom", "model._target_=tests.toys.Encoder", "model.hidden=null", "model.width=5"),
    ("env.view=colors",),
]


@pytest.mark.parametrize("model", MODELS)
def test_masked_actions_have_probability_zero_and_gradients_stay_finite(model):
    task = make_task(*model)
    weights = task.first_weights()
    weights[0]["actor.bias"] = np.array([500, 0, 0, -500, 0], np.float32)  # it all but insists on "up"
    columns = Sampler(task).sample(weights).columns
    assert not columns["mask"][:, 0].all()
    assert columns["mask"][np.arange(len(columns["actions"])), columns["actions"]].all()

    network, rows = Network(task.description.network), {name: torch.tensor(c) for name, c in columns.items()}
    network.load_weights(weights[0])
    log_probabilities, embeddings = network(rows["planes"], rows["features"], rows["mask"])
    assert (log_probabilities.exp()[~rows["mask"]] == 0).all()
    rows["advantages"] = rows["advantages"][:, 0]
    lesson = Lesson(task.config.algo, lr=0, entropy=0.1, seed=0)
    loss, terms = ppo_loss(log_probabilities, network.values(embeddings), rows, lesson)
    loss.backward()
    assert terms.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_sampling_follows_the_weights_and_never_takes_a_zero():
    weights = np.array([0, 0.1, 0, 0.9, 0], np.float32)
    assert rng.choose(np.tile(weights, (2, 1)), np.array([0, 1 - 2**-53])).tolist() == [1, 3]
    draws = rng.noise(np.arange(5000, dtype=np.uint64), np.zeros(5000, np.int64), 2)
    assert (rng.choose(np.tile(weights, (5000, 2, 1)), draws) == 1).mean() == pytest.approx(0.1, abs=0.01)
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.hidden=[0]"], "model.hidden.0: got 0"),
        (["model.layers=3"], "model.layers: unknown key. Allowed: hidden"),
        (["model=cnn", "env.view=colors"], "a CNN needs planes"),
        (["model._target_=nowhere.Net"], "model._target_: cannot import"),
        (["model._target_=os.system"], "should be a torch.nn.Module class"),
        (["model._target_=tests.toys.Encoder"], "model=custom"),
    ],
)
def test_bad_models(overrides, message):
    with pytest.raises(InputError, match=message):
        make_task(*overrides).first_weights()


@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_bfloat16_is_close_to_float32_for_any_number_of_rows(model):
    task = make_task(f"model={model}", "model.hidden=[16,16]")
    weights = task.first_weights()
    rows = Sampler(task).sample(weights).columns
    seen = Observation(*(rows[name][:45] for name in Observation._fields))
    exact, rough = (
        frozen(task.description.network, weights[0]).compute_in(each).judge(seen) for each in ("float32", "bfloat16")
    )
    assert 0 < (exact.embeddings - rough.embeddings).abs().max() < 0.02 * exact.embeddings.max()
    assert not rough.log_probabilities.exp()[~seen.mask].any()
