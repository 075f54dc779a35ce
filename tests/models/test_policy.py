import json

import numpy as np
import pytest

import gridarena
from gridarena import InputError
from gridarena.envs.registry import make_source
from gridarena.evaluation.players.player import Trained
from gridarena.models.actor import NetworkActor
from tests.support import moves_of, untrained_policy


@pytest.mark.parametrize("overrides", [["frame_stack=3"], ["algo.policies=per_team", "env.view=colors"]])
def test_a_policy_plays_a_pettingzoo_env_as_it_plays_a_batch(tmp_path, overrides):
    policy = gridarena.load_policy(untrained_policy(tmp_path, *overrides, "evaluation.sample=false"))
    env, game = gridarena.parallel_env(**policy.env), make_source(policy.env)
    simulator = game.simulator(1)
    actor = Trained("policy", policy).join(game, simulator)
    for seed in range(3):
        observations, infos = env.reset(seed=seed)
        simulator.reset(np.array([0]), np.array([seed]))
        policy.reset()
        while env.agents:
            actions = policy.act(observations, infos)
            assert all(infos[agent]["action_mask"][action] for agent, action in actions.items())
            observations, *_, infos = env.step(actions)
            simulator.step(moves_of(actor, simulator.acting))
            assert env.position() == game.position(simulator.state, 0)


def edit(folder, **changes):
    path = folder / "policy.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "policy.json").unlink(), "holds no policy"),
        (lambda folder: (folder / "policy.json").write_text("{"), "cannot be opened"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"junk"), "cannot be opened"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "cannot be opened"),
        (lambda folder: edit(folder, format=99), "format 99"),
        (lambda folder: edit(folder, networks=2), "cannot be opened"),
    ],
)
def test_a_damaged_policy_is_refused_by_name(tmp_path, damage, message):
    untrained_policy(tmp_path)
    damage(tmp_path)
    with pytest.raises(InputError, match=message) as error:
        gridarena.load_policy(tmp_path)
    assert str(tmp_path) in str(error.value)


def test_the_wrong_view_is_named(tmp_path):
    policy = gridarena.load_policy(untrained_policy(tmp_path))
    with pytest.raises(InputError, match="egocentric"):
        policy.act(*gridarena.parallel_env("battlesnake").reset())


def test_a_policy_blunders_as_often_as_it_is_told_to():
    policy, games = gridarena.load_policy("champion:ffa_snake_territory"), np.arange(4000)
    game = make_source(policy.env)
    simulator = game.simulator(len(games))
    playing = simulator, simulator.observer(), policy.networks, game.teams
    steady, shaky = (NetworkActor(*playing, sample=False, blunders=share) for share in (0, 0.6))
    simulator.reset(games, games)
    moves, options = moves_of(shaky, simulator.acting)[:, 0], simulator.allowed[:, 0].sum(axis=1)
    assert simulator.allowed[games, 0, moves].all()
    assert (moves != moves_of(steady, simulator.acting)[:, 0]).mean() == pytest.approx(
        0.6 * (1 - 1 / options).mean(), abs=0.03
    )
