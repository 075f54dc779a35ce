"""Recurrent policies. Every path is compared with one seat's steps taken in turn."""

import json

import numpy as np
import onnxruntime
import pytest
import torch

import gridarena
from gridarena.models.actor import NetworkActor
from gridarena.models.export import to_onnx
from gridarena.models.policy import Policy
from gridarena.models.rl_module import MaskedModule
from gridarena.training.algorithms import Batch
from gridarena.training.collect.league import League
from gridarena.training.initialization import initial_weights
from tests.support import TINY, make_collector, make_task, rows_of

GRU = ("model=gru", "model._gru_=8", "algo.precision=float32")
IN_TURNS = ("env=custom", "env._target_=pettingzoo.classic.tictactoe_v3.env")


def uneven(task):
    return [each | {"actor.weight": each["actor.weight"] * 300} for each in initial_weights(task)]


def in_turn(network, seen, memory=None):
    """The probabilities along one episode's observations, by torch's own GRU."""
    planes, features, mask = map(torch.as_tensor, seen)
    embeddings = network.encode(planes, features)
    logits = network.actor(torch.cat([embeddings, network.gru(embeddings, memory)[0]], dim=1))
    return logits.masked_fill(~mask, -torch.inf).softmax(dim=1)


def episodes(rollouts):
    """Each seat's moves, episode by episode, as numbers of a rollout and rows."""
    open_ones, ended = {}, []
    for number, trajectory in enumerate(rollouts):
        steps, last = trajectory.steps, len(trajectory.actions) - 1
        for turn, game, seat in np.ndindex(steps.acted.shape):
            if steps.acted[turn, game, seat]:
                open_ones.setdefault((game, seat), []).append((number, turn, game, seat))
            is_cut = steps.truncated[turn, game, seat] and turn < last
            if (steps.terminated[turn, game, seat] or is_cut) and (game, seat) in open_ones:
                ended.append(open_ones.pop((game, seat)))
    return ended


@pytest.mark.parametrize("game", [("env=ffa_snake", "env.preset=small"), IN_TURNS], ids=["late rewards", "in turns"])
def test_the_collector_and_the_learner_remember_as_one_who_plays_through(game):
    task = make_task(*game, *GRU, "opponents=self_play", "algo.games=4", "algo.rollout=5")
    collector, rollouts = make_collector(task, uneven(task)), []
    (network,) = collector.networks
    for _ in range(12):
        collector.collect()
        rollouts.append(trajectory := collector.trajectory.map(torch.tensor))
        batch = Batch(network, trajectory, torch.tensor(True), collector.teams, None)
        chances = batch.forward(rows := batch.rows()).parameters.exp()
        torch.testing.assert_close(chances, batch.at(trajectory.outputs["probabilities"], rows), atol=1e-5, rtol=0)
    whole = episodes(rollouts)
    assert sum(moves[0][0] != moves[-1][0] for moves in whole) > 3
    for moves in whole:
        seen = [torch.stack([rollouts[n].observations[part][*place] for n, *place in moves]) for part in range(3)]
        recorded = torch.stack([rollouts[n].outputs["probabilities"][*place] for n, *place in moves])
        torch.testing.assert_close(recorded, in_turn(network, seen), atol=1e-5, rtol=0)


def test_gradients_flow_back_through_time():
    task = make_task(*GRU, "env=mini_pacman", "algo.games=1", "algo.rollout=3")
    (collector := make_collector(task, uneven(task))).collect()
    network, trajectory = collector.networks[0].requires_grad_(), collector.trajectory.map(torch.as_tensor)
    assert trajectory.steps.acted[:3].all()
    ours = Batch(network, trajectory, None, [0], None).forward(torch.arange(3)).parameters.exp()
    theirs = in_turn(network, [part[:3, 0, 0] for part in trajectory.observations])
    weights = [*network.encoder.parameters(), *network.gru.parameters()]
    gradients = (torch.autograd.grad(each[-1].square().sum(), weights) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_a_retry_begins_with_the_memory_of_playing_through():
    """The pool's snapshots are compared with their games, played again from their seeds."""
    task = make_task(*GRU, "opponents=self_play", "replay.fraction=0.5", "env.size=[6,6]", "algo.rollout=64")
    (collector := make_collector(task, uneven(task))).collect()
    pool = collector.failure_replay.pool
    saved = {name: rows[: len(pool)] for name, rows in pool.snapshots.read().items()}
    simulator, games = task.simulator(task.source, len(pool)), np.arange(len(pool))
    actor, compared = NetworkActor(simulator, simulator.observer(), collector.networks, task.source.teams), 0
    simulator.reset(games, saved["seeds"])
    for turn in range(saved["turns"].max() + 1):
        here = saved["turns"] == turn
        np.testing.assert_allclose(saved["gru.0"][here], actor.memory[here], atol=1e-5)
        compared += np.abs(actor.memory[here]).sum() > 0
        actor.act(simulator.acting, moves := simulator.blank_moves())
        simulator.step(moves)
    assert compared > 3

    collector.collect()
    rows, known = rows_of(collector), {row.tobytes() for row in pool.snapshots.arrays["gru.0"].reshape(-1, 8)}
    assert sum(row.tobytes() in known and row.any() for row in rows["memory"][rows["games"] < 8]) > 8


def test_a_frozen_opponent_remembers_even_as_it_blunders():
    task = make_task(*GRU, "opponents.self_play=0", "opponents.blunders=1", "algo.rollout=2")
    collector, league = make_collector(task), League(task.config.opponents)
    league.recruit(lambda: initial_weights(task), 0)
    collector.collect(league.opponents())
    theirs = collector.simulator.acting & ~collector.seating.learning & (collector.simulator.turns > 0)[:, None]
    assert theirs.any()
    assert collector._actor.memory[theirs].any(axis=1).all()


@pytest.mark.parametrize("method", ["ppo", "pqn"])
def test_a_policy_its_module_and_its_onnx_file_remember(method):
    task = make_task(*GRU, f"algo={method}", "model=[cnn,gru]", "model.channels=2", "env=solo_snake")
    policy = Policy(
        task.description,
        [each | {"distribution.epsilon": np.float32([0.1])} if method == "pqn" else each for each in uneven(task)],
    )
    env, session = policy.make_env(), onnxruntime.InferenceSession(to_onnx(policy))
    for _ in range(2):
        (observations, infos), memory, seen, expected = env.reset(seed=0), np.zeros((1, 8), np.float32), [], []
        policy.reset()
        for _ in range(5):
            ((agent, chances),) = policy.probabilities(observations, infos).items()
            planes, features, mask = observations[agent], infos[agent]["features"], infos[agent]["action_mask"] > 0
            given = {"planes": planes[None], "features": features[None], "mask": mask[None], "memory": memory}
            (theirs,), memory = session.run(None, given)
            np.testing.assert_allclose(theirs, chances, atol=1e-5)
            seen, expected = [*seen, (planes, features, mask)], [*expected, chances]
            observations, *_, infos = env.step({agent: int(chances.argmax())})
    seen = [torch.tensor(np.array(part)) for part in zip(*seen, strict=True)]
    if method == "ppo":
        np.testing.assert_allclose(in_turn(policy.networks[0], seen), expected, atol=1e-5)
    module = MaskedModule.of(task.description.network, policy.weights[0])
    batch = {"obs": {key: part[None] for key, part in zip(("planes", "features", "action_mask"), seen, strict=True)}}
    out = module.forward_inference(batch | {"state_in": {"memory": torch.zeros(1, 8)}})
    np.testing.assert_allclose(out["action_dist_inputs"][0].softmax(dim=1), expected, atol=1e-5)
    np.testing.assert_allclose(out["state_out"]["memory"], memory, atol=1e-5)


def test_only_memory_learns_to_repeat_the_card_before(tmp_path):
    def final_return(model):
        env = "env=custom", "env._target_=popgym.envs.repeat_previous.RepeatPreviousEasy", "env.k=2"
        settings = (*env, f"model={model}", "stop.steps=30000", "algo.lr=0.01", "algo.gamma=0.5", "algo.epochs=3")
        run = gridarena.train(*TINY, *settings, "evaluation.games=20", f"run_dir={tmp_path / model}")
        return json.loads((run.path / "evaluation.json").read_text())["players"][0]["return_mean"]

    assert final_return("gru") > 0.9
    assert final_return("mlp") < -0.35
