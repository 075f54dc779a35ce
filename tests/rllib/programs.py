"""What test_algorithms.py runs in a process of its own, since it starts Ray: programs.py PPO:0 APPO:16"""

import sys

import numpy as np
import torch
from ray.rllib.algorithms.registry import ALGORITHMS
from ray.rllib.core.rl_module import RLModuleSpec

import gridarena
from gridarena.rllib import GameEnv, MaskedModule, save_policy
from gridarena.training import local_ray

GAME = {"name": "battlesnake", "size": [5, 5], "view": "egocentric", "view_radius": 2}


class Strict(GameEnv):
    """It refuses a masked action."""

    def reset(self, **arguments):
        self.seen, _ = answer = super().reset(**arguments)
        return answer

    def step(self, actions):
        assert all(self.seen[agent]["action_mask"][action] for agent, action in actions.items())
        self.seen, *_ = answer = super().step(actions)
        return answer


def as_a_user_of_rllib(name, memory):
    """Each team has a module."""
    teams = dict(zip(gridarena.parallel_env(**GAME).possible_agents, ["red", "red", "blue", "blue"], strict=True))
    config = (
        ALGORITHMS[name]()[1]
        .environment(Strict, env_config={"env": GAME, "frame_stack": 2, "replay": {"fraction": 0.3}})
        .environment(disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=4, rollout_fragment_length=16)
        .learners(num_learners=0)
        .multi_agent(policies={"red", "blue"}, policy_mapping_fn=lambda agent, _: teams[agent])
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule), model_config={"model": {"_gru_": int(memory)}})
        .training(train_batch_size_per_learner=64, num_epochs=1, lr=0.003)
        .reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=128)
    )
    if name == "DQN":
        buffer = {"type": "MultiAgentEpisodeReplayBuffer"}
        config.training(replay_buffer_config=buffer, num_steps_sampled_before_learning_starts=64)
    algorithm = config.training(minibatch_size=64 if name == "PPO" else None).build_algo()
    first = save_policy(algorithm, "first")
    algorithm.train()
    algorithm.train()
    algorithm.stop()
    save_policy(algorithm, "policy")
    policy, modules = gridarena.load_policy("policy"), algorithm.learner_group._learner.module
    assert not np.array_equal(policy.weights[1]["actor.weight"], first.weights[1]["actor.weight"])

    ours, theirs = policy.make_env(), GameEnv({"env": GAME, "frame_stack": 2})
    seen, _ = theirs.reset(seed=0)
    observations, infos = ours.reset(seed=int(theirs._simulator.seeds[0]))
    states = {agent: {"memory": torch.zeros(1, int(memory))} for agent in teams}
    for _ in range(2):
        chances = policy.probabilities(observations, infos)
        for agent in ours.agents:
            parts = {
                key: torch.tensor(part)[(None, None) if int(memory) else None] for key, part in seen[agent].items()
            }
            out = modules[teams[agent]].forward_inference({"obs": parts, "state_in": states[agent]})
            states[agent] = out.get("state_out")
            np.testing.assert_allclose(chances[agent], out["action_dist_inputs"].detach().exp().ravel(), atol=1e-5)
        # Not the policy's moves: its training has no seed, and they could end the game on the first turn.
        actions = {agent: int(seen[agent]["action_mask"].argmax()) for agent in ours.agents}
        (observations, *_, infos), (seen, *_) = ours.step(actions), theirs.step(actions)


if __name__ == "__main__":
    with local_ray(cpus=1):
        for case in sys.argv[1:]:
            as_a_user_of_rllib(*case.split(":"))
            print(case, "agrees")
