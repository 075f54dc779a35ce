"""Unmodified RLlib on a PettingZoo env, with its own wrapper and its own network, of our size."""

import os
import sys

import torch

from benchmarks.common import task_for
from benchmarks.peers import report_speed
from gridarena.envs.registry import locate
from gridarena.training import local_ray

seconds, runners, envs, task = float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), task_for(*sys.argv[4:])
algo, lifetime = task.config.algo, 0


def iterate():
    global lifetime
    before, lifetime = lifetime, sum(algorithm.train()["env_runners"]["num_agent_steps_sampled_lifetime"].values())
    return lifetime - before


def config_for_a_users_env():
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune import register_env

    section = task.config.env
    register_env("own", lambda _: ParallelPettingZooEnv(locate(section["_target_"], "env")()))
    model = DefaultModelConfig(fcnet_hiddens=[128, 128], fcnet_activation="relu", vf_share_layers=True)
    shared = {"policies": {"shared"}, "policy_mapping_fn": lambda *_, **__: "shared"}
    return PPOConfig().environment("own").multi_agent(**shared).rl_module(model_config=model)


with local_ray(max(os.cpu_count(), runners)):
    algorithm = (
        config_for_a_users_env()
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=envs, rollout_fragment_length="auto")
        .training(
            train_batch_size_per_learner=algo.games * algo.rollout,  # RLlib counts a game's turns
            minibatch_size=algo.minibatch,
            num_epochs=algo.epochs,
            lr=algo.lr,
            gamma=algo.gamma,
            lambda_=algo.gae_lambda,
            clip_param=algo.clip,
            vf_loss_coeff=algo.value_coeff,
            entropy_coeff=algo.entropy,
            grad_clip=algo.grad_clip,
            use_kl_loss=False,
        )
        .build_algo()
    )
    torch.set_num_threads(task.config.cluster.cpus or 1)
    report_speed(iterate, seconds)
    algorithm.stop()
