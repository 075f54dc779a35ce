"""The limit: PPO on our simulator in one loop, with no Ray, metrics, league, replay or checkpoints.

Where the config has frozen opponents, it plays that share of its games against one frozen copy that blunders.
"""

import copy
import sys

import numpy as np
import torch

from benchmarks.common import task_for
from benchmarks.peers import report_speed
from gridarena.envs.sim import rng
from gridarena.envs.sim.kernels import on_cpu
from gridarena.models.network import Network

task, generator = task_for(*sys.argv[2:]), np.random.default_rng(0)
algo, opponents = task.config.algo, task.config.opponents
torch.set_num_threads(task.config.cluster.cpus or 1)
network = Network(task.description.network).compute_in(algo.precision)
frozen, optimizer = copy.deepcopy(network), torch.optim.Adam(network.parameters(), algo.lr, eps=1e-5, fused=True)
simulator = task.source.simulator(algo.games)
observer, shape = simulator.observer(), simulator.acting.shape
learning = (np.arange(algo.games)[:, None] < opponents.self_play * algo.games) | (np.array(task.source.teams) == 0)


@on_cpu
def choose(chances, draws):
    return np.array([rng.choose(chances[row], draws[row]) for row in range(len(draws))])


@torch.inference_mode()
def judge(network, seats):
    rows = seats[0] * shape[1] + seats[1]
    seen = [part.reshape(shape[0] * shape[1], *part.shape[2:]).take(rows, axis=0) for part in observer.observation]
    log_probabilities, embeddings = network(*map(torch.from_numpy, seen))
    return seen, log_probabilities.numpy(), network.values(embeddings)[:, 0].numpy()


def restart():
    simulator.begin(simulator.over.copy(), generator.integers(2**64, size=algo.games, dtype=np.uint64))
    simulator.observe()


def turn():
    moves = np.zeros(shape, np.int64)
    ours, theirs = np.nonzero(simulator.acting & learning), np.nonzero(simulator.acting & ~learning)
    if len(theirs[0]):
        chances = observer.observation.mask[theirs].astype(np.float32)
        thinks = generator.random(len(chances)) >= opponents.blunders
        chances[thinks] = np.exp(judge(frozen, [part[thinks] for part in theirs])[1])
        moves[theirs] = observer.moves[*theirs, choose(chances, generator.random(len(chances)))]
    seen, log_probabilities, values = judge(network, ours)
    actions = choose(np.exp(log_probabilities), generator.random(len(values)))
    moves[ours] = observer.moves[*ours, actions]
    rewards, goes_on = simulator.advance(moves).rewards[ours], simulator.acting[ours]
    restart()
    return ours, values, rewards, goes_on, (*seen, actions, log_probabilities[range(len(actions)), actions])


def iterate():
    turns, following, ahead, rows = [turn() for _ in range(algo.rollout)], np.zeros(shape), np.zeros(shape), []
    last = np.nonzero(simulator.acting & learning)
    following[last] = judge(network, last)[2]
    for seats, values, rewards, goes_on, columns in reversed(turns):
        future = goes_on * algo.gamma * (following[seats] + algo.gae_lambda * ahead[seats])
        following[seats], ahead[seats] = values, (advantages := np.float32(rewards + future - values))
        rows.append((*columns, advantages, advantages + values))
    *columns, advantages, targets = (torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True))
    columns += [(advantages - advantages.mean()) / (advantages.std() + 1e-8), targets]
    for _ in range(algo.epochs):
        for chosen in torch.randperm(len(targets)).tensor_split(round(len(targets) / algo.minibatch)):
            learn(*(column.index_select(0, chosen) for column in columns))
    return len(targets)


def learn(planes, features, mask, actions, before, advantages, targets):
    log_probabilities, embeddings = network(planes, features, mask)
    ratio = (log_probabilities.gather(1, actions[:, None])[:, 0] - before).exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - algo.clip, 1 + algo.clip) * advantages).mean()
    error = (network.values(embeddings)[:, 0] - targets).square().mean()
    entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=1).mean()
    optimizer.zero_grad()
    (algo.value_coeff * error - gain - algo.entropy * entropy).backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), algo.grad_clip, foreach=True)
    optimizer.step()


restart()
report_speed(iterate, float(sys.argv[1]))
