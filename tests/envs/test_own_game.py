"""A game from outside the package, and the conformance check's power to find fault."""

import json

import numpy as np
import pytest

import gridarena
from examples.treasure_hunt import TreasureHunt
from gridarena import InputError
from gridarena.envs import TERMINATED, check_game, register_game, registry
from tests.support import TINY


def test_the_example_conforms_and_can_be_registered(monkeypatch):
    monkeypatch.setattr(registry, "_GAMES", dict(registry._GAMES))
    register_game(TreasureHunt)
    check_game("treasure_hunt", size=5)
    assert gridarena.parallel_env("treasure_hunt").possible_agents == ["red", "blue"]
    with pytest.raises(InputError, match="'pacman' is taken"):
        register_game(type("Impostor", (TreasureHunt,), {"name": "pacman"}))


def test_the_example_trains_and_evaluates(commands):
    env = ("env=custom", "env._target_=examples.treasure_hunt.TreasureHunt", "env.size=5")
    commands.run("train", *TINY, *env, "algo.lr=0.01", "algo.gamma=0.8", "stop.steps=15000", "run_dir=run")
    commands.run("evaluate", "players=[run,random]", "games=200", "out=out")
    assert json.loads((commands.folder / "out/results.json").read_text())["players"][0]["win_rate"] > 0.7


class OutsideRandomness(TreasureHunt):
    def reset(self, state, games):
        super().reset(state, games)
        state.treasure[games] = np.random.default_rng().integers(self.options.size)


class LeftOvers(TreasureHunt):
    def reset(self, state, games):
        before = state.hunters.copy()
        super().reset(state, games)
        state.hunters[:] = before


class EmptyMask(TreasureHunt):
    def mask(self, state, which, allowed):
        allowed[:] = (state.turn != 1)[:, None, None]


class GoesOnAfterTheEnd(TreasureHunt):
    def step(self, state, moves, rewards, costs):
        rewards += (state.status == TERMINATED)[:, None]
        super().step(state, moves, rewards, costs)


class ForgetfulSnapshot(TreasureHunt):
    def dump(self, state, game):
        return {**super().dump(state, game), "turn": 0}


@pytest.mark.parametrize(
    ("game", "check"),
    [
        (OutsideRandomness, "pettingzoo|alone and in a batch"),
        (LeftOvers, "pettingzoo|alone and in a batch"),
        (EmptyMask, "a mask allows nothing"),
        (GoesOnAfterTheEnd, "a game that is over"),
        (ForgetfulSnapshot, "snapshots"),
    ],
)
def test_the_check_finds_faults(game, check):
    with pytest.raises(AssertionError, match=check):
        check_game(game)
