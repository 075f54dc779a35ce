"""A vector env with several agents: cooperative level-based foraging (Albrecht and Ramamoorthy, 2013), in NumPy.

Two foragers have to stand beside a fruit and load it on the same turn. With `sight` 8 or 2, these are the games and the
observations of lbforaging's `Foraging-8x8-2p-2f-coop` and `Foraging-2s-8x8-2p-2f-coop`.

gridarena train env=custom env._target_=examples.foraging.Foraging env.sight=2 stop.steps=4000000
"""

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

SIDE, TURNS, LOAD = 8, 50, 5
STEPS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)])
UNSEEN = np.array([-1, -1, 0])


class Foraging(VectorEnv):
    def __init__(self, num_envs, sight=SIDE):
        self.num_envs, self.sight, self.possible_agents = num_envs, sight, ["agent_0", "agent_1"]
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        high = np.array([SIDE - 1, SIDE - 1, 4] * 2 + [SIDE - 1, SIDE - 1, 2] * 2, np.float32)
        seen = spaces.Box(np.tile(UNSEEN, 4).astype(np.float32), high)
        self.single_observation_space = spaces.Dict(dict.fromkeys(self.possible_agents, seen))
        self.single_action_space = spaces.Dict(dict.fromkeys(self.possible_agents, spaces.Discrete(len(STEPS))))
        # A game has two foragers and two fruit. Each has a row, a column and a level, which is 0 once eaten.
        self.foragers, self.fruit = np.zeros((2, num_envs, 2, 3), int)
        self.turns, self.max_episode_steps = np.zeros(num_envs, int), TURNS

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        games = np.flatnonzero((options or {}).get("reset_mask", np.ones(self.num_envs)))
        self.turns[games] = 0
        self.foragers[games, :, 2] = self.np_random.integers(1, 3, (len(games), 2))
        self.fruit[games, :, 2] = self.foragers[games, :, 2].sum(axis=1, keepdims=True)
        for game in games:
            self._lay_out(game)
        return self._observe(), {}

    def step(self, actions):
        actions = np.stack([actions[agent] for agent in self.possible_agents], axis=1)
        places, is_ripe = self.foragers[..., :2], self.fruit[..., 2] > 0
        wanted = places + STEPS[actions]
        is_blocked = ((wanted < 0) | (wanted >= SIDE)).any(axis=2)
        is_blocked |= ((self._distances(wanted) == 0) & is_ripe[:, None]).any(axis=2)
        wanted[is_blocked] = places[is_blocked]
        are_apart = (wanted[:, 0] != wanted[:, 1]).any(axis=1)
        places[are_apart] = wanted[are_apart]

        is_loaded = is_ripe & (self._distances(places) == 1).all(axis=1) & (actions == LOAD).all(axis=1, keepdims=True)
        levels = self.foragers[..., 2]
        rewards = is_loaded.any(axis=1, keepdims=True) * levels / levels.sum(axis=1, keepdims=True) / 2
        self.fruit[is_loaded, 2] = 0
        self.turns += 1
        ended = ~self.fruit[..., 2].any(axis=1) | (self.turns >= TURNS)  # lbforaging's limit is a termination too
        rewards = dict(zip(self.possible_agents, rewards.T, strict=True))
        return self._observe(), rewards, ended, np.zeros_like(ended), {}

    def _lay_out(self, game):
        """Fruit keep off the edge and away from each other, and are listed in reading order."""
        foragers, fruit = [divmod(cell, SIDE) for cell in self.np_random.choice(SIDE**2, 2, replace=False).tolist()], []
        while len(fruit) < 2:
            row, column = self.np_random.integers(1, SIDE - 1, 2).tolist()
            if (row, column) not in foragers and all((row - y) ** 2 + (column - x) ** 2 > 4 for y, x in fruit):
                fruit.append((row, column))
        self.foragers[game, :, :2], self.fruit[game, :, :2] = foragers, sorted(fruit)

    def _distances(self, places):
        """(games, foragers, fruit)"""
        return np.abs(places[:, :, None] - self.fruit[:, None, :, :2]).sum(axis=3)

    def _observe(self):
        """The fruit in sight, the forager and its partner, from the corner of the window that it sees."""
        things = np.stack([np.hstack([self.fruit, self.foragers[:, order]]) for order in ([0, 1], [1, 0])])
        places, own = things[..., :2], things[:, :, 2:3, :2]
        is_seen = things[..., 2] > 0
        is_seen[..., :2] &= (np.abs(places[:, :, :2] - own) <= self.sight).all(axis=3)
        places -= np.maximum(own - self.sight, 0)
        is_seen &= ((places >= 0) & (places <= 2 * self.sight)).all(axis=3)
        things[~is_seen] = UNSEEN
        has_gap = ~is_seen[..., 0]
        things[has_gap, :2] = things[has_gap, 1::-1]
        return dict(zip(self.possible_agents, things.reshape(2, self.num_envs, -1).astype(np.float32), strict=True))
