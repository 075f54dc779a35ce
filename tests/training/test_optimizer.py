"""Muon against torch's own, and networks that treat left and right alike."""

import copy

import numpy as np
import pytest
import torch

import gridarena
from gridarena.models.network import Network, frozen
from gridarena.training.algorithms import Schedule
from gridarena.training.algorithms.optimizer import Optimizer
from gridarena.training.distributed.learner import Learner
from gridarena.training.hooks import Hooks
from gridarena.training.initialization import initial_weights
from tests.support import allowed_actions, make_task

LEFT, RIGHT = 2, 3


@pytest.mark.parametrize("hidden", ["[16,48]", "[48,16]"])
def test_muon_moves_the_encoders_matrices_as_torchs_does_and_adam_the_rest(hidden):
    torch.manual_seed(0)
    start = Network(make_task(f"model.hidden={hidden}").description.network)
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    matrices = [each for each in theirs.encoder.parameters() if each.ndim == 2]
    optimizer = Optimizer(ours, muon=True)
    references = [
        torch.optim.Muon(matrices, 0.01, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(set(theirs.parameters()) - set(matrices), 0.01, eps=1e-5),
    ]
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = mine.grad.copy_(torch.randn(mine.shape)).clone()
        optimizer.step(1, lr=0.01, most_norm=1e9, all_reduce=lambda tensor: tensor)
        for reference in references:
            reference.step()
    for first, mine, other in zip(start.parameters(), ours.parameters(), theirs.parameters(), strict=True):
        assert (mine - other).norm() < 0.03 * (other - first).norm()  # torch's rounds to bfloat16


def test_adam_takes_over_from_muon_with_steps_of_the_usual_size():
    torch.manual_seed(0)
    network, moments = Network(make_task().description.network), {}
    for muon, size in ((True, 1.0), (False, 1e-3)):
        optimizer, before = Optimizer(network, muon), copy.deepcopy(network)
        optimizer.load_moments(moments)
        for parameter in network.parameters():
            parameter.grad.normal_(std=size)
        optimizer.step(1, lr=0.01, most_norm=1e9, all_reduce=lambda tensor: tensor)
        moments = optimizer.moments()
    assert (
        max((new - old).abs().max() for new, old in zip(network.parameters(), before.parameters(), strict=True))
        < 0.0101
    )


def mirrored(position, width):
    def flipped(cells):
        return [[width - 1 - x, y] for x, y in cells]

    headings = {"left": "right", "right": "left"}
    snakes = [
        snake | {"body": flipped(snake["body"]), "heading": headings.get(snake.get("heading"), snake.get("heading"))}
        for snake in position["snakes"]
    ]
    return {"snakes": snakes, "food": flipped(position["food"])}


def asymmetry(task, weights):
    """The largest difference between the outputs for a position and for its mirror image, over some random games."""
    network, generator, gaps = frozen(task.description.network, weights), np.random.default_rng(0), []
    env, probe = (gridarena.parallel_env(**task.source.config()) for _ in range(2))
    order = [0, 2, 1] if task.source.inputs.actions == 3 else [0, 1, RIGHT, LEFT, 4][: task.source.inputs.actions]

    def outputs(position):
        planes, infos = probe.reset(options={"position": position})
        living = [agent for agent in probe.agents if infos[agent]["alive"]]
        rows = [(planes[agent], infos[agent]["features"], infos[agent]["action_mask"] > 0) for agent in living]
        parameters, embeddings = network(*(torch.tensor(np.array(column)) for column in zip(*rows, strict=True)))
        return network.distribution.chances(parameters), parameters.amax(dim=1), embeddings

    for seed in range(3):
        _, infos = env.reset(seed=seed)
        while env.agents and len(gaps) < 30 * (seed + 1):
            *_, infos = env.step(allowed_actions(infos, env.agents, generator))
            if env.agents:
                here, there = map(outputs, (env.position(), mirrored(env.position(), task.source.grid.width)))
                gaps.append(max((here[0] - there[0][:, order]).abs().max(), (here[1] - there[1]).abs().max()))
                if not task.description.network.q_values:
                    gaps.append((network.values(here[2]) - network.values(there[2])).abs().max())
    return max(gaps)


def trained(task, weights):
    learner = Learner(task.config, Hooks(), task.players)
    learner.load_learnt(weights, None)
    learner.start_games(0, 0, 0, {})
    for iteration in range(3):
        learner.iterate([], Schedule(iteration, lr=0.01, entropy=0.01))
    assert np.abs(learner.weights()[0]["actor.weight"] - weights[0]["actor.weight"]).max() > 0.01
    return learner.weights()[0]


@pytest.mark.parametrize(
    "options",
    [
        ("algo.optimizer=muon", "model.hidden=[33,16]"),
        ("algo.optimizer=adam", "env.hints=false", "env.territory=true", "env.three_actions=true"),
        ("env.view=planes", "env.size=[6,7]", "algo=pqn"),
        ("env=ffa_snake", "env.territory=true"),
    ],
    ids=" ".join,
)
def test_a_symmetric_network_mirrors_its_answers_after_training(options):
    task = make_task("algo.symmetric=true", "algo.precision=float32", *options)
    assert asymmetry(task, trained(task, initial_weights(task))) < 1e-4


@pytest.mark.parametrize(("begun", "trained_on"), [("false", "true"), ("true", "false")])
def test_weights_are_tied_only_if_they_were_from_the_start_and_still_are_to_be(begun, trained_on):
    first, then = (make_task(f"algo.symmetric={each}") for each in (begun, trained_on))
    assert asymmetry(then, trained(then, initial_weights(first))) > 0.01
