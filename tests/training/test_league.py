import numpy as np
import pytest
import torch

from gridarena.envs.sim.simulator import Observation
from gridarena.tally import Tally
from gridarena.training.collect.league import League
from gridarena.training.collect.seating import NOBODY
from gridarena.training.initialization import initial_weights
from tests.support import LEAGUE, collected, make_collector, make_task, rows_of


def scores(**by_name):
    tally = Tally()
    for name, score in by_name.items():
        tally.add_sum(name.replace("_", " "), score * 100, 100)
    return tally


def insisting_on(action, weights):
    weights = [{name: value.copy() for name, value in each.items()} for each in weights]
    weights[0]["actor.bias"][action] = 100
    return weights


def test_harder_opponents_are_met_more():
    league = League(make_task("opponents=scripted", "opponents.scripted=[random,greedy]").config.opponents)
    for _ in range(200):
        league.record(scores(random=10 / 11, greedy=0.25), in_play=())
    easy, hard = league.opponents()
    assert hard.chance > 10 * easy.chance > 0
    assert league.metrics()["league/greedy/score"] == 0.25


def test_a_full_league_retires_its_easiest_policy_once_its_games_have_ended():
    league = League(make_task(*LEAGUE, "opponents.past_policies=2", "opponents.freeze_every_steps=10").config.opponents)
    for step in (0, 5, 10):
        league.recruit(lambda: [{}], step)
    league.record(scores(step_0=0.3, step_10=0.9), in_play=())
    league.recruit(lambda: [{}], 20)
    league.record(Tally(), in_play={2})
    chances = {opponent.name: opponent.chance for opponent in league.opponents()}
    assert list(chances) == ["greedy", "step 0", "step 10", "step 20"]
    assert chances["step 10"] == 0
    league.record(Tally(), in_play={1})
    assert [opponent.name for opponent in league.opponents()] == ["greedy", "step 0", "step 20"]


@pytest.mark.parametrize("runner", ["batched", "pettingzoo"])
def test_an_opponent_keeps_its_game_and_its_weights_and_leaves_no_rows(runner):
    league_of_two = (
        *LEAGUE,
        "opponents.past_policies=2",
        "opponents.freeze_every_steps=1",
        "opponents.scripted=[]",
    )
    task = make_task(*league_of_two, f"runner={runner}", "env.view=planes", "algo.rollout=3")
    league, collector, first = League(task.config.opponents), make_collector(task), initial_weights(task)
    simulator, seating, (network,) = collector.simulator, collector.seating, collector.networks
    seated, advance, learner_moves = {}, simulator.advance, []

    def watch(moves):
        learner_moves.append((simulator.acting & seating.learning).sum())
        for game, opponent in enumerate(seating.opponent):
            now = (opponent, seating.learning[game].tolist())
            assert seated.setdefault(simulator.seeds[game], now) == now
            for seat in np.flatnonzero(simulator.acting[game] & ~seating.learning[game]):
                habit = opponent % 4  # that of the learner when it was frozen
                assert moves[game, seat] == habit or not collector.observer.observation.mask[game, seat, habit]
        return advance(moves)

    simulator.advance, rows = watch, 0
    for iteration in range(30):
        network.load_weights(insisting_on(iteration % 4, first)[0])
        league.recruit(lambda: [network.weights()], iteration)
        summary = collector.collect(league.opponents())
        league.record(summary.scores, summary.opponents_in_play)
        rows += len(rows_of(collector)["actions"])
    assert len(seating.slots) < 20  # those of the policies that have left are used again
    assert rows == sum(learner_moves)
    lineups = {tuple(learning) for _, learning in seated.values()}
    assert lineups == {(True,) * 4, (True, True, False, False), (False, False, True, True)}
    assert len({opponent for opponent, _ in seated.values()} - {NOBODY}) > 5


def test_the_learners_score_against_an_opponent_is_its_own():
    task = make_task("opponents=scripted", "opponents.scripted=[flood_fill]", "algo.rollout=400")
    summary = make_collector(task).collect(League(task.config.opponents).opponents())
    assert summary.scores.counts["flood_fill"] > 30
    assert summary.scores.means()["flood_fill"] < 0.1


def test_each_team_has_its_own_network():
    task = make_task("algo.policies=per_team", "opponents=self_play", "env.teams_count=3", "env.view=planes")
    weights = [insisting_on(team, [each])[0] for team, each in enumerate(initial_weights(task))]
    columns = collected(task, weights)
    teams = columns["seats"] // 2
    possible = columns["mask"][np.arange(len(teams)), teams]
    assert (columns["actions"] == teams)[possible].all()


@pytest.mark.parametrize("members", [1, 3])
def test_a_critic_of_teammates_sees_the_living_teammates(members):
    task = make_task(
        "algo.critic=teammates",
        "opponents=self_play",
        f"env.team_snakes_count={members}",
        "algo.rollout=1",
        "algo.precision=float32",
    )
    collector = make_collector(task)
    (network,) = collector.networks
    for _ in range(15):
        collector.collect()
        columns = rows_of(collector)
        embeddings = network(*(torch.tensor(columns[name]) for name in Observation._fields)).embeddings
        squads = columns["games"] * 2 + columns["seats"] // members
        for row, squad in enumerate(squads):
            others = embeddings[(squads == squad) & (np.arange(len(squads)) != row)]
            expected = others.mean(dim=0) if len(others) else torch.zeros(network.width)
            np.testing.assert_allclose(columns["teammates"][row], expected, atol=1e-5)
    if members > 1:
        assert not np.allclose(network.values(embeddings.clone()), columns["values"])
