"""Actions with several parts, of which some are choices and some real numbers."""

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import gridarena
from gridarena import InputError
from gridarena.envs.custom.actions import Actions
from gridarena.envs.view import Inputs
from gridarena.models.distributions import distribution_for
from gridarena.models.export import to_onnx
from gridarena.models.rl_module import MaskedModule
from tests.custom import envs
from tests.custom.support import HERE, custom, source_of, trained
from tests.support import assert_same, collected, make_task, results_of


def test_a_row_has_the_choices_first():
    actions = Actions(envs.Console.actions)
    assert (actions.choices, actions.ranges, actions.count) == ((3, 3, 3), ((10, 20),), 10)
    action = actions.decode([0, 2, 1, 0.5])
    assert_same(action, {"grip": ([17.5], [-1, 1]), "key": 6})
    assert envs.Console.actions.contains(action)
    assert actions.encode(action, "ann").tolist() == [0, 2, 1, 0.5]
    for wrong in (action | {"key": 4}, {"key": 6}, 6):
        with pytest.raises(InputError, match=r"action for ann: got .* but it should be in Dict"):
            actions.encode(wrong, "ann")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Dict(say=spaces.Text(3)), r"its actions\['say'\] are Text"),
        (spaces.Box(0, 10**6, (1,), np.int64), "make it a Box of floats"),
        (spaces.Dict(), "nothing to choose"),
    ],
)
def test_what_cannot_be_chosen_is_refused(space, message):
    with pytest.raises(InputError, match=message):
        Actions(space)


@pytest.mark.parametrize(
    "mask", ["[1,1,1,0,0,1,1,1,0]", "{grip:[null,[[1,1,1],[0,0,1]]],key:[1,1,0]}"], ids=["flat", "by part"]
)
def test_a_mask_is_kept_to(mask):
    actions = collected(make_task(*custom("Console", f"env.mask={mask}")))["actions"]
    assert [set(column) for column in actions.T[:3].tolist()] == [{0, 1, 2}, {2}, {0, 1}]
    assert actions[:, 3].std() == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ({"key": [1, 1]}, r"is \[1, 1\], but Discrete\(3, start=5\) needs 3 entries"),
        ({"keys": [1, 1, 1]}, "has a part 'keys'"),
        ({"grip": [[1], None]}, "takes none"),
    ],
)
def test_a_mask_is_checked_part_by_part(mask, message):
    with pytest.raises(InputError, match=message):
        source_of("Console", mask=mask)


def test_a_users_player_and_its_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDARENA_TRUST", HERE)
    found = results_of(tmp_path, *custom("Console"), f"players=[python:{HERE}.Operator]")
    assert found["players"][0]["return_mean"] == pytest.approx(4)
    replay = gridarena.load_replay(tmp_path / "out/replays/0.json")
    assert list(replay.play_back(replay.game.simulator(1)))[-1].rewards.tolist() == [[1, 1]]


def test_the_distribution_is_torchs():
    torch.manual_seed(0)
    logits, actions = torch.randn(7, 4), torch.tensor([[1.0, 2.0, -0.3, 0.8]] * 4)
    hybrid = distribution_for(Inputs((1,), 7, choices=(2, 3), ranges=(None, None)), q_values=False)
    first, second, means = logits.T.split([2, 3, 2], dim=1)
    theirs = [torch.distributions.Categorical(logits=part) for part in (first, second)]
    theirs += [torch.distributions.Normal(mean, 0.6) for mean in means.T]
    parameters = hybrid.parameters_of(hybrid.chances(hybrid(logits, torch.ones(4, 7))))
    expected = sum(each.log_prob(action) for each, action in zip(theirs, actions.T, strict=True))
    torch.testing.assert_close(hybrid.log_probability(parameters, actions), expected)
    torch.testing.assert_close(hybrid.entropy(parameters), sum(each.entropy() for each in theirs))


def test_it_learns_and_its_onnx_file_and_rl_module_agree(tmp_path):
    assert trained(tmp_path, *custom("Console", "algo.gamma=0"), iterations=20)["game/ann/return"] > 3.3
    policy, planes = gridarena.load_policy(tmp_path), np.eye(3, dtype=np.float32)[[2]]
    action, chances = policy.act(planes[0], agent="bob"), policy.probabilities(planes[0], agent="bob")
    assert (action["key"], action["grip"][0][0], len(chances)) == (7, pytest.approx(18, abs=1.5), 11)

    given = {"planes": planes, "mask": np.ones((1, 9), np.bool_), "agent": np.array([1])}
    probabilities, reals = onnxruntime.InferenceSession(to_onnx(policy)).run(["probabilities", "actions"], given)
    np.testing.assert_allclose(probabilities[0], chances[:9], atol=1e-5)
    np.testing.assert_allclose(reals[0], 15 + 5 * chances[9], atol=1e-4)

    module = MaskedModule.of(policy.description.network, policy.weights[0])
    seen = {"planes": torch.tensor(planes), "features": torch.eye(2)[[1]], "action_mask": torch.ones(1, 10)}
    logits = module.forward_inference({"obs": seen})["action_dist_inputs"]
    choices, means = module.get_inference_action_dist_cls().from_logits(logits).to_deterministic().sample()
    assert (choices[0, 2], means.item(), logits[0, -1].exp().item()) == pytest.approx((2, *chances[9:]), abs=1e-5)
