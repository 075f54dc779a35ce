"""The trajectory and its advantages against a plain reference that follows each seat through real PettingZoo envs."""

import collections
import dataclasses

import numpy as np
import pytest
import torch

from gridarena.envs.adapters.pettingzoo_env import GameEnv
from tests.support import make_collector, make_task, rows_of

ROLLOUT, ITERATIONS, GAMES, GAMMA, LAMBDA, SCALE = 5, 16, 6, 0.9, 0.8, 0.5
SMALL_BOARD = ("env.size=[5,5]", "env.teams_count=3", "env.max_steps=11")
FREE_FOR_ALL = ("env=ffa_snake", "env.preset=small", "env.max_turns=13")


@dataclasses.dataclass
class Row:
    value: float
    is_move: bool = True
    reward: float = 0.0
    after: float | None = None  # if the row ends a stretch: the discounted value of what follows


def reference(task, network, game, turns):
    """Each seat's rows in one place of the simulator, and the turns of a rollout on which seats died."""

    def value(agent):
        parts = observations[agent], infos[agent]["features"], infos[agent]["action_mask"]
        return float(network.values(network(*(torch.tensor(part[None]) for part in parts)).embeddings))

    env, agents, credit = GameEnv(task.source), task.source.agents, task.config.algo.team_credit
    rows, offsets, dead = collections.defaultdict(list), set(), {}  # `dead` has the value of what each saw as it died
    for turn, (seeds, is_over, actions) in enumerate(turns):
        if is_over[game]:  # it stands still after a truncation
            continue
        if not env.agents:
            (observations, infos), dead = env.reset(seed=seeds[game]), {}
        living = [agent for agent in env.agents if infos[agent]["alive"]]
        for agent in living:
            rows[agent].append(Row(value(agent)))
        for agent in dead if turn % ROLLOUT == 0 and task.has_late_rewards else ():
            rows[agent].append(Row(dead[agent], is_move=False))

        observations, rewards, terminated, truncated, infos = env.step(
            {agent: actions[game, agents.index(agent)] for agent in living}
        )
        dead |= {agent: value(agent) for agent in living if not infos[agent]["alive"]}
        if credit and not env.agents:
            teams_left = {agent.split("_")[1] for agent in agents if agent not in dead}
            rewards |= {agent: rewards.get(agent, 0) + credit * (teams_left == {agent.split("_")[1]}) for agent in dead}
        for agent, reward in rewards.items():
            rows[agent][-1].reward += SCALE * reward

        is_last = turn % ROLLOUT == ROLLOUT - 1
        for agent in {*living, *dead}:
            if agent in dead:
                offsets |= {turn % ROLLOUT} if agent in living else set()
                rows[agent][-1].after = dead[agent] if task.has_late_rewards and env.agents and is_last else 0.0
            elif terminated[agent]:
                rows[agent][-1].after = 0.0
            elif truncated[agent] or is_last:
                rows[agent][-1].after = GAMMA * value(agent)
    return rows, offsets


def plain_advantages(rows):
    """The textbook sum: every later surprise, up to the row that ends the stretch."""
    for start in range(len(rows)):
        total = 0.0
        for ahead, row in enumerate(rows[start:]):
            following = GAMMA * rows[start + ahead + 1].value if row.after is None else row.after
            total += (GAMMA * LAMBDA) ** ahead * (row.reward + following - row.value)
            if row.after is not None:
                break
        yield total


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
@pytest.mark.parametrize("game", [SMALL_BOARD, (*SMALL_BOARD, "algo.team_credit=3"), FREE_FOR_ALL])
def test_advantages_match_a_plain_reference(runner, game):
    task = make_task(
        *(*game, f"runner={runner}", f"algo.games={GAMES}", f"algo.rollout={ROLLOUT}", "algo.precision=float32"),
        *(f"algo.gamma={GAMMA}", f"algo.gae_lambda={LAMBDA}", f"algo.reward_scale={SCALE}", "replay.fraction=0"),
    )
    collector, turns, rollouts = make_collector(task), [], []
    simulator, steps, advance = collector.simulator, collector.trajectory.steps, collector.simulator.advance

    def note_turn(moves):
        turns.append((simulator.seeds.tolist(), simulator.over.copy(), collector._actor.actions.copy()))
        return advance(moves)

    simulator.advance = note_turn
    for _ in range(ITERATIONS):
        collector.collect()
        rollouts.append(rows_of(collector, steps.observed & ~steps.truncated))
    got = {name: np.concatenate([each[name] for each in rollouts]) for name in rollouts[0]}

    all_offsets = set()
    for game in range(GAMES):
        lives, offsets = reference(task, collector.networks[0], game, turns)
        all_offsets |= offsets
        for agent, rows in lives.items():
            mine = (got["games"] == game) & (got["seats"] == task.source.agents.index(agent))
            expected = np.array(list(plain_advantages(rows)))
            assert got["acted"][mine].tolist() == [row.is_move for row in rows]  # so no move is learnt from late
            np.testing.assert_allclose(got["advantages"][mine, 0], expected, atol=1e-4)
            np.testing.assert_allclose(got["targets"][mine, 0], expected + [row.value for row in rows], atol=1e-4)
    assert all_offsets == set(range(ROLLOUT))
    assert (got["waiting"].sum() > 20) == task.has_late_rewards
