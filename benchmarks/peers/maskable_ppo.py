"""sb3-contrib's MaskablePPO on our simulator, in plain self-play, with our encoder in the same precision.

Each seat is one of its envs. It cannot skip a dead seat, but as on every side, only living seats' steps count.
"""

import sys

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.ppo_mask import MultiInputPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

from benchmarks.common import task_for
from benchmarks.peers import report_speed
from gridarena.models.network import Network

seconds, is_sparse, task = float(sys.argv[1]), sys.argv[2] == "sparse", task_for(*sys.argv[3:])
games = task.config.algo.games
algo, inputs, seats = task.config.algo, task.source.inputs, len(task.source.agents)


class Seats(VecEnv):
    render_mode, steps = None, 0

    def __init__(self):
        self.simulator, self.generator = task.source.simulator(games), np.random.default_rng(0)
        self.observer, self.infos = self.simulator.observer(), [{}] * (games * seats)
        planes, features = spaces.Box(0, 255, (np.prod(inputs.shape),), np.uint8), spaces.Box(-1, 1, (inputs.features,))
        super().__init__(games * seats, spaces.Dict(planes=planes, features=features), spaces.Discrete(inputs.actions))

    def reset(self):
        self.simulator.begin(self.simulator.over.copy(), self.generator.integers(2**64, size=games, dtype=np.uint64))
        self.simulator.observe()
        planes, features, _ = (part.reshape(self.num_envs, -1) for part in self.observer.observation)
        return {"planes": planes.copy(), "features": features.copy()}

    def step_async(self, actions):
        moves = np.take_along_axis(self.observer.moves, actions.reshape(games, seats, 1), axis=2)
        self.steps += np.count_nonzero(self.simulator.acting)
        self.outcome = self.simulator.advance(moves[..., 0])

    def step_wait(self):
        done = ~self.simulator.acting.ravel()
        return self.reset(), self.outcome.rewards.ravel(), done, self.infos

    def env_method(self, name, *arguments, **options):
        """It asks only for the masks, as one array for each env, which it stacks."""
        return self.observer.observation.mask.reshape(1, self.num_envs, -1)

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def close(self): ...
    def set_attr(self, *arguments): ...
    def env_is_wrapped(self, *arguments): ...


class Encoder(BaseFeaturesExtractor):
    def __init__(self, space):
        network = Network(task.description.network).compute_in(algo.precision)
        super().__init__(space, network.width)
        self.network = network

    def forward(self, seen):
        return self.network.encode(seen["planes"].view(-1, *inputs.shape), seen["features"])


class BytesPolicy(MultiInputPolicy):
    """The stock policy turns the planes into floats, which would cost the encoder its sparse first layer."""

    def extract_features(self, obs, features_extractor=None):
        return self.features_extractor(obs)


def iterate():
    before = model.env.steps
    model.learn(model.n_steps * model.n_envs, reset_num_timesteps=False)
    return model.env.steps - before


torch.set_num_threads(task.config.cluster.cpus or 1)
torch.distributions.Distribution.set_default_validate_args(False)
model = MaskablePPO(
    BytesPolicy if is_sparse else MultiInputPolicy,
    Seats(),
    learning_rate=algo.lr,
    n_steps=algo.rollout,
    batch_size=algo.minibatch,
    n_epochs=algo.epochs,
    gamma=algo.gamma,
    gae_lambda=algo.gae_lambda,
    clip_range=algo.clip,
    ent_coef=algo.entropy,
    vf_coef=algo.value_coeff,
    max_grad_norm=algo.grad_clip,
    policy_kwargs={
        "features_extractor_class": Encoder,
        "net_arch": [],
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    },
    device="cpu",
)
report_speed(iterate, seconds)
