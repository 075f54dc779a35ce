"""Stable-Baselines3's PPO on many CartPoles, with the network and plan of a run of ours. Prints its curve as JSON.

python -m benchmarks.peers.cart_pole RUN copies|vector THREADS
"""

import json
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
import yaml
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from benchmarks.common import WARM_UP_ITERATIONS


class Batched(DummyVecEnv):
    """CartPole's vector entry point, which Stable-Baselines3 does not take: it has to reset in the same step."""

    def __init__(self, games):
        super().__init__([lambda: gymnasium.make("CartPole-v1")] * games)
        self.poles = gymnasium.make_vec("CartPole-v1", games)

    def reset(self):
        return self.poles.reset(seed=self._seeds[0])[0]

    def step_wait(self):
        poles = self.poles
        seen, rewards, terminated, truncated, _ = poles.step(self.actions)
        ended, infos = terminated | truncated, [{} for _ in seen]
        for game in np.flatnonzero(ended):
            infos[game] = {"terminal_observation": seen[game].copy(), "TimeLimit.truncated": not terminated[game]}
        seen[ended] = poles.state.T[ended] = poles.np_random.uniform(poles.low, poles.high, (ended.sum(), 4))
        poles.steps[ended], poles.prev_done[:] = 0, False
        return seen, rewards, ended, infos


class Layers(BaseFeaturesExtractor):
    """Both heads share them, as ours do."""

    def __init__(self, space):
        first, second = config["model"].get("hidden", (128, 128))
        super().__init__(space, second)
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(4, first), torch.nn.ReLU(), torch.nn.Linear(first, second), torch.nn.ReLU()
        )

    def forward(self, observations):
        return self.layers(observations)


class Curve(BaseCallback):
    """With the names of our own metrics."""

    started = None

    def spent(self):
        return min(1, (time.time() - self.started) / config["stop"]["seconds"]) if self.started else 0

    def _on_training_start(self):
        self.lines, self.started = [], time.time()

    def _on_step(self):
        return self.spent() < 1 or len(self.lines) <= WARM_UP_ITERATIONS

    def _on_rollout_end(self):
        line = {"agent_steps": self.num_timesteps, "time": time.time(), "seconds": time.time() - self.started}
        if returns := [each["r"] for each in self.model.ep_info_buffer]:
            line["game/return"] = float(np.mean(returns))
        self.model.ep_info_buffer.clear()
        self.lines.append(line)


config = yaml.safe_load(Path(sys.argv[1], "config.yaml").read_bytes())
algo, learners = config["algo"], config["cluster"]["learners"]
games, curve = algo["games"] * learners, Curve()
torch.set_num_threads(int(sys.argv[3]))
env = Batched(games) if sys.argv[2] == "vector" else DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * games)
model = PPO(
    "MlpPolicy",
    VecMonitor(env),
    learning_rate=lambda _: algo["lr"] * (1 - curve.spent() * (1 - algo["lr_final_share"])),
    n_steps=algo["rollout"],
    batch_size=algo["minibatch"] * learners,
    n_epochs=algo["epochs"],
    gamma=algo["gamma"],
    policy_kwargs={"features_extractor_class": Layers, "net_arch": []},
    seed=config["seed"],
    device="cpu",
)
model.learn(sys.maxsize, curve)
print("curve", json.dumps(curve.lines))
