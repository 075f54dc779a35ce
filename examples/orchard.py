"""An env whose number of entities varies: walk to the ripe fruit, and keep off the rotten.

gridarena train env=custom env._target_=examples.orchard.Orchard stop.steps=300000 run_dir=runs/orchard
gridarena evaluate players=[runs/orchard,random] env.fewest=6 env.most=12
"""

import gymnasium
import numpy as np
from gymnasium import spaces

SIZE, TURNS = 7, 20
STEPS = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])


class Orchard(gymnasium.Env):
    """A fruit is seen as its place from the picker, and its worth. They come in a new order on every turn."""

    action_space = spaces.Discrete(len(STEPS))
    observation_space = spaces.Dict(
        place=spaces.Box(0, SIZE, (2,)), fruit=spaces.Sequence(spaces.Box(-SIZE, SIZE, (3,)), stack=True)
    )

    def __init__(self, fewest=3, most=6):
        self.fewest, self.most, self.max_steps = fewest, most, TURNS

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        count = self.np_random.integers(self.fewest, self.most + 1)
        cells = self.np_random.choice(SIZE * SIZE, count + 1, replace=False)
        self.place, *fruit = np.transpose(np.divmod(cells, SIZE))
        self.fruit, self.worth, self.turn = np.array(fruit), self.np_random.choice([1, 1, -1], count), 0
        return self._observe(), {}

    def step(self, action):
        self.place, self.turn = (self.place + STEPS[action]).clip(0, SIZE - 1), self.turn + 1
        is_here = (self.fruit == self.place).all(axis=1)
        reward = float(self.worth[is_here].sum())
        self.fruit, self.worth = self.fruit[~is_here], self.worth[~is_here]
        return self._observe(), reward, False, self.turn == TURNS, {}

    def _observe(self):
        fruit = np.column_stack([self.fruit - self.place, self.worth]).astype(np.float32)
        return {"place": self.place.astype(np.float32), "fruit": self.np_random.permutation(fruit)}
