"""Failure replay as a wrapper."""

import copy

import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.test import parallel_api_test
from sb3_contrib import MaskablePPO

import gridarena
from gridarena import InputError
from gridarena.envs import FailureReplay, gymnasium_env
from tests.custom.envs import Nim, Quiz
from tests.support import allowed_actions

DISTANCES = {"snapshot_every": 2, "min_distance": 2, "max_distance": 6, "max_steps": 8}


def battlesnake():
    return gridarena.parallel_env("battlesnake", size=(6, 6), view="planes")


def episodes(env, turns):
    """Random play. Each is a list of what the env showed: (observations, infos, terminations, truncations)."""
    generator, played = np.random.default_rng(0), []
    while sum(len(episode) - 1 for episode in played) < turns:
        observations, infos = env.reset(seed=None if played else 0)
        played.append(episode := [copy.deepcopy((observations, infos, {}, {}))])
        while env.agents:
            observations, _, terminations, truncations, infos = env.step(allowed_actions(infos, env.agents, generator))
            episode.append(copy.deepcopy((observations, infos, terminations, truncations)))
    return played


def is_retry(episode):
    (mark,) = {info["retry"] for _, infos, *_ in episode for info in infos.values()}
    return mark


def dead(infos):
    return [agent for agent, info in infos.items() if not info["alive"]]


def board(observations):
    return tuple((agent, seen.tobytes()) for agent, seen in observations.items())


@pytest.mark.parametrize("stack", [supersuit.frame_stack_v1, supersuit.frame_stack_v2])
def test_a_retry_goes_on_from_the_stack_that_the_game_had_shortly_before_a_death(stack):
    played = episodes(FailureReplay(stack(battlesnake(), 3, stack_dim=0), fraction=0.4, **DISTANCES), 1500)
    before_a_death = set()
    for episode in played:
        if not is_retry(episode):
            deaths = [
                turn for turn, (_, infos, *_) in enumerate(episode) if not all(i["alive"] for i in infos.values())
            ]
            for turn, (observations, infos, *_) in enumerate(episode):
                if any(2 <= death - turn <= 6 or (turn == 0 and death < 2) for death in deaths):
                    before_a_death.add(board({agent: observations[agent] for agent in infos if infos[agent]["alive"]}))
            continue
        (first, *_), (second, *_) = episode[:2]
        assert board(first) in before_a_death
        for agent, frames in first.items():
            np.testing.assert_array_equal(second[agent][: -len(frames) // 3], frames[len(frames) // 3 :])
        assert len(episode) - 1 <= 8
        assert all(episode[-1][2][agent] or episode[-1][3][agent] for agent in episode[-1][0])
    turns = [sum(len(each) - 1 for each in played if is_retry(each) == kind) for kind in (False, True)]
    assert turns[1] / sum(turns) == pytest.approx(0.4, abs=0.04)


def test_a_seed_fixes_the_retries_too():
    first, second = (episodes(FailureReplay(battlesnake()), 300) for _ in range(2))
    assert any(map(is_retry, first))
    np.testing.assert_equal(first, second)


def test_no_retry_is_cut_off_while_the_dead_wait_for_their_rank():
    env = FailureReplay(gridarena.parallel_env("ffa_snake", num_players=5), fraction=0.5, **DISTANCES)
    retries = list(filter(is_retry, episodes(env, 1500)))
    assert any(len(dead(earlier[1])) for episode in retries for earlier in episode[:-1])
    for _, infos, terminations, _ in (episode[-1] for episode in retries):
        assert all(terminations[agent] for agent in dead(infos))


def test_it_keeps_to_pettingzoos_api():
    parallel_api_test(FailureReplay(battlesnake(), fraction=0.8), num_cycles=200)


def test_a_game_in_turns_is_retried():
    env, heaps = FailureReplay(Nim(), fraction=0.5, snapshot_every=1, min_distance=1, max_distance=2), {}
    for seed in range(30):
        env.reset(seed=seed)
        heaps.setdefault(env.last()[-1]["retry"], set()).add(env.unwrapped.heap)
        for _ in env.agent_iter():
            *_, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else 1)
    assert heaps[True] == {1, 2}
    assert min(heaps[False]) >= 4


def test_gymnasiums_own_stack_and_time_limit_are_restored():
    solo = gymnasium.wrappers.TimeLimit(gymnasium_env("solo_snake", width=6, height=6), 12)
    env = FailureReplay(gymnasium.wrappers.FrameStackObservation(solo, 2), fraction=0.5, **DISTANCES)
    generator, turn_of, retries = np.random.default_rng(0), {}, 0
    for seed in range(60):
        (observation, info), is_over = env.reset(seed=seed), False
        retries += info["retry"]
        assert not info["retry"] or solo._elapsed_steps in turn_of[observation.tobytes()]
        while not is_over:
            turn_of.setdefault(observation.tobytes(), set()).add(solo._elapsed_steps)
            before, (observation, _, *ends, info) = observation, env.step(generator.integers(env.action_space.n))
            np.testing.assert_array_equal(observation[0], before[1])
            is_over = any(ends)
    assert retries > 10


def test_maskable_ppo_learns_solo_snake_inside_it():
    class Watched(gymnasium.Wrapper):
        def step(self, action):
            assert self.get_wrapper_attr("action_masks")()[action]
            *_, info = answer = self.env.step(action)
            steps.append((answer[1], info["retry"]))
            return answer

    steps, solo = [], gymnasium_env("solo_snake", width=5, height=5, view="egocentric", view_radius=3)
    flat = gymnasium.spaces.Box(0, 1, (np.prod(solo.observation_space.shape),))
    scaled = gymnasium.wrappers.TransformObservation(solo, lambda seen: np.float32(seen.ravel() / 255), flat)
    env = Watched(FailureReplay(scaled))
    env = gymnasium.wrappers.TransformReward(env, lambda reward: reward / 10)
    MaskablePPO("MlpPolicy", env, n_steps=500, batch_size=125, gamma=0.9, learning_rate=2e-3, seed=0).learn(5000)
    rewards, is_retried = np.array(steps).T
    assert 0.1 < is_retried.mean() < 0.3
    assert (rewards[-1000:] > 0).mean() > 1.5 * (rewards[:500] > 0).mean()


@pytest.mark.parametrize(
    ("make", "settings", "cause"),
    [
        (Quiz, {}, r"Quiz has no snapshot\(\) and restore"),
        (dict, {}, "got a dict"),
        (battlesnake, {"fraction": 1}, "replay.fraction"),
        (battlesnake, {"max_step": 3}, "max_steps"),
        (battlesnake, {"files": ["a"]}, "replay.files"),
    ],
)
def test_what_cannot_be_replayed_is_refused(make, settings, cause):
    with pytest.raises(InputError, match=cause):
        FailureReplay(make(), **settings)
