"""Stable-Baselines3's PPO with every default, on one Gymnasium env. Prints its result as JSON.

python -m benchmarks.peers.default_ppo ENV SEED STEPS
"""

import json
import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

GAMES = 50

name, seed, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch.set_num_threads(1)  # which is its quickest, with a network this small
model, started = PPO("MlpPolicy", name, seed=seed, device="cpu"), time.process_time()
model.learn(steps)
seconds = time.process_time()
# It is given the better of its two ways to play, on the very games that count.
returns = [
    evaluate_policy(model, make_vec_env(name, GAMES, seed=10_000), GAMES, deterministic=is_greedy)[0]
    for is_greedy in (True, False)
]
print(json.dumps({"return": float(max(returns)), "seconds": seconds, "training_seconds": seconds - started}))
