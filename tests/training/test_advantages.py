"""The sampler's advantages against a plain reference that follows each seat through real PettingZoo envs."""

import collections

import numpy as np
import pytest
import torch

from gridarena.envs.sim.simulator import Observation
from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.models.network import frozen
from gridarena.training.collect.collector import Sampler
from tests.support import make_task

ROLLOUT, ITERATIONS, GAMES = 5, 16, 6
SMALL_BOARD = ("env.size=[5,5]", "env.teams_count=3", "env.max_steps=11")


def reference(task, network, seeds, actions):
    """{(game, seat): [[value, reward, value after or None, turn], ...]}, and the offsets at which seats died."""

    def value(observations, infos, agent):
        parts = observations[agent], infos[agent]["features"], infos[agent]["action_mask"]
        with torch.no_grad():
            return float(network.values(network.judge(Observation(*(part[None] for part in parts))).embeddings))

    lives, offsets, credit = collections.defaultdict(list), set(), task.config.algo.team_credit
    for game in range(GAMES):
        env, agents = GameEnv(task.source), task.source.agents
        for turn in range(ROLLOUT * ITERATIONS):
            if not env.agents:
                observations, infos = env.reset(seed=seeds[turn][game])
                dead = []
            living = [agent for agent in env.agents if infos[agent]["alive"]]
            for agent in living:
                lives[game, agent].append([value(observations, infos, agent), 0.0, None, turn])
            chosen = {agent: actions[turn][game, agents.index(agent)] for agent in living}
            observations, rewards, terminated, truncated, infos = env.step(chosen)
            for agent, reward in rewards.items():
                lives[game, agent][-1][1] += reward
            for agent in living:
                if terminated[agent] or not infos[agent]["alive"]:
                    lives[game, agent][-1][2] = 0.0
                    offsets.add(turn % ROLLOUT)
                elif truncated[agent] or turn % ROLLOUT == ROLLOUT - 1:
                    lives[game, agent][-1][2] = value(observations, infos, agent)
            dead += [agent for agent in living if not infos[agent]["alive"]]
            if credit and not env.agents:
                teams_left = {agent.split("_")[1] for agent in agents if agent not in dead}
                for agent in dead:
                    lives[game, agent][-1][1] += credit * (teams_left == {agent.split("_")[1]})
        if env.agents and (credit or task.source.late_rewards):  # these still wait for their game's end
            for agent in dead:
                began = lives[game, agent][-1][3] // ROLLOUT * ROLLOUT
                lives[game, agent].pop()
                while lives[game, agent] and lives[game, agent][-1][2] is None and lives[game, agent][-1][3] >= began:
                    lives[game, agent].pop()
    return lives, offsets


def plain_advantages(rows, gamma, gae_lambda):
    """The textbook sum: every later surprise, up to the row that ends the stretch."""
    for start in range(len(rows)):
        total = 0.0
        for ahead, (value, reward, after, _) in enumerate(rows[start:]):
            following = rows[start + ahead + 1][0] if after is None else after
            total += (gamma * gae_lambda) ** ahead * (reward + gamma * following - value)
            if after is not None:
                break
        yield total


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
@pytest.mark.parametrize("game", [SMALL_BOARD, (*SMALL_BOARD, "algo.team_credit=3")])
def test_advantages_match_a_plain_reference(runner, game):
    task = make_task(
        *game,
        f"runner={runner}",
        f"algo.games={GAMES}",
        f"algo.rollout={ROLLOUT}",
        "algo.gamma=0.9",
        "algo.gae_lambda=0.8",
        "algo.precision=float32",
    )
    weights, sampler = task.first_weights(), Sampler(task)
    seeds, actions = [], []
    translate, step = sampler._observer.moves, sampler.simulator.step
    chosen = np.zeros(sampler.simulator.acting.shape, int)

    def note_actions(games, seats, picked):
        chosen[games, seats] = picked
        return translate(games, seats, picked)

    def note_turn(moves):
        seeds.append(sampler.simulator.seeds.tolist())
        actions.append(chosen.copy())
        return step(moves)

    sampler._observer.moves, sampler.simulator.step = note_actions, note_turn
    samples = [sampler.sample(weights).columns for _ in range(ITERATIONS)]
    got = {name: np.concatenate([each[name] for each in samples]) for name in ("slots", "advantages", "value_targets")}

    lives, offsets = reference(task, frozen(task.description.network, weights[0]), seeds, actions)
    assert offsets == set(range(ROLLOUT))
    for (game, agent), rows in lives.items():
        mine = got["slots"] == game * len(task.source.agents) + task.source.agents.index(agent)
        expected = np.array(list(plain_advantages(rows, 0.9, 0.8)))
        np.testing.assert_allclose(got["advantages"][mine, 0], expected, atol=1e-4)
        np.testing.assert_allclose(got["value_targets"][mine, 0], expected + [row[0] for row in rows], atol=1e-4)
