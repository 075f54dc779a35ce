"""A check that a game keeps the promises that training and evaluation rely on."""

import contextlib
import copy
import functools
import io
import json
import pickle
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_equal

from gridarena.envs.adapters.gym_env import GymEnv
from gridarena.envs.adapters.pettingzoo_env import GameEnv
from gridarena.envs.game import Game
from gridarena.envs.registry import make_game
from gridarena.envs.sim import rng
from gridarena.envs.sim.simulator import Simulator
from gridarena.errors import InputError

AnyGame = Game[Any, Any]
TURNS = 60


def check_game(game: str | type[AnyGame], **options: Any) -> None:
    """Raise `AssertionError`, naming the broken promise, unless a game (a name or a class) conforms."""
    made = make_game(game, options) if isinstance(game, str) else game.create(options)
    checks: list[Callable[[AnyGame], None]] = [
        _state_has_one_row_a_game,
        _observations_and_masks_are_well_formed,
        _passes_pettingzoos_tests,
        _passes_gymnasiums_check,
        _a_game_is_the_same_alone_and_in_a_batch,
        _snapshots_and_copies_go_on_alike,
        _bad_actions_change_nothing,
        _scripted_players_make_moves_that_exist,
        _renders,
    ]
    for check in checks:
        try:
            check(made)
        except AssertionError as error:
            promise = check.__name__.strip("_").replace("_", " ")
            raise AssertionError(f"{made.name} fails the check '{promise}': {error}") from error


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def _play(env: GameEnv, turns: int, seed: int) -> list[Any]:
    """What up to `turns` steps of allowed actions return."""
    generator, steps = np.random.default_rng(seed), list[Any]()
    while env.agents and len(steps) < turns:
        masks = {agent: np.flatnonzero(env.action_masks(agent)) for agent in env.agents}
        simulator = env._single.simulator
        _require(bool(simulator.allowed[simulator.acting].any(axis=1).all()), "a mask allows nothing")
        steps.append(env.step({agent: generator.choice(mask) for agent, mask in masks.items()}))
    return steps


def _state_has_one_row_a_game(game: AnyGame) -> None:
    state = game.new_state(3)
    _require(all(len(array) == 3 for array in state._asdict().values()), "an array has another first axis")
    _require(state.rng.dtype == np.uint64, "rng should be uint64")
    _require(state.alive.shape == (3, len(game.agents)), "alive should be (games, seats)")
    _require(len(game.teams) == len(game.agents), "teams should have an entry for each agent")


def _passes_pettingzoos_tests(game: AnyGame) -> None:
    with warnings.catch_warnings(action="ignore"):
        from pettingzoo.test import parallel_api_test, parallel_seed_test
    with contextlib.redirect_stdout(io.StringIO()):
        parallel_api_test(GameEnv(game), num_cycles=TURNS)
    parallel_seed_test(functools.partial(GameEnv, game), num_cycles=TURNS)


def _passes_gymnasiums_check(game: AnyGame) -> None:
    if len(game.agents) == 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*Box observation space (min|max)imum value is -?infinity")
            check_env(GymEnv(game), skip_render_check=True)


def _observations_and_masks_are_well_formed(game: AnyGame) -> None:
    env = GameEnv(game)
    first = env.reset(seed=0)
    for observations, *_, infos in [first, *_play(env, TURNS, seed=0)]:
        for agent, observation in observations.items():
            _require(observation in env.observation_space(agent), "an observation is outside its space")
            _require(np.isfinite(infos[agent]["features"]).all(), "a feature is not finite")


def _a_game_is_the_same_alone_and_in_a_batch(game: AnyGame) -> None:
    """In the batch it follows another game, which shows whether anything is left over from that."""

    def trace(simulator: Simulator, place: int) -> list[Any]:
        observer, games = simulator.observer(), np.arange(len(simulator.over))
        compared = np.where(games == place, 7, games + 100)
        for seeds in [games, compared] if place > 0 else [compared]:
            simulator.reset(games, seeds)
            steps = []
            for _ in range(TURNS):
                acting, actions = simulator.acting.copy(), np.zeros(simulator.acting.shape, np.int64)
                seen = [part[place, acting[place]] for part in observer.observation]
                rng.choose_where(acting, observer.observation.mask, simulator.noise(), actions)
                over = simulator.over.copy()
                outcome = simulator.step(
                    np.take_along_axis(observer.moves, actions[..., None], axis=2)[..., 0] * acting
                )
                _require(not outcome.rewards[over].any(), "a game that is over was rewarded")
                steps.append(([part[place] for part in outcome], seen))
        return [steps, simulator.results(games[place : place + 1])]

    assert_equal(trace(game.simulator(1), place=0), trace(game.simulator(5), place=3))


def _snapshots_and_copies_go_on_alike(game: AnyGame) -> None:
    for turns in (0, 1, 2, 3, 5, 9):
        env, restored = GameEnv(game), GameEnv(game)
        env.reset(seed=turns)
        _play(env, turns, seed=0)
        restored.restore(json.loads(json.dumps(env.snapshot())))
        twins = [restored, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        future = _play(env, TURNS, seed=1)
        for twin in twins:
            assert_equal(_play(twin, TURNS, seed=1), future)


def _bad_actions_change_nothing(game: AnyGame) -> None:
    env = GameEnv(game)
    env.reset(seed=0)
    before = env.snapshot()
    for actions in ({}, dict.fromkeys(env.agents, game.inputs.actions)):
        with contextlib.suppress(InputError):
            env.step(actions)
        assert_equal(env.snapshot(), before)


def _scripted_players_make_moves_that_exist(game: AnyGame) -> None:
    for player in game.player_names:
        simulator, games = game.simulator(4), np.arange(4)
        simulator.reset(games, games)
        for _ in range(TURNS):
            before, moves = simulator.snapshot(games), np.zeros(simulator.acting.shape, np.int64)
            simulator.play_scripted(player, simulator.acting, moves)
            _require(((moves >= 0) & (moves < game.move_count)).all(), f"{player} made a move out of range")
            assert_equal(simulator.snapshot(games), before, f"{player} changed the game")
            simulator.step(moves)


def _renders(game: AnyGame) -> None:
    text, picture = GameEnv(game, "ansi"), GameEnv(game, "rgb_array")
    text.reset(seed=0)
    picture.reset(seed=0)
    _require(isinstance(text.render(), str) and text.render(), "ansi should be text")
    first = picture.render()
    _play(picture, TURNS, seed=0)
    _require(first.dtype == np.uint8 and first.ndim == 3 and first.shape[2] == 3, "a picture should be RGB")
    _require(picture.render().shape == first.shape, "the picture changes its size")
