"""PPO's loss and the update against plain references, and several Learners against one."""

import concurrent.futures
import copy
import functools

import numpy as np
import pytest
import torch
from torch.distributions import Categorical

from gridarena.cluster.group import PeerLostError
from gridarena.tally import Tally
from gridarena.training.algorithms import Batch, Schedule
from gridarena.training.distributed import shared_memory
from gridarena.training.distributed.all_reduce import ProcessGroup
from gridarena.training.distributed.learner import Learner
from gridarena.training.distributed.sampling import share_out
from gridarena.training.hooks import Hooks
from gridarena.training.initialization import initial_weights
from tests.support import assert_same, make_task, rows_of

SCHEDULE = Schedule(iteration=0, lr=0.01, entropy=0.05, multiplier=0.7)
GAMES = {
    "late rewards": ("env=ffa_snake", "env.preset=small"),
    "a critic of teammates": ("algo.critic=teammates", "opponents=self_play"),
    "costs": ("env=mini_pacman", "safety=lagrangian"),
}
ONE_STEP_AN_EPOCH = 10**6


def learner_with_games(task, index=0):
    learner = Learner(task.config, Hooks(), task.players)
    learner.load_learnt(initial_weights(task), None)
    learner.start_games(0, index, 0, {})
    for _ in range(2):
        learner.collector.collect()
    return learner


def plain_loss(network, rows, algo):
    """The paper's, as a mean over the rows. One that holds no move has only the critic's term."""
    rows = {name: torch.tensor(column) for name, column in rows.items()}
    embeddings = network.encode(rows["planes"], rows["features"])
    policy = Categorical(logits=network.actor(embeddings).masked_fill(~rows["mask"], -torch.inf))
    moves, advantages = rows["acted"], rows["advantages"][:, 0]
    if network.blueprint.cost_critic:
        advantages = advantages - SCHEDULE.multiplier * rows["advantages"][:, 1]
    advantages = (advantages - advantages[moves].mean()) / advantages[moves].std(correction=0)
    ratio = policy.log_prob(rows["actions"]).exp() / rows["probabilities"][range(len(moves)), rows["actions"]]
    clipped = torch.where(advantages > 0, ratio.clamp(max=1 + algo.clip), ratio.clamp(min=1 - algo.clip))
    errors = (network.values(embeddings, rows.get("teammates")) - rows["targets"]).square().sum(dim=1)
    gains = torch.where(moves, clipped * advantages + SCHEDULE.entropy * policy.entropy(), 0)
    return (algo.value_coeff * errors - gains).mean(), (clipped != ratio).float().mean()


def learnt_rows(learner):
    steps = learner.collector.trajectory.steps
    return rows_of(learner.collector, steps.observed & ~steps.truncated)


@pytest.mark.parametrize("game", GAMES)
def test_the_loss_and_its_gradient_are_the_papers(game):
    learner = learner_with_games(make_task(*GAMES[game], "algo.precision=float32"))
    network, ppo, rows = learner.networks[0], learner.algorithm, learnt_rows(learner)
    with torch.no_grad():  # far enough from the policy that played for the clip to matter
        network.actor.weight += torch.randn(network.actor.weight.shape, generator=torch.Generator().manual_seed(0))
    trajectory = learner.collector.trajectory.map(torch.as_tensor)
    batch = Batch(network, trajectory, torch.tensor(True), learner.collector.teams, lambda tensor: tensor)
    ours = ppo.loss(batch, ppo.samples(batch, SCHEDULE).columns, SCHEDULE)[0] / len(rows["acted"])
    theirs, clipped = plain_loss(network, rows, ppo.config)
    assert 0.05 < clipped < 0.95
    assert rows["acted"].all() == (game != "late rewards")
    assert rows["mask"].all() == (game == "costs")
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(loss, list(network.parameters())) for loss in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_an_update_is_torchs_adam_on_the_clipped_gradient():
    task = make_task(*GAMES["late rewards"], "algo.precision=float32", "algo.epochs=3", "algo.grad_clip=0.1")
    learner, tally = learner_with_games(task), Tally()
    network, rows = copy.deepcopy(learner.networks[0]), learnt_rows(learner)
    adam, norms = torch.optim.Adam(network.parameters(), SCHEDULE.lr, eps=1e-5), []
    for _ in range(3):
        adam.zero_grad()
        plain_loss(network, rows, task.config.algo)[0].backward()
        norms.append(torch.nn.utils.clip_grad_norm_(network.parameters(), 0.1))
        adam.step()
    learner.learn(learner.collector.trajectory, task.source.teams, ONE_STEP_AN_EPOCH, SCHEDULE, tally)
    assert min(norms) > 0.1
    assert tally.means()["train/grad_norm"] == pytest.approx(np.mean(norms), rel=1e-3)
    torch.testing.assert_close(learner.networks[0].state_dict(), network.state_dict(), atol=1e-4, rtol=0)


def together(calls):
    with concurrent.futures.ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def joined(nodes):
    """Real groups, each for a thread of its own. Those with one letter are on one node."""
    groups = [ProcessGroup(node, "127.0.0.1", torch.device("cpu"), patience_seconds=60) for node in nodes]
    addresses = [group.listen() for group in groups]
    together([functools.partial(group.join, rank, addresses) for rank, group in enumerate(groups)])
    return groups


@pytest.mark.parametrize(
    ("nodes", "method"),
    [
        ("aa", "algo=ppo"),
        ("abc", "algo.critic=central"),
        ("abaab", "algo=ppo"),
        ("aa", "algo=qmix"),
        ("ab", "model=gru"),
    ],
)
def test_several_learners_make_the_update_of_one_with_all_their_games(monkeypatch, nodes, method):
    monkeypatch.setattr(shared_memory, "SLOT_BYTES", 2**14)  # so that the gradient goes in pieces
    task = make_task(method, "algo.precision=float32", "algo.epochs=2", "algo.policies=per_team", "opponents=self_play")
    one, *learners = (learner_with_games(task, index) for index in range(len(nodes) + 1))
    first, *others = trajectories = [learner.collector.trajectory for learner in learners]
    others[-1].steps.observed[:, :, :2] = False  # this one has nothing for the first network
    assert len({trajectory.steps.acted.sum() for trajectory in trajectories}) > 1
    for learner, group in zip(learners, joined(nodes), strict=True):
        learner.peers = group

    def learn(learner, trajectory):
        learner.learn(trajectory, task.source.teams, ONE_STEP_AN_EPOCH, SCHEDULE, tally := Tally())
        return tally

    tallies = together([functools.partial(learn, *each) for each in zip(learners, trajectories, strict=True)])
    expected = learn(one, first.map(lambda *arrays: np.concatenate(arrays, axis=1), others)).means()
    torch.testing.assert_close(learners[0].weights(), one.weights(), atol=1e-4, rtol=0)
    assert np.abs(one.weights()[0]["actor.bias"]).max() > 0.005
    for learner in learners:
        assert_same((learner.weights(), learner.moments()), (learners[0].weights(), learners[0].moments()))
    for name, value in Tally.merge(tallies).means().items():
        assert name.startswith("speed/") or value == pytest.approx(expected[name], abs=1e-4)


@pytest.mark.parametrize("nodes", ["aaa", "abc", "aabb"])
def test_when_one_leaves_none_of_the_others_waits(nodes):
    *others, last = joined(nodes)

    def gives_up(group):
        with pytest.raises(PeerLostError, match=r"(?i)gone|closed|reset|broken"):
            group.all_reduce(torch.ones(9))

    together([last.leave, *(functools.partial(gives_up, group) for group in others)])


@pytest.mark.parametrize(("runners", "learners"), [(1, 1), (4, 2), (2, 3), (5, 3), (1, 6)])
def test_each_game_of_the_runners_goes_to_one_learner(runners, learners):
    games = np.arange(runners * 4).reshape(runners, 4)
    shares = [np.concatenate([each[part] for each, part in own]) for own in share_out(games, 4, learners)]
    assert np.concatenate(shares).tolist() == games.ravel().tolist()
    assert np.ptp([len(share) for share in shares]) <= 1
