"""Envs of the kinds that users bring. Most are `Quiz`, with one thing changed."""

import random
from typing import ClassVar

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import gridarena

ANSWERS = 3
ONE_HOT = spaces.Box(0, 1, (ANSWERS,), np.float32)
SCREEN = spaces.Box(0, 255, (6, 9, 3), np.uint8)


class Quiz(ParallelEnv):
    """Every turn shows an answer, and giving it earns 1. Perfect play returns `rounds`."""

    metadata: ClassVar = {"name": "quiz", "render_modes": ["rgb_array"]}
    possible_agents: ClassVar = ["ann", "bob"]
    observations, actions = ONE_HOT, spaces.Discrete(ANSWERS)

    def __init__(self, rounds=4, render_mode=None):
        self.rounds, self.render_mode = rounds, render_mode

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.generator, self.round, self.agents = np.random.default_rng(seed), 0, list(self.possible_agents)
        self.answer = self.next_answer()
        return self.look()

    def step(self, actions):
        rewards = {agent: self.mark(agent, actions[agent]) for agent in self.agents}
        self.round, self.answer = self.round + 1, self.next_answer()
        (observations, infos), ended = self.look(), dict.fromkeys(self.agents, self.round == self.rounds)
        self.agents = [agent for agent in self.agents if not ended[agent]]
        return observations, rewards, ended, dict.fromkeys(ended, False), infos

    def look(self):
        return {agent: self.show(agent) for agent in self.agents}, {agent: self.tell() for agent in self.agents}

    def next_answer(self):
        return int(self.generator.integers(ANSWERS))

    def show(self, agent):
        return np.float32(np.arange(ANSWERS) == self.answer)

    def tell(self):
        return {}

    def mark(self, agent, action):
        return float(action == self.answer)

    def render(self):
        return screen(self.answer).repeat(10, axis=0).repeat(10, axis=1)


def screen(answer):
    picture = np.full(SCREEN.shape, 120, np.uint8)
    picture[:, 3 * answer : 3 * answer + 3, 1] = 250
    return picture


class Configured(Quiz):
    def __init__(self, table, name="plain"):
        super().__init__(table.pop("rounds", 4) + len(name))


class OnScreen(Quiz):
    observations = SCREEN

    def show(self, agent):
        return screen(self.answer)


class WithDashboard(OnScreen):
    observations = spaces.Dict(view=SCREEN, round=spaces.Discrete(9), words=spaces.Sequence(spaces.Discrete(2)))

    def show(self, agent):
        return {"view": screen(self.answer), "round": self.round, "words": ()}


class SavableScreen(OnScreen):
    observations = spaces.Dict(view=SCREEN, round=spaces.Discrete(9))

    def show(self, agent):
        return {"view": screen(self.answer), "round": self.round}

    def snapshot(self):
        return self.generator.bit_generator.state, self.round, self.answer, list(self.agents)

    def restore(self, snapshot):
        self.generator.bit_generator.state, self.round, self.answer, self.agents = snapshot


class AsTorchHasIt(OnScreen):
    observations = spaces.Box(0, 255, (3, 6, 9), np.uint8)

    def show(self, agent):
        return screen(self.answer).transpose(2, 0, 1)


def snake_in_a_wrapper():
    return BaseParallelWrapper(gridarena.parallel_env("solo_snake", width=6, height=5, view="egocentric", hints=True))


class Pension(Quiz):
    """Ann leaves after a round, and is paid 7 in the last if her answer was right. Bob earns 1 a round."""

    def step(self, actions):
        if "ann" in actions:
            self.pension = 7.0 * (actions["ann"] == self.answer)
        observations, _, ended, cut, infos = super().step(actions)
        if self.round == 1:
            ended["ann"], self.agents = True, ["bob"]
        return observations, {"ann": self.pension * (not self.agents), "bob": 1.0}, ended, cut, infos


class EarlyPension(Pension):
    """Ann's leaving is a truncation."""

    def step(self, actions):
        observations, rewards, ended, cut, infos = super().step(actions)
        return (
            (observations, rewards, cut, ended, infos)
            if self.round == 1
            else (observations, rewards, ended, cut, infos)
        )


class Latecomer(Quiz):
    """Ann joins after the first round, with a gift of 7. Bob earns 1 a round."""

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.agents = ["bob"]
        return self.look()

    def step(self, actions):
        self.agents = ["ann", "bob"]
        observations, _, *rest = super().step({"ann": 0, **actions})
        return observations, {"ann": 7.0 * (self.round == 1), "bob": 1.0}, *rest


class Faulty(Quiz):
    """In round 2 its `part` is `value`."""

    def __init__(self, part, value, rounds=4):
        super().__init__(rounds)
        self.part, self.value = part, float(value) if value in ("nan", "inf") else value

    def instead(self, part, usual):
        return self.value if (part, self.round) == (self.part, 2) else usual

    def show(self, agent):
        return (
            np.float32([self.instead("entry", 0), 0, 0]) if self.part == "entry" else self.instead("all", np.zeros(3))
        )

    def tell(self):
        return {"action_mask": self.instead("mask", [1, 1, 1])}

    def mark(self, agent, action):
        return self.instead("reward", 0) if self.part != "bug" else 1 / (self.round - 2)


class Chatty(Quiz):
    def __init__(self, **info):
        super().__init__()
        self.tell = lambda: info


class Superstitious(Quiz):
    """It draws from all three global generators, and with `reseeds` sets them too."""

    def __init__(self, reseeds=False):
        super().__init__()
        self.reseeds = reseeds

    def reset(self, seed=None, options=None):
        for set_seed in (np.random.seed, random.seed, torch.default_generator.manual_seed) if self.reseeds else ():
            set_seed(1)
        return super().reset(seed)

    def next_answer(self):
        return (np.random.randint(9) + random.randrange(9) + int(torch.randint(9, ()))) % ANSWERS


class Jackpot(Quiz):
    """It draws from a global generator only after eight right answers, which random play never gives."""

    def mark(self, agent, action):
        self.streak = (self.streak if self.round or agent == "bob" else 0) + (action == self.answer)
        return np.random.rand() if self.streak == 8 else 0.0


class Unseeded(Quiz):
    def reset(self, seed=None, options=None):
        return super().reset()


class OldStep(Quiz):
    def step(self, actions):
        return super().step(actions)[:4]


class OldReset(Quiz):
    def reset(self):
        return super().reset()


class Anonymous(Quiz):
    possible_agents = None


class Shifted(Quiz):
    """It counts from 5, and has a key that is no agent."""

    observations = actions = spaces.Discrete(ANSWERS, start=5)

    def look(self):
        return [part | {"everyone": {}} for part in super().look()]

    def show(self, agent):
        return self.answer + 5

    def mark(self, agent, action):
        return float(action == self.answer + 5)


class TwoHands(Quiz):
    """One hand gives the answer and the other its opposite, from 1. The last choice of the second is masked."""

    actions = spaces.MultiDiscrete([ANSWERS, ANSWERS + 1], start=[0, 1])

    def tell(self):
        return {"action_mask": (np.ones(ANSWERS, np.int8), np.int8([1, 1, 1, 0]))}

    def mark(self, agent, action):
        assert self.actions.contains(action)
        assert action[1] <= ANSWERS
        return (int(action[0] == self.answer) + int(action[1] == ANSWERS - self.answer)) / 2


class Dial(Quiz):
    actions = spaces.Box(np.float32([10, -np.inf]), np.float32([20, np.inf]))

    def mark(self, agent, action):
        assert self.actions.contains(action)
        return 1 - abs(action[0] - 12 - 3 * self.answer) / 10 - abs(action[1] - 0.5) / 4


class Chase(Quiz):
    """A cat sees a screen, turns a dial and earns up to 10 a round. Each mouse has the plain quiz."""

    possible_agents: ClassVar = ["cat_0", "mouse_0", "mouse_1"]

    def observation_space(self, agent):
        return SCREEN if agent == "cat_0" else ONE_HOT

    def action_space(self, agent):
        return Dial.actions if agent == "cat_0" else self.actions

    def show(self, agent):
        return screen(self.answer) if agent == "cat_0" else super().show(agent)

    def mark(self, agent, action):
        return 10 - abs(action[0] - 12 - 3 * self.answer) if agent == "cat_0" else float(action == self.answer)


class Duel(Quiz):
    """Whoever alone is right wins 1 from the other."""

    def step(self, actions):
        observations, marks, *rest = super().step(actions)
        return observations, {agent: 2 * mark - sum(marks.values()) for agent, mark in marks.items()}, *rest


class Relay(Quiz):
    """All see the same. Each has to give the answer that is as many further on as its number."""

    def __init__(self, count=2):
        super().__init__()
        self.possible_agents = [f"runner_{seat}" for seat in range(count)]

    def mark(self, agent, action):
        return float(action == (self.answer + self.possible_agents.index(agent)) % ANSWERS)


class Console(Quiz):
    """It takes real numbers and choices, nested. Half is for the right key, and half for the lever at 12, 15 or 18."""

    actions = spaces.Dict(
        grip=spaces.Tuple((spaces.Box(10, 20, (1,), np.float32), spaces.Box(-1, 1, (2,), np.int64))),
        key=spaces.Discrete(ANSWERS, start=5),
    )

    def __init__(self, mask=None):
        super().__init__()
        self.tell = lambda: {} if mask is None else {"action_mask": mask}

    def mark(self, agent, action):
        assert self.actions.contains(action)
        lever = action["grip"][0][0]
        return (float(action["key"] == self.answer + 5) + 1 - abs(lever - 12 - 3 * self.answer) / 10) / 2


class Nim(AECEnv):
    """Take one or two. Whoever takes the last wins 1 from the other. Nothing shows whose turn it is."""

    metadata: ClassVar = {"name": "nim"}
    possible_agents: ClassVar = ["first", "second"]
    render_mode = None

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(9), action_mask=spaces.MultiBinary(2))

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "first"
        self.heap = int(np.random.default_rng(seed).integers(4, 9))
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        mask = np.int8([self.heap > 0, self.heap > 1]) * (agent == self.agent_selection)
        return {"observation": self.heap, "action_mask": mask}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        assert 1 <= action <= self.heap
        self.heap -= action
        self.rewards = {agent: (not self.heap) * (1 if agent == mover else -1) for agent in self.agents}
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, not self.heap)
        self.agent_selection = self.agents[mover == "first"]
        return None

    def close(self):
        pass

    def snapshot(self):
        return self.heap, self.agent_selection

    def restore(self, snapshot):
        self.heap, self.agent_selection = snapshot


class SecretNim(Nim):
    def observe(self, agent):
        return super().observe(agent) if agent == self.agent_selection or not self.heap else None


class ForgetfulNim(Nim):
    def step(self, action):
        super().step(action)
        self._clear_rewards()


def converted_nim():
    return turn_based_aec_to_parallel(Nim())


class Solitaire(gymnasium.Env):
    """`Quiz` for one, with its mask in a method: the answer after the right one is never allowed."""

    observation_space, action_space = ONE_HOT, Quiz.actions

    def reset(self, seed=None, options=None):
        self.quiz = Quiz()
        return self.quiz.reset(seed)[0]["ann"], {}

    def step(self, action):
        assert self.action_masks()[action]
        return [part["ann"] for part in self.quiz.step({"ann": action, "bob": 0})]

    def action_masks(self):
        return np.arange(ANSWERS) != (self.quiz.answer + 1) % ANSWERS


class Thrifty(Solitaire):
    """All copies answer in one array."""

    shown = np.zeros(ANSWERS, np.float32)

    def step(self, action):
        self.shown[:], *rest = super().step(action)
        return self.shown, *rest


class Clock(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, False, False, {}

    def snapshot(self):
        return None

    def restore(self, snapshot):
        pass


gymnasium.register("Clock-v0", Clock, max_episode_steps=3)


class Pair(gymnasium.Env):
    """`Quiz` with tuples."""

    observation_space, action_space = spaces.Tuple([ONE_HOT] * 2), spaces.Tuple([Quiz.actions] * 2)

    def reset(self, seed=None, options=None):
        self.quiz = Quiz()
        return tuple(self.quiz.reset(seed)[0].values()), {}

    def step(self, action):
        observations, rewards, *_ = self.quiz.step(dict(zip(self.quiz.agents, action, strict=True)))
        return tuple(observations.values()), list(rewards.values()), not self.quiz.agents, False, {}


gymnasium.register("Pair-v0", Pair)


class Muddle(gymnasium.Env):
    """Format 2 read it as two agents with the channels last, left out the words, and took a mask of 2 for one of 1."""

    part = spaces.Dict(view=AsTorchHasIt.observations, words=spaces.Sequence(spaces.Discrete(9)))
    observation_space, action_space = spaces.Tuple([part] * 2), Pair.action_space

    def reset(self, seed=None, options=None):
        self.quiz = AsTorchHasIt()
        self.quiz.reset(seed)
        return self.look()

    def step(self, action):
        rewards = self.quiz.step(dict(zip(self.quiz.agents, action, strict=True)))[1]
        observation, info = self.look()
        return observation, sum(rewards.values()), not self.quiz.agents, False, info

    def look(self):
        part = {"view": self.quiz.show("ann"), "words": (self.quiz.round,)}
        return (part, part), {"action_mask": [[2, 2, 0], [0, 2, 2]]}


class Tipped(BaseParallelWrapper):
    def __init__(self, env, tip):
        super().__init__(env)
        self.tip = tip

    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations, {agent: reward + self.tip for agent, reward in rewards.items()}, *rest


class Scholar:
    """It plays `Quiz`, `OnScreen` and `Shifted` perfectly, from their own observations."""

    def act(self, observation, info):
        if isinstance(observation, int):
            return observation
        return int(observation[0, :, 1].argmax()) // 3 if observation.ndim == 3 else int(observation.argmax())


class Operator:
    def act(self, observation, info):
        answer = observation.argmax()
        return {"key": answer + 5, "grip": ([12 + 3 * answer], [-1, 1])}


class Tuner:
    def act(self, observation, info):
        return np.array([12 + 3 * observation.argmax(), 0.5])
