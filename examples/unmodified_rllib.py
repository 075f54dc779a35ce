"""RLlib's own PPO on Battlesnake, with masks, a frame stack and failure replay.

Usage: python examples/unmodified_rllib.py [ITERATIONS]
"""

import sys

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec

from gridarena.rllib import GameEnv, MaskedModule, save_policy
from gridarena.training import local_ray

game = {"name": "battlesnake", "size": [9, 9], "view": "egocentric", "hints": True}
config = (
    PPOConfig()
    .environment(GameEnv, env_config={"env": game, "frame_stack": 2, "replay": {"fraction": 0.25}})
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda agent, episode, **_: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(train_batch_size_per_learner=512, minibatch_size=256, num_epochs=2, lr=1e-3)
)

with local_ray(cpus=1):
    algorithm = config.build_algo()
    for iteration in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
        print(f"{iteration}: entropy {algorithm.train()['learners']['shared']['entropy']:.3f}")
    save_policy(algorithm, "rllib_policy")  # gridarena evaluate players=[rllib_policy,random]
    algorithm.stop()
