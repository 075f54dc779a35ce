"""An env that does nothing, so that all the time is the trainer's."""

import gymnasium
import numpy as np


class Idle(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (4,)), gymnasium.spaces.Discrete(2)
    seen = np.zeros(4, np.float32)

    def reset(self, *, seed=None, options=None):
        self.turn = 0
        return self.seen, {}

    def step(self, action):
        self.turn += 1
        return self.seen, float(action), self.turn == 5, False, {}
