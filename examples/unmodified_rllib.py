"""gridarena's PettingZoo env and masked RLModule under RLlib's own PPO, runner and learner.

Usage: python examples/unmodified_rllib.py [ITERATIONS]

This is several times slower than `gridarena train`, and is the baseline of the training benchmark.
"""

import sys
from typing import Any

import gridarena
from gridarena.training import local_ray


def stock_config(env: dict[str, Any], model: dict[str, Any]) -> Any:
    """Build it under `local_ray`."""
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

    from gridarena.models.rl_module import MaskedModule, model_config, observation_space

    inputs = gridarena.parallel_env(**env).inputs

    class MaskedEnv(MultiAgentEnv):
        """Moves the mask and the features from the infos into the observation.

        RLlib's `ParallelPettingZooEnv` cannot be used: it loses track of agents that leave a game.
        """

        def __init__(self, config: Any = None) -> None:
            super().__init__()
            self.game = gridarena.parallel_env(**env)
            self.possible_agents = self.agents = list(self.game.possible_agents)
            self.observation_spaces = dict.fromkeys(self.agents, observation_space(inputs))
            self.action_spaces = self.game.action_spaces

        def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
            return self._joined(*self.game.reset(seed=seed)), {}

        def step(self, actions: Any) -> Any:
            planes, rewards, terminated, truncated, infos = self.game.step(actions)
            over, cut = not self.game.agents, any(truncated.values())
            terminated["__all__"], truncated["__all__"] = over and not cut, cut
            return self._joined(planes, infos), rewards, terminated, truncated, {}

        def _joined(self, planes: Any, infos: Any) -> Any:
            self.agents = list(planes)
            return {
                agent: {
                    "planes": planes[agent],
                    "features": info["features"],
                    "action_mask": info["action_mask"],
                }
                for agent, info in infos.items()
            }

    return (
        PPOConfig()
        .environment(MaskedEnv, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config=model_config(inputs, model)))
        .training(train_batch_size_per_learner=1024, minibatch_size=256, num_epochs=2, lr=1e-3)
    )


if __name__ == "__main__":
    with local_ray(cpus=1):
        env = {"name": "battlesnake", "size": (9, 9), "view": "egocentric"}
        algorithm = stock_config(env, {"_target_": "gridarena.models.MLP"}).build_algo()
        for iteration in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
            result = algorithm.train()
            kl = result["learners"]["shared"]["mean_kl_loss"]
            print(f"{iteration}: mean return {result['env_runners']['episode_return_mean']:.2f}, KL {kl:.4f}")
        algorithm.stop()
