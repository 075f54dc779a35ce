"""The collector, ONNX and `load_policy` against RLlib's module, on recorded games."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from ray.rllib.core.columns import Columns

import gridarena
from gridarena.models.export import export
from gridarena.models.policy import Policy
from gridarena.models.rl_module import MaskedModule
from gridarena.models.storage import save_policy
from gridarena.training.initialization import initial_weights
from tests.support import ROOT, config, make_collector, make_task, rows_of


@pytest.mark.parametrize(
    "settings",
    [
        ("frame_stack=2", "algo.policies=per_team", "model=cnn"),
        ("env.view=colors",),
        ("env=solo_snake", "frame_stack=3", "env.features=false", "env.hints=false"),
    ],
    ids=lambda settings: settings[0],
)
def test_all_four_give_the_same_probabilities(tmp_path, settings):
    task = make_task(*settings, "opponents=self_play", "algo.games=1", "algo.rollout=7", "algo.precision=float32")
    weights = [each | {"actor.weight": each["actor.weight"] * 300} for each in initial_weights(task)]  # far from even
    save_policy(Policy(task.description, weights), tmp_path / "policy")
    export(config("export", f"policy={tmp_path}", f"out={tmp_path}/policy.onnx"))
    for seed in range(20):
        (collector := make_collector(task, weights, seed)).collect()
        if collector.simulator.turns[0] == 7:
            break
    rows = rows_of(collector)
    rows["networks"] = np.array(task.source.teams)[rows["seats"]] % len(weights)
    assert collector.simulator.turns[0] == 7  # it is all one game

    seen = {
        name: torch.from_numpy(rows[key]) for name, key in (("planes",) * 2, ("features",) * 2, ("action_mask", "mask"))
    }
    expected = np.zeros(rows["mask"].shape)
    for index, each in enumerate(weights):
        module = MaskedModule(model_config={"blueprint": task.description.network.plain()})
        module.network.load_weights(each)
        theirs = module.forward_train({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS].exp().detach().numpy()
        expected[rows["networks"] == index] = theirs[rows["networks"] == index]
    assert expected.std() > 0.01  # far more than the tolerance

    np.testing.assert_allclose(rows["probabilities"], expected, atol=1e-5)

    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    given = rows | {"team": rows["networks"]}
    (chances,) = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})
    np.testing.assert_allclose(chances, expected, atol=1e-5)
    assert not chances[~rows["mask"]].any()
    assert json.loads(session.get_modelmeta().custom_metadata_map["gridarena"]) == task.description.plain()
    assert str(ROOT).encode() not in (tmp_path / "policy.onnx").read_bytes()

    policy = gridarena.load_policy(tmp_path)
    env = policy.make_env()
    observations, infos = env.reset(seed=int(collector.simulator.seeds[0]))
    agents, waiting = env.possible_agents, {}
    for seat, action, row in zip(rows["seats"], rows["actions"], expected, strict=True):
        if not waiting:
            chances = policy.probabilities({agent: observations[agent] for agent in env.agents}, infos)
        np.testing.assert_allclose(chances[agents[seat]], row, atol=1e-5)
        waiting[agents[seat]] = int(action)
        if len(waiting) == len(env.agents):
            (observations, *_, infos), waiting = env.step(waiting), {}
