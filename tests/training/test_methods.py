"""MAPPO, PQN, VDN and QMIX against plain references, on games with deaths, cut-offs and late rewards."""

import functools
import itertools

import numpy as np
import pytest
import torch

import gridarena
from gridarena.models.heads import Mixer, PopArt
from gridarena.models.network import Network
from gridarena.training.algorithms import Batch, Schedule
from gridarena.training.initialization import initial_weights
from tests.support import LEAGUE, assert_same, make_collector, make_task, rows_of, train

SCHEDULE = Schedule(0, lr=0, entropy=0)
SHORT = ("env.size=[6,6]", "env.max_steps=9", "opponents=self_play", "algo.precision=float32", "algo.gae_lambda=0.6")


def played(*overrides):
    """The method, its batch of a second rollout, and the collector."""
    task = make_task(*SHORT, *overrides)
    (weights,) = initial_weights(task)
    collector = make_collector(task, [weights | {"actor.weight": weights["actor.weight"] * 50}])
    for _ in range(2):
        collector.collect()
    trajectory, seats = collector.trajectory.map(torch.as_tensor), torch.ones(len(collector.teams), dtype=torch.bool)
    network = collector.networks[0].requires_grad_()
    return task.algorithm(), Batch(network, trajectory, seats, collector.teams, lambda tensor: tensor), collector


def assert_same_loss(algorithm, batch, expected):
    with torch.no_grad():
        columns = algorithm.samples(batch, SCHEDULE).columns
    ours, parameters = algorithm.loss(batch, columns, SCHEDULE)[0], list(batch.network.parameters())
    torch.testing.assert_close(ours, expected := expected(), rtol=1e-4, atol=0)
    gradients = (torch.autograd.grad(loss, parameters, materialize_grads=True) for loss in (ours, expected))
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


def plain_state(batch, turn, game, seat):
    """Of two teams of two: its own observation, its teammate's, and the others'. The dead show nothing."""
    order = [seat, seat ^ 1, *sorted({0, 1, 2, 3} - {seat, seat ^ 1}, key=lambda other: (other - seat) % 4)]
    (planes, features, _), present = batch.trajectory.observations, batch.trajectory.outputs["present"][turn, game]
    steps = batch.trajectory.steps
    assert steps.truncated[turn, game].any() or present.equal(steps.acted[turn, game]) or turn == len(planes) - 1
    parts = batch.network.state_encoder(planes[turn, game] / 255, features[turn, game])
    return torch.cat([parts[each] * present[each] for each in order])


def plain_mixer(mixer, q, state):
    """Figure 2 of the paper."""
    state = mixer.norm(state)
    first = mixer.first_weights(state).abs().view(len(q), -1)
    hidden = torch.nn.functional.elu(q @ first + mixer.first_biases(state))
    return hidden @ mixer.last_weights(state).abs() + mixer.last_bias(state)[0]


def plain_q_loss(batch, config, teams, mix):
    """Half the squared errors from Peng's Q(λ), one team and one move at a time."""
    steps, network, (planes, features, masks) = batch.trajectory.steps, batch.network, batch.trajectory.observations
    actions, seen = batch.trajectory.actions, {"a death in mid-game": False, "a cut-off": False, "an end": False}
    every_q = network.actor(network.encode(planes.flatten(0, 2), features.flatten(0, 2))).view(masks.shape)
    total = 0
    for game, team in itertools.product(range(masks.shape[1]), teams):

        def team_q(turn, pick, game=game, team=team):
            lives = steps.observed[turn, game]
            each = [pick(every_q[turn, game, seat], turn, seat) * lives[seat] for seat in team]
            return mix(torch.stack(each), turn, game, team[0])

        def best(turn, game=game):
            return team_q(
                turn, lambda q, turn, seat: q[masks[turn, game, seat]].max() if masks[turn, game, seat].any() else q[0]
            ).detach()

        @functools.cache
        def target(turn, game=game, team=team):
            if steps.truncated[turn, game, team].any():
                seen["a cut-off"] = True
                return best(turn)
            reward = steps.rewards[turn, game, team, 0].mean()
            if not (steps.acted[turn, game, team] & ~steps.terminated[turn, game, team]).any():
                seen["an end"] = True
                return reward
            seen["a death in mid-game"] |= len(team) == 1 or bool(steps.terminated[turn, game, team].any())
            later = (1 - config.gae_lambda) * best(turn + 1) + config.gae_lambda * target(turn + 1)
            return reward + config.gamma * later

        for turn in steps.acted[:, game, team].any(dim=1).nonzero()[:, 0].tolist():
            taken = team_q(turn, lambda q, turn, seat, game=game: q[actions[turn, game, seat]])
            total = total + (taken - target(turn)).square() / 2
    assert all(seen.values()), seen
    return total


@pytest.mark.parametrize("name", ["pqn", "vdn", "qmix"])
def test_a_q_loss_and_its_gradient_are_the_papers(name):
    algorithm, batch, collector = played(f"algo={name}")
    rows = rows_of(collector)
    assert rows["mask"][np.arange(len(rows["mask"])), rows["actions"]].all()
    assert not rows["mask"].all()

    def mix(q, *place):
        return plain_mixer(batch.network.mixer, q, plain_state(batch, *place)) if name == "qmix" else q.sum()

    teams = [[0], [1], [2], [3]] if name == "pqn" else [[0, 1], [2, 3]]
    assert_same_loss(algorithm, batch, lambda: plain_q_loss(batch, algorithm.config, teams, mix))


@pytest.mark.parametrize(
    ("teams", "progress", "weight"), [([0, 0], 0, 0.2), ([0, 0], 1, 1), ([0, 0, 1, 1], 0, 1), ([0], 0, 1)]
)
def test_only_partners_are_lenient_and_only_at_first(teams, progress, weight):
    algorithm, batch, _ = played("algo=vdn")
    batch.teams, schedule = teams, SCHEDULE._replace(progress=progress)
    hoped, feared = (algorithm.regression(batch, torch.tensor([q]), torch.zeros(1), schedule)[0] for q in (2.0, -2.0))
    assert (hoped, feared) == pytest.approx((2 * weight, 2))


def test_with_normalised_returns_it_draws_among_actions_that_are_about_as_good():
    def chances(*overrides):
        distribution = Network(make_task("algo=pqn", *overrides).description.network).distribution
        distribution.epsilon.zero_()
        return distribution.chances(distribution(torch.tensor([[0.001], [0], [9]]), torch.tensor([[1, 1, 0]])))

    assert chances("algo.normalise_returns=true")[0].tolist() == pytest.approx([0.5, 0.5, 0], abs=0.01)
    assert chances()[0].tolist() == [1, 0, 0]


def test_mappos_critic_learns_normalised_values_of_the_state():
    ppo, batch, collector = played("algo.critic=central", "algo.value_coeff=1000")
    rows, network = rows_of(collector), batch.network
    embeddings = network.encode(torch.tensor(rows["planes"]), torch.tensor(rows["features"])).detach()
    states = torch.stack(
        [plain_state(batch, *place) for place in zip(rows["turns"], rows["games"], rows["seats"], strict=True)]
    )
    values, targets = network.critic(torch.cat([embeddings, states], dim=1)).detach(), torch.tensor(rows["targets"])
    torch.testing.assert_close(values, torch.tensor(rows["values"]))
    with torch.no_grad():
        columns = ppo.samples(batch, SCHEDULE).columns
    expected = ((values - targets) / targets.std(correction=0)).square().sum()
    torch.testing.assert_close(ppo.loss(batch, columns, SCHEDULE)[1]["value_loss"], expected, rtol=1e-3, atol=0)


def test_a_central_critic_sees_the_others_in_a_free_for_all_and_an_envs_own_state():
    for game, part in (
        (("env=ffa_snake",), "present"),
        (("env=custom", "env._target_=mpe2.simple_spread_v4.parallel_env", "algo.games=2"), "state"),
    ):
        task = make_task(*game, "algo.critic=central", "algo.rollout=2", "algo.normalise_observations=false")
        (collector := make_collector(task)).collect()
        trajectory, rows = collector.trajectory.map(torch.as_tensor), torch.arange(1)
        batch = Batch(collector.networks[0], trajectory, None, collector.teams, None)
        if part == "state":
            assert_same(trajectory.outputs[part][-1, 1, 0].numpy(), collector.simulator._copies[1].env.state())
        before = batch.values(rows, batch.forward(rows))
        trajectory.outputs[part][0, 0, -1] = 0
        assert batch.values(rows, batch.forward(rows)) != before


def test_popart_follows_its_targets_and_changes_no_value():
    layer, inputs = PopArt(4, 1), torch.randn(9, 4)
    before = layer(inputs)
    for _ in range(3):
        layer.follow(torch.tensor([50.0]), torch.tensor([400.0]))
    torch.testing.assert_close(layer(inputs), before, atol=1e-4, rtol=0)
    assert [layer.mean.item(), layer.deviation.item()] == pytest.approx([50, 20], rel=1e-4)


def test_the_mixer_never_falls_as_a_members_value_rises():
    values = torch.randn(500, 3, requires_grad=True)
    Mixer(8, 3)(values, torch.randn(500, 8)).sum().backward()
    assert values.grad.min() > 0


@pytest.mark.parametrize(("name", "best"), [("vdn", 7), ("qmix", 8)])
def test_on_the_two_step_game_only_qmix_finds_the_best_return(tmp_path, name, best):
    """With the paper's ε of 1 and one-step targets."""
    game = ("env=custom", "env._target_=tests.toys.TwoStep", "algo.gamma=0.99", "algo.gae_lambda=0", "algo.lr=0.002")
    steps = "algo.epochs=4", "algo.minibatch=64", "stop.steps=25000"
    run = train(tmp_path, f"algo={name}", *game, "algo.epsilon.final=1", "algo.lenience=0", *steps)
    env, policy, total = run.policy.make_env(), run.policy, 0
    observations, infos = env.reset()
    while env.agents:
        observations, rewards, *_, infos = env.step(policy.act(observations, infos))
        total += rewards["agent_0"]
    assert total == best


@pytest.mark.parametrize(
    "method",
    [
        ("algo=pqn", "env=mini_pacman", "safety=shield", "safety.bound=0"),
        ("algo=qmix", "model=gru", *LEAGUE, "opponents.freeze_every_steps=1000", "algo.team_credit=1"),
        ("algo.critic=central", "curriculum=[{until_steps:1000,env:{teams_count:3}}]"),
        ("algo._target_=examples.actor_critic.A2C", "algo.options.limit=3", "model=gru", "env=ffa_snake"),
    ],
    ids=lambda method: method[0],
)
def test_a_method_trains_with_failure_replay_and_resumes_exactly(tmp_path, method):
    same = (*method, "replay.fraction=0.25", "algo.anneal_steps=5000")
    whole, _, parts = (
        train(tmp_path / name, *same, f"stop.steps={steps}")
        for name, steps in (("whole", 5000), ("parts", 2500), ("parts", 5000))
    )
    assert_same(whole.policy.weights, parts.policy.weights)
    assert np.abs(whole.policy.weights[0]["actor.bias"]).max() > 0
    assert whole.metrics[-1].get("train/epsilon", 0.02) == pytest.approx(0.02)
    assert whole.metrics[-1].get("safety/collisions", 0) == 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo=vdn env=ffa_snake", "VDN does not go with ffa_snake: no team has two members"),
        ("algo=qmix env=solo_snake", "QMIX does not go with solo_snake"),
        ("algo=pqn algo.critic=central", "PQN does not go with algo.critic=central"),
        ("algo=pqn env=mini_pacman safety=lagrangian", "PQN does not go with safety=lagrangian"),
        ("algo=pqn env=custom env.id=Pendulum-v1", "it needs Discrete actions"),
        ("algo.epsilon={final:0.1,share:0.5}", "PPO does not go with algo.epsilon"),
        ("algo._target_=os.system", "should be a gridarena.training.algorithms.Algorithm"),
        ("algo.options.limit=1", "cannot be made from"),
        ("model._gru_=-1", "model._gru_: got -1"),
        ("model=gru replay.fraction=0.5 replay.files=[a.json]", "they hold no memory"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(overrides, message):
    with pytest.raises(gridarena.InputError, match=message):
        initial_weights(make_task(*overrides.split()))
