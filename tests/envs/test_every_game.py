"""What is true of every registered game."""

import json
import subprocess
import sys

import numpy as np
import pygame
import pytest

import gridarena
from gridarena.envs import check_game
from gridarena.envs.adapters.pettingzoo_simulator import PettingZooSimulator
from gridarena.envs.registry import game_names, make_game
from gridarena.envs.sim.actor import ScriptedActor
from tests.support import assert_same, moves_of

VARIANTS = [
    *((name, {}) for name in game_names()),
    ("battlesnake", {"view": "planes", "size": (7, 5), "teams_count": 3, "max_steps": 9}),
    ("battlesnake", {"view": "egocentric", "size": (6, 6), "head_color": False, "hints": True}),
    ("official_battlesnake", {"view": "egocentric", "territory": True, "ruleset": "wrapped", "num_snakes": 4}),
    ("official_battlesnake", {"ruleset": "constrictor", "map": "royale", "shrink_every": 2, "num_snakes": 1}),
    ("ffa_snake", {"view": "egocentric", "num_players": 15, "preset": "small"}),
    ("solo_snake", {"width": 4, "height": 5, "start_length": 12, "tail_is_solid": False, "hints": True}),
    ("solo_snake", {"view": "egocentric", "view_radius": 2, "features": True, "hints": True, "tail_channel": True}),
    ("mini_pacman", {"view": "planes", "max_steps": 12}),
    ("mini_pacman_with_coins", {"view": "egocentric"}),
]
variants = pytest.mark.parametrize(("name", "options"), VARIANTS)


@variants
def test_conformance(name, options):
    check_game(name, **options)


@variants
@pytest.mark.parametrize("frames", [1, 3])
def test_both_sources_give_the_same_games_and_stacks(name, options, frames):
    game, games = make_game(name, options), np.arange(3)
    traces = []
    for simulator in (game.simulator(3), PettingZooSimulator(game, 3, frames)):
        observer, trace = simulator.observer(frames), []
        simulator.reset(games, games)
        for turn in range(70):
            if turn == 5:
                saved = simulator.snapshot(games[:1])
            if turn in (20, 40):  # into another place, with the old randomness and with new
                simulator.restore(games[2:], saved, None if turn == 20 else np.array([99]))
            acting = simulator.acting.copy()
            seen = [part[acting] for part in observer.observation]
            if turn % 2:
                moves = moves_of(ScriptedActor(simulator, game.player_names[-1]), acting)
            else:
                moves = np.take_along_axis(observer.moves, observer.observation.mask.argmax(2)[..., None], 2)[..., 0]
            trace.append((seen, simulator.step(moves), simulator.acting.copy(), simulator.results(games)))
            ended = np.flatnonzero(simulator.over)
            simulator.reset(ended, ended + 10 * turn)
        traces.append(trace)
    assert_same(*traces)


@pytest.mark.parametrize("name", game_names())
def test_a_seed_given_with_a_snapshot_reseeds(name):
    env = gridarena.parallel_env(name)
    env.reset(seed=0)
    snapshot, loaded = env.snapshot(), []
    for seed in (None, 1, 1, 2):
        env.reset(seed=seed, options={"snapshot": snapshot})
        loaded.append(env.snapshot())
    assert loaded[0] == snapshot
    assert loaded[1] == loaded[2] != loaded[3]
    assert loaded[3]["state"] == snapshot["state"]


def test_seeds_and_snapshots_carry_to_a_process_without_torch_or_ray():
    script = """
import json, sys, gridarena
def play(env, turns):
    for _ in range(turns):
        if env.agents:
            env.step({agent: env.action_masks(agent).index(True) for agent in env.agents})
    return env.snapshot()
def both(name, snapshot):
    env = gridarena.parallel_env(name)
    env.reset(seed=0)
    seeded = play(env, 3)
    env.restore(snapshot or seeded)
    return [seeded, play(env, 20)]
"""
    here = {}
    exec(script, here)
    expected = {name: here["both"](name, None) for name in game_names()}
    script += """
print(json.dumps({name: both(name, pair[0]) for name, pair in json.load(sys.stdin).items()}))
assert not {"torch", "ray"} & set(sys.modules)
"""
    there = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(expected), capture_output=True, text=True, check=True
    )
    assert json.loads(there.stdout) == expected


@pytest.mark.parametrize("name", game_names())
def test_the_window_shows_the_picture(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    watched, drawn = (gridarena.parallel_env(name, render_mode=mode) for mode in ("human", "rgb_array"))
    watched.reset(seed=0)
    drawn.reset(seed=0)
    assert_same(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), drawn.render())
    watched.close()
    assert not pygame.display.get_init()
