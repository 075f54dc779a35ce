"""RLlib's own API. These also cover each private part of Ray that docs/architecture.md lists for the Algorithm."""

import sys

import pytest
import ray
import torch
from ray.rllib.algorithms import Algorithm, AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module import RLModule

import gridarena
from tests.hooks import OF_EACH_KIND
from tests.support import ROOT, TINY, assert_same


def config(*overrides):
    return gridarena.rllib_config(*TINY, *overrides)


class Noting(RLlibCallback):
    def on_algorithm_init(self, *, algorithm, **_):
        algorithm.noted = ["init"]

    def on_train_result(self, *, algorithm, metrics_logger, result, **_):
        metrics_logger.log_value("twice", 2 * result["training_iteration"], window=1)

    def on_evaluate_end(self, *, algorithm, **_):
        algorithm.noted.append("evaluated")

    def on_checkpoint_loaded(self, *, algorithm, **_):
        algorithm.noted.append("loaded")


def test_the_config_shows_what_is_in_use():
    shown = config("algo.lr=0.003", "algo.lr_final=0.001", "algo.anneal_steps=500", "algo.clip=0.1", "algo.epochs=3")
    assert isinstance(shown, AlgorithmConfig)
    assert (shown.lr, shown.clip_param, shown.num_epochs) == ([[0, 0.003], [500, 0.001]], 0.1, 3)
    assert (shown.train_batch_size_per_learner, shown.minibatch_size, shown.use_kl_loss) == (256, 256, False)
    assert (shown.env, shown.env_config["size"], shown.model_config["hidden"]) == ("battlesnake", [9, 9], [32])
    assert type(shown)().update_from_dict(shown.to_dict()).train_config() == shown.train_config()


def test_rllibs_settings_train_as_our_keys_do(tmp_path):
    theirs = (
        config()
        .environment(env_config={"teams_count": 3})
        .env_runners(num_envs_per_env_runner=8)
        .training(lr=[[0, 0.01], [900, 0.02]], entropy_coeff=0.05, gamma=0.9, lambda_=0.5, clip_param=0.05)
        .training(num_epochs=3, minibatch_size=64, train_batch_size_per_learner=80, vf_loss_coeff=2, grad_clip=3)
        .rl_module(model_config={"hidden": [24]})
        .debugging(seed=7)
    )
    ours = "env.teams_count=3 algo.games=8 algo.lr=0.01 algo.lr_final=0.02 algo.anneal_steps=900 algo.entropy=0.05"
    ours += " algo.entropy_final=0.05 algo.gamma=0.9 algo.gae_lambda=0.5 algo.clip=0.05 algo.epochs=3 algo.minibatch=64"
    ours += " algo.rollout=10 algo.value_coeff=2 algo.grad_clip=3 model.hidden=[24] seed=7 stop.steps=1500"
    run, algorithm = gridarena.train(*TINY, *ours.split(), f"run_dir={tmp_path}"), theirs.build_algo()
    results = [algorithm.train() for _ in run.metrics]
    assert_same(list(algorithm.get_weights().values()), run.policy.weights)
    assert (algorithm.config.rollout_fragment_length, algorithm.config.env_config["teams_count"]) == (10, 3)
    for count, (result, line) in enumerate(zip(results, run.metrics, strict=True), start=1):
        learnt, played = result["learners"]["default_policy"], result["env_runners"]
        assert (result["training_iteration"], result["num_env_steps_sampled_lifetime"]) == (count, 80 * count)
        assert (learnt["default_optimizer_learning_rate"], learnt["vf_loss"]) == (
            line["train/lr"],
            line["train/value_loss"],
        )
        assert sum(played["num_agent_steps_sampled_lifetime"].values()) == line["agent_steps"]
        assert "game/return" not in line or played["episode_return_mean"] == line["game/return"]
    assert not ray.is_initialized()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.training(use_kl_loss=True), "^use_kl_loss: gridarena cannot honour True"),
        (lambda c: c.training(vf_clip_param=10), "^vf_clip_param: "),
        (lambda c: c.training(train_batch_size=4000), "^train_batch_size: .*train_batch_size_per_learner"),
        (lambda c: c.training(train_batch_size_per_learner=100), "got 100, but it is num_envs_per_env_runner, 16,"),
        (lambda c: c.training(lr=[[0, 1], [5, 2], [9, 3]]), "^lr: a schedule should be one straight line"),
        (lambda c: c.training(clip_param=-1), r"algo.clip: got -1.*\(as set by clip_param\)"),
        (lambda c: c.environment("CartPole-v1"), "^env: "),
        (lambda c: c.framework("tf2"), "^framework: "),
        (lambda c: c.env_runners(batch_mode="complete_episodes"), "^batch_mode: "),
        (lambda c: c.env_runners(env_to_module_connector=print), "^env_to_module_connector: "),
        (lambda c: c.multi_agent(policies={"a", "b"}), "^policies: "),
        (lambda c: c.callbacks(on_episode_end=print), "^callbacks_on_episode_end: "),
        (lambda c: c.update_from_dict({"lrr": 1}), "^lrr: "),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(change, message):
    with pytest.raises(gridarena.InputError, match=message):
        change(config()).build_algo()


def test_a_checkpoint_goes_on_exactly_and_holds_modules_and_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = config("algo.policies=per_team", "replay.fraction=0.25", OF_EACH_KIND)
    first = settings.callbacks(Noting).evaluation(evaluation_interval=2, evaluation_duration=5).build_algo()
    before = [first.train() for _ in range(2)]
    assert ["evaluation" in result for result in before] == [False, True]
    assert before[1]["evaluation"]["env_runners"]["num_episodes"] == 15
    assert before[1]["twice"] == before[1]["gridarena"]["custom/twice"] == 4
    assert before[1]["learners"]["team_0"]["vf_loss"] != before[1]["learners"]["team_1"]["vf_loss"]

    saved = first.save_to_path("saved")
    second, weights = Algorithm.from_checkpoint(saved), first.get_weights()
    assert (first.noted, second.noted) == (["init", "evaluated"], ["init", "loaded"])
    assert_same(gridarena.load_policy(saved).weights, list(weights.values()))
    module = RLModule.from_checkpoint(f"{saved}/learner_group/learner/rl_module/team_1")
    assert_same(module.network.weights(), weights["team_1"])
    assert [each.train()["training_iteration"] for each in (first, second)] == [3, 3]
    assert_same(first.get_weights(), second.get_weights())

    second.set_weights({"team_0": weights["team_1"]})
    assert_same(second.get_weights(), {"team_0": weights["team_1"], "team_1": first.get_weights()["team_1"]})
    with pytest.raises(gridarena.InputError, match=r"algo\.policies: got 'shared'"):
        config().build_algo().restore_from_path("saved")


def test_the_module_acts_as_the_policy_does():
    algorithm = config().build_algo()
    algorithm.train()
    policy = algorithm.policy()
    observations, infos = policy.make_env().reset(seed=0)
    agent = next(iter(observations))
    seen = {"planes": observations[agent], **{key: infos[agent][key] for key in ("features", "action_mask")}}
    out = algorithm.get_module().forward_inference({"obs": {key: torch.tensor(v)[None] for key, v in seen.items()}})
    chances = out["action_dist_inputs"].softmax(dim=1)[0]
    assert chances.tolist() == pytest.approx(policy.probabilities(observations, infos)[agent], abs=1e-6)


def test_the_example_tunes_with_a_callback(commands):
    settings = (*TINY, "algo.games=128", "evaluation.interim_games=100", "evaluation.opponents=[random]")
    printed = commands.run(
        *settings, "cluster.learners=auto", program=[sys.executable, ROOT / "examples/rllib_tune.py"]
    )
    assert "best: lr=0.002, perplexity " in printed.stdout
