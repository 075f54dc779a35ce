"""Games and modules as RLlib meets them, with no Ray running."""

import numpy as np
import pytest
import torch
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

from gridarena import InputError
from gridarena.rllib import GameEnv, MaskedModule
from tests.support import make_task

BATTLESNAKE = {"name": "battlesnake", "size": [6, 6], "view": "egocentric", "view_radius": 3}
CONFIGS = {
    "batched": {"env": BATTLESNAKE, "frame_stack": 2, "replay": {"fraction": 0.5}},
    "pettingzoo": {"env": BATTLESNAKE, "frame_stack": 2, "replay": {"fraction": 0.5}, "runner": "pettingzoo"},
    "late rewards": {"env": {"name": "ffa_snake", "num_players": 5}, "replay": {"fraction": 0.5}},
    "turns": {"env": {"_target_": "tests.custom.envs.Nim"}, "replay": {"fraction": 0.5}},
    "shield": {"env": {"name": "mini_pacman"}, "safety": {"method": "shield", "bound": 0}},
}


def play(env, turns):
    """Random allowed moves. Yields each episode's first observations and infos, and its steps."""
    generator, seed = np.random.default_rng(0), 0
    while turns > 0:
        (observations, infos), steps, seed = env.reset(seed=seed), [], None
        first, done = (observations, infos), {"__all__": False}
        while not done["__all__"]:
            masks = {agent: seen["action_mask"] for agent, seen in observations.items() if not done.get(agent)}
            steps.append(env.step({agent: generator.choice(np.flatnonzero(mask)) for agent, mask in masks.items()}))
            observations, _, terminations, truncations, _ = steps[-1]
            done = {agent: terminations[agent] or truncations[agent] for agent in terminations}
        turns -= len(steps)
        yield first, steps


@pytest.mark.parametrize("kind", CONFIGS)
def test_each_agent_ends_once_and_the_figures_leave_out_the_retries(kind):
    env, returns, retries = GameEnv(CONFIGS[kind]), [], 0
    for (observations, infos), steps in play(env, 600):
        assert all(env.observation_spaces[agent].contains(seen) for agent, seen in observations.items())
        for agent in {agent for step in steps for agent in step[0]}:
            ends = [turn for turn, step in enumerate(steps) if step[2].get(agent) or step[3].get(agent)]
            assert ends == [max(turn for turn, step in enumerate(steps) if agent in step[0] or agent in step[1])]
        if next(iter(infos.values()))["retry"]:
            retries += 1
        else:
            returns += [sum(step[1].get(agent, 0) for step in steps) for agent in env.possible_agents]
    figures = env.take_figures()
    assert (figures.counts["game/return"], figures.sums["game/return"]) == (len(returns), pytest.approx(sum(returns)))
    assert figures.counts["replay/survival_rate"] == retries
    assert (retries > 5) == ("replay" in CONFIGS[kind])
    assert figures.sums["game/cost"] == 0


@pytest.mark.parametrize("kind", ["batched", "pettingzoo"])
def test_a_retry_begins_with_the_stacked_observation_that_the_game_had(kind):
    def key(observations):
        return [(agent, *(part.tobytes() for part in seen.values())) for agent, seen in observations.items()]

    met, later_starts = [], 0
    for (first, infos), steps in play(GameEnv(CONFIGS[kind]), 400):
        if next(iter(infos.values()))["retry"]:
            assert key(first) in met
            later_starts += bool(next(iter(first.values()))["planes"][0:3].any())
        else:
            met += [key(first), *(key({a: seen for a, seen in step[0].items() if not step[2][a]}) for step in steps)]
    assert later_starts > 5


def test_two_runners_with_the_same_seed_play_other_games():
    class OfRunner(dict):
        worker_index = 2

    first, second = (GameEnv(kind(env=BATTLESNAKE)).reset(seed=3)[0] for kind in (dict, OfRunner))
    assert any((first[agent]["planes"] != second[agent]["planes"]).any() for agent in first)


def test_it_passes_rllibs_check_with_the_whole_config_of_a_run():
    check_multiagent_environments(GameEnv(make_task("algo=rllib_ppo").config.plain()))


def test_no_target_counts_on_a_masked_action():
    env = GameEnv({"env": BATTLESNAKE})
    agent, (observations, _) = env.agents[0], env.reset(seed=0)
    spaces = {"observation_space": env.observation_spaces[agent], "action_space": env.action_spaces[agent]}
    module = MaskedModule(**spaces, model_config={"double_q": True, "epsilon": 1.0})
    module.make_target_networks()
    seen = {name: torch.tensor(np.stack([part] * 2)) for name, part in observations[agent].items()}
    after = seen | {"action_mask": torch.tensor([[0, 0, 1, 0, 0], [0] * 5])}
    out = module.forward_train({"obs": seen, "new_obs": after})
    for name in ("qf_next_preds", "qf_target_next_preds"):
        assert (out[name] > -1e6).tolist() == [[False, False, True, False, False], [True] * 5]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"env": BATTLESNAKE, "frame_stak": 2}, "frame_stack"),
        ({"env": BATTLESNAKE, "safety": {"method": "lagrangian"}}, "safety.method"),
        ({"env": {"name": "mini_pacman"}, "safety": {"bound": 0.1}}, "only with the method shield"),
        ({"env": {"_target_": "tests.custom.envs.Quiz"}, "replay": {"fraction": 0.2}}, "no snapshot"),
    ],
)
def test_a_config_that_it_cannot_honour_is_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        GameEnv(config)
