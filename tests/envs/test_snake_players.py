import numpy as np
import pytest

from gridarena.envs.registry import make_game
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.statistics.figures import summarize
from gridarena.evaluation.tournament.matches import play, schedule
from tests.support import draw, moves_of

UP, DOWN, LEFT, RIGHT, NONE = range(5)


def choices(player, picture, **fields):
    """The moves that seat 0 makes, over many seeds."""
    size, position = draw(picture, **fields)
    options = {"size": size, "teams_count": len(position["snakes"]), "team_snakes_count": 1}
    simulator, games = make_game("battlesnake", options).simulator(64), np.arange(64)
    simulator.reset(games, games, {"position": position})
    return set(moves_of(ScriptedActor(simulator, player), simulator.acting)[:, 0].tolist())


def test_random_takes_every_allowed_move_and_no_other():
    assert choices("random", "> 0 .\n. . .\n. . .") == {DOWN, LEFT, RIGHT, NONE}


def test_greedy_takes_the_shortest_way_and_not_the_straightest():
    board = """
        . . . . * . .
        > > > > > > v
        . . . . 0 . v
        . . . . ^ . 1"""
    assert choices("greedy", board) == {LEFT}


def test_flood_fill_passes_up_food_in_a_dead_end():
    board = """
        . . . . 0 * v <
        . . . . ^ v < ^
        . . . . ^ v . ^
        . . . . . 1 . ^
        . . . . . . > ^"""
    assert choices("greedy", board) == {RIGHT}
    assert choices("flood_fill", board, health=[10, 100]) == {LEFT}


def test_flood_fill_avoids_a_cell_that_another_head_can_reach():
    board = """
        . . . . .
        > 0 * 1 <
        . . . . ."""
    assert choices("greedy", board) == {RIGHT}
    assert RIGHT not in choices("flood_fill", board, health=[10, 100])


@pytest.mark.parametrize("weaker", ["greedy", "random"])
def test_flood_fill_is_the_strongest(weaker):
    game = make_game("battlesnake", {"size": (9, 9)})
    records = play(game, [Scripted("flood_fill"), Scripted(weaker)], schedule(game, 2, 200, seed=0))
    assert summarize(game, records, 0)["win_rate"] > 0.9
