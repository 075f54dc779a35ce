"""What holds in every game of Battlesnake, and its agreement with `pypzbattlesnake`."""

import collections
import itertools

import numpy as np
import pypzbattlesnake
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridarena.envs import BattleSnake
from tests.support import allowed_actions

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0), None: (0, 0)}
games = st.builds(
    BattleSnake,
    teams_count=st.integers(1, 3),
    team_snakes_count=st.integers(1, 2),
    size=st.tuples(st.integers(5, 8), st.integers(4, 7)),
    min_food_count=st.integers(0, 12),
    food_spawn_interval=st.integers(1, 8),
    view=st.sampled_from(["colors", "planes", "egocentric"]),
)
seeds = st.integers(0, 2**32)


def playthrough(env, seed):
    """Yields before each step of a game of allowed moves, with the infos."""
    generator, (_, infos) = np.random.default_rng(seed), env.reset(seed=seed)
    while env.agents:
        yield infos
        infos = env.step(allowed_actions(infos, env.agents, generator))[4]


@given(games, seeds)
def test_the_board_stays_possible(env, seed):
    for _ in playthrough(env, seed):
        cells = [cell for snake in env.snakes.values() for cell in snake.body] + list(env.food)
        assert len(set(cells)) == len(cells)
        assert all(0 <= x < env.size[0] and 0 <= y < env.size[1] for x, y in cells)
        assert len(env.food) >= env.min_food_count or len(cells) == env.size[0] * env.size[1]
        for snake in env.snakes.values():
            assert 1 <= snake.health <= 100
            assert all(abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1 for a, b in itertools.pairwise(snake.body))
        assert list(env.snakes) == env.agents


@given(games, seeds)
def test_a_masked_action_is_death_whatever_the_others_do(env, seed):
    generator = np.random.default_rng(seed)
    for infos in itertools.islice(playthrough(env, seed), 40):
        before, agents = env.snapshot(), list(env.agents)
        for agent in agents:
            assert infos[agent]["action_mask"].any()
            for action in np.flatnonzero(infos[agent]["action_mask"] == 0):
                others = {other: generator.integers(5) for other in agents}
                assert not env.step({**others, agent: action})[4][agent]["alive"]
                env.restore(before)


@given(games.filter(lambda env: env.observation_space("snake_0_0").shape[1:] != (9, 9)), seeds)
def test_every_move_that_is_not_certain_death_is_allowed(env, seed):
    for _ in playthrough(env, seed):
        snakes = dict(zip(env.possible_agents, env.position()["snakes"], strict=True))
        blocked = {tuple(cell) for snake in snakes.values() for cell in snake["body"][:-1]}
        for agent in env.agents:
            (x, y), ahead = snakes[agent]["body"][0], STEPS[snakes[agent]["heading"]]
            steps = [ahead if step in ((0, 0), (-ahead[0], -ahead[1])) else step for step in STEPS.values()]
            safe = [
                0 <= x + dx < env.size[0] and 0 <= y + dy < env.size[1] and (x + dx, y + dy) not in blocked
                for dx, dy in steps
            ]
            assert env.action_masks(agent) == (safe if any(safe) else [False] * 4 + [True])


def test_new_food_is_uniform_on_open_and_on_crowded_boards():
    for width in (3, 40):  # on the wide board nearly every blind draw misses
        env = BattleSnake(1, 1, (width, 3), min_food_count=0, food_spawn_interval=1)
        empty = {(0, 0), (1, 2), (2, 1)}
        food = [cell for cell in itertools.product(range(width), range(3)) if cell not in {*empty, (1, 1)}]
        counts = collections.Counter()
        for seed in range(600):
            env.reset(seed=seed, options={"position": {"snakes": [{"body": [[1, 1]]}], "food": food}})
            env.step({"snake_0_0": 4})
            counts.update(env.food - set(food))
        assert counts.keys() == empty
        assert all(160 < count < 240 for count in counts.values())


@pytest.mark.parametrize("head_color", [True, False])
@pytest.mark.parametrize(("teams", "members"), [(2, 2), (3, 1), (1, 2)])
def test_step_by_step_against_pypzbattlesnake(teams, members, head_color):
    """Its food is random whatever the seed, so ours is copied over before each step."""
    arguments = (teams, members, (8, 8) if teams * members != 3 else (9, 9), 6, 7, 0.5, head_color)
    ours, theirs = BattleSnake(*arguments), pypzbattlesnake.BattleSnake(*arguments, render_mode=None)
    generator, compared = np.random.default_rng(0), collections.Counter()
    for seed in range(40):
        observations, infos = ours.reset(seed=seed)
        theirs.reset()
        assert theirs.observation_space("snake_0_0") == ours.observation_space("snake_0_0")
        while ours.agents:
            theirs.food = ours.food
            assert ours.agents == theirs.agents
            for agent, snake in ours.snakes.items():
                assert (snake.body, snake.health) == (theirs.snakes[agent].body, theirs.snakes[agent].health)
                np.testing.assert_array_equal(observations[agent], np.array(theirs.get_observation(agent)))
                reverse = {1: 1, 2: 0, 3: 3, 4: 2}.get(theirs.snakes[agent].action)  # which they mask
                masks = [env.action_masks(agent) for env in (ours, theirs)]
                assert all(masks[0][move] == masks[1][move] for move in range(5) if move != reverse)
            actions = allowed_actions(infos, ours.agents, generator)
            observations, rewards, terminated, _, infos = ours.step(actions)
            deaths = sum(not info["alive"] for info in infos.values())
            try:
                _, their_rewards, their_terminated, _, _ = theirs.step(actions)
            except KeyError:  # it fails when it removes one snake twice
                assert deaths
                break
            if deaths > 1 and their_terminated != terminated:  # it removed one before another could hit it
                compared["excused"] += 1
                assert all(terminated[agent] for agent in actions if their_terminated[agent])
                break
            assert terminated == their_terminated
            if not deaths:  # with a death its rewards overwrite each other
                assert rewards == pytest.approx(their_rewards)
            compared["deaths" if deaths else "plain"] += 1
    assert compared["plain"] > 400
    assert compared["deaths"] > 30
    assert compared["excused"] < 4
