"""`engine` and `minimax`: the search, its two evaluations, and who gets which."""

import itertools

import numpy as np
import pytest
import torch

import gridarena
from gridarena import InputError
from gridarena.envs.adapters.single import ONLY
from gridarena.envs.official.engine import actor as engine_actor
from gridarena.envs.official.engine import choices, evaluation, features, survey
from gridarena.envs.official.engine.network import Network
from gridarena.envs.official.positions import body_of
from gridarena.envs.registry import make_game
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.envs.sim.kernels import on_cpu
from gridarena.envs.sim.search_actor import Budget
from gridarena.evaluation.players.roster import player_in, seat_players
from gridarena.models.searching import layers_of
from tests.official.test_search import NAME, SQUEEZE, seated
from tests.support import assert_same, moves_of, results_of

GAMES = [
    {},
    {"num_snakes": 4, "ruleset": "royale", "shrink_every": 4},
    {"num_snakes": 3, "ruleset": "wrapped", "width": 9, "height": 8},
    {"num_snakes": 6, "ruleset": "wrapped", "width": 19, "height": 19},
    {"ruleset": "constrictor", "width": 32, "height": 7},
]


@on_cpu
def logit_of(state, game, seat, rules, network, desk):
    survey.note_hazards(state, game, rules, desk.survey)
    return evaluation.evaluate(state, game, seat, rules, network, desk)


@on_cpu
def replies_to(state, game, seat, rules):
    found = np.zeros(choices.MOST_CHOICES, np.int64)
    return found[: choices.list_choices(state, game, seat, True, rules, found)]


def positions(game, games=4, turns=120, every=7):
    """The simulator, with each game that is running at some turns of its play."""
    simulator = game.simulator(games)
    simulator.observer()
    simulator.reset(np.arange(games), np.arange(games))
    for turn in range(turns):
        if turn % every == 0:
            yield from ((simulator, index) for index in np.flatnonzero(~simulator.over))
        simulator.step(moves_of(ScriptedActor(simulator, "flood_fill"), simulator.acting))


def territories(game, state, index):
    """Cell by cell, as the survey's description has it."""
    grid, living = game.grid, np.flatnonzero(state.alive[index])
    bodies = {seat: body_of(state, index, grid, seat) for seat in living}
    areas = {seat: {body[0]} for seat, body in bodies.items()}
    free = set(grid.points()) - set(itertools.chain(*bodies.values()))
    for move in range(survey.FAR + 1):
        for body in () if game.rules.constricts else bodies.values():
            if (last := len(body) - 1 - move) > 0 and body[last] != body[last - 1]:
                free.add(body[last])
        near = {
            seat: {grid.step(cell, way) for cell in area for way in range(4)} & free if len(area) > move else set()
            for seat, area in areas.items()
        }
        for seat in living:
            stronger = [near[other] for other in living if other != seat and len(bodies[other]) >= len(bodies[seat])]
            areas[seat] |= near[seat].difference(*stronger)
        free = free.difference(*near.values())
    return areas


@pytest.mark.parametrize("options", GAMES)
def test_territories_are_those_found_cell_by_cell(options):
    game, compared = make_game(NAME, options), 0
    desk = evaluation.Desk.blank(game.grid, len(game.agents))
    for simulator, index in positions(game):
        state = simulator.state
        logit_of(state, index, state.alive[index].argmax(), game.rules, Network.of(None), desk)
        for seat, area in territories(game, state, index).items():
            assert set(game.grid.points_in(desk.survey.areas[seat])) == area
            compared += 1
    assert compared > 30


@pytest.mark.parametrize("options", GAMES)
def test_the_compiled_evaluation_is_the_torch_networks(options):
    game = make_game(NAME, options | {"view": "engine"})
    network = gridarena.load_policy("champion:engine_royale").networks[0]
    compiled, desk = Network.of(layers_of(network)), evaluation.Desk.blank(game.grid, len(game.agents))
    for simulator, index in positions(game, turns=60):
        seats = np.flatnonzero(simulator.state.alive[index])
        seen = [torch.as_tensor(part[index, seats]) for part in simulator.observer().observation]
        ours = [logit_of(simulator.state, index, seat, game.rules, compiled, desk) for seat in seats]
        assert ours == pytest.approx(network.values(network(*seen).embeddings)[:, 0].tolist(), abs=1e-3)


@pytest.mark.parametrize("turned", [lambda x, y: [y, x], lambda x, y: [10 - x, y]], ids=["transposed", "mirrored"])
def test_the_network_sees_the_same_on_a_board_that_is_turned(turned):
    game = make_game(NAME, GAMES[1] | {"view": "engine"})
    other = game.simulator(1)
    observation = other.observer().observation
    for simulator, index in positions(game, turns=60):
        position = game.position(simulator.state, index)
        for cells in (position["food"], position["hazards"], *(snake["body"] for snake in position["snakes"])):
            cells[:] = [turned(*cell) for cell in cells]
        other.reset(ONLY, ONLY, {"position": position})
        seats, seen = other.acting[0], simulator.observer().observation
        assert_same(observation.planes[0, seats], seen.planes[index, seats])
        assert_same(observation.features[0, seats], seen.features[index, seats])
        assert observation.planes[0, seats].sum() == features.MARKS * seats.sum()


def test_a_few_replies_hold_every_safe_move_of_every_rival():
    game = make_game(NAME, GAMES[3])
    for simulator, index in positions(game):
        seat, *rivals = np.flatnonzero(simulator.state.alive[index])
        replies = replies_to(simulator.state, index, seat, game.rules)
        for rival in rivals:
            safe = game.safe_moves(simulator.state, index, rival) or [simulator.state.heading[index, rival]]
            assert set(replies >> 2 * rival & 3) == set(safe)


def test_minimax_beats_flood_fill_and_gains_from_more_nodes(tmp_path):
    def wins(*players):
        found = results_of(
            tmp_path,
            f"env={NAME}",
            "env.width=7",
            "env.height=7",
            f"players=[{','.join(players)}]",
            "games=40",
            "replays=0",
        )
        return found["matrix"]["score"][0][1]

    assert wins("minimax@200", "flood_fill") > 0.8
    assert wins("minimax@1000", "minimax@20") > 0.65


def is_forced_win(simulator, turns):
    """For seat 0, by trying everything."""
    if simulator.over[0] or not turns:
        return [bool(simulator.results(ONLY).won[0, 0] and simulator.over[0])]
    saved, allowed, wins = simulator.snapshot(ONLY), simulator.allowed[0].copy(), [False] * 4
    for ours in np.flatnonzero(allowed[0]):
        wins[ours] = True
        for theirs in np.flatnonzero(allowed[1]):
            simulator.restore(ONLY, saved)
            simulator.step(np.array([[ours, theirs]]))
            if not any(is_forced_win(simulator, turns - 1)):
                wins[ours] = False
                break
    simulator.restore(ONLY, saved)
    return wins


def test_minimax_keeps_every_forced_win_that_trying_everything_finds():
    game, wins = make_game(NAME, {"width": 5, "height": 5, "map": "empty"}), 0
    simulator, actor = seated("minimax@3000", game)
    for seed in range(40):
        simulator.reset(ONLY, ONLY, {"position": {"snakes": [{"body": [[0, 0]] * 7}, {"body": [[3, 3]] * 5}]}})
        simulator.seeds[0] = seed
        while not simulator.over[0]:
            if 0 < sum(is_forced_win(simulator, 2)) < simulator.allowed[0, 0].sum():
                move = moves_of(actor, simulator.acting)[0, 0]
                wins += 1
                assert is_forced_win(simulator, 3)[move]
            simulator.step(moves_of(ScriptedActor(simulator, "random"), simulator.acting))
    assert wins > 5


@pytest.mark.parametrize("name", ["minimax@700", "engine@700"])
def test_with_nodes_a_move_depends_on_the_position_alone(name, monkeypatch):
    """Not on the games beside it, on what was searched before, on the cores, or on where the search pauses."""
    monkeypatch.setattr(engine_actor, "MOST_SLICE", 37)
    game = make_game(NAME, GAMES[1])
    simulator, together = seated(name, game, 3)
    for _ in range(25):
        expected, moves = moves_of(together, simulator.acting), simulator.blank_moves()
        for index in np.flatnonzero(~simulator.over):
            fresh = player_in(game, name).join(game, simulator)
            fresh.cores = 2
            list(fresh.search(index, simulator.acting[index], moves[index], fresh.budget))
        assert_same(moves, expected)
        simulator.step(moves)


def nodes_to_reach(actor, turns):
    steps = actor.search(0, np.array([True, False]), np.zeros(2, np.int64), Budget())
    return next(actor.nodes for _ in steps if actor.turns_ahead > turns)


def test_against_the_clock_the_last_turns_search_saves_work(monkeypatch):
    monkeypatch.setattr(engine_actor, "MOST_SLICE", 50)
    game, spent = make_game(NAME, {"food_spawn_chance": 0}), np.zeros(2)
    simulator, actor = seated("minimax", game)
    for _ in range(12):
        spent += nodes_to_reach(actor, 8), nodes_to_reach(player_in(game, "minimax").join(game, simulator), 8)
        simulator.step(actor.expected_line(0)[:1])
    assert spent[0] < 0.9 * spent[1]


def test_a_second_core_searches_too_and_the_win_is_still_found():
    game = make_game(NAME, {"map": "empty"})
    simulator, actor = seated("minimax", game, position={"snakes": [{"body": each} for each in SQUEEZE]})
    actor.cores, moves = 2, simulator.blank_moves()
    list(actor.search(0, np.array([True, False]), moves[0], Budget()))
    assert [search.progress[0]["nodes"] > 0 for search in actor._searches] == [True, True]
    assert is_forced_win(simulator, 4)[moves[0, 0]]


def test_its_expected_line_leads_to_the_win_that_its_value_claims():
    game, logits = make_game(NAME, {"map": "empty"}), np.zeros((1, 2), np.float32)
    simulator, actor = seated("minimax", game, position={"snakes": [{"body": each} for each in SQUEEZE]})
    actor.appraise(np.array([[True, False]]), simulator.blank_moves(), logits)
    assert logits[0, 0] > 100
    for moves in actor.expected_line(0):
        simulator.step(moves[None])
    assert simulator.over[0]
    assert simulator.results(ONLY).won[0, 0]


def test_it_risks_a_meeting_of_heads_rather_than_a_sure_death_later():
    """Left is a dead end. Up and right can both be met by the longer snake, which has to guess."""
    ours = [[3, 1], [3, 0], [2, 0], [1, 0], [0, 0], [0, 1], [0, 2], [1, 2], *[[2, 2]] * 5]
    theirs = [[4, 2], [5, 2], [6, 2], *[[7, 2]] * 12]
    position = {"snakes": [{"body": ours}, {"body": theirs}]}
    simulator, actor = seated("minimax", make_game(NAME, {"map": "empty"}), position=position)
    assert moves_of(actor, simulator.acting)[0, 0] != simulator.game.keys["left"]


def logits_of(name, game, position):
    simulator, actor = seated(f"{name}@50", game, position=position)
    actor.appraise(simulator.acting, simulator.blank_moves(), logits := np.zeros(simulator.acting.shape, np.float32))
    return logits.tolist()


@pytest.mark.parametrize(
    ("options", "living", "hazards", "expected"),
    [
        ({}, 2, [], "engine:champion:engine_duel"),
        ({"food_spawn_chance": 25}, 3, [], "engine:champion:engine_standard"),
        ({"ruleset": "royale", "shrink_every": 20}, 4, [[0, 0]], "engine:champion:engine_royale"),
        ({"map": "royale"}, 2, [], "engine:champion:engine_royale"),
        ({}, 5, [], "minimax"),
        ({}, 2, [[0, 0]], "minimax"),
        ({"ruleset": "wrapped"}, 2, [], "minimax"),
        ({"width": 12}, 2, [], "minimax"),
    ],
)
def test_the_engine_picks_its_evaluation_by_the_game_and_the_snakes_that_are_left(options, living, hazards, expected):
    snakes = [{"body": [[2 * seat + 1, y] for y in range(3 + seat) if seat < living]} for seat in range(5)]
    game, position = make_game(NAME, options | {"num_snakes": 5}), {"snakes": snakes, "hazards": hazards}
    names = "minimax", *(f"engine:champion:engine_{mode}" for mode in ("duel", "standard", "royale"))
    same = [name for name in names if logits_of(name, game, position) == logits_of("engine", game, position)]
    assert same == (list(names) if hazards and not options else [expected])


@pytest.mark.parametrize(
    ("options", "least"), [((), 0.6), (("env.num_snakes=4",), 0.45), (("env.num_snakes=4", "env.ruleset=royale"), 0.6)]
)
def test_the_shipped_evaluations_against_the_hand_written_one_with_half_its_nodes(tmp_path, options, least):
    """That of four-snake Standard is only level with it."""
    found = results_of(tmp_path, f"env={NAME}", *options, "players=[engine@60,minimax@120]", "games=80", "replays=0")
    assert found["players"][0]["win_rate"] > least


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("engine:champion", "champion:official_duel is no evaluation for the engine; it can play as search:"),
        ("search:champion:engine_duel", "champion:engine_duel is an evaluation, and chooses no moves itself"),
        ("engine:random", "what follows engine: should be a run"),
        ("engine:champion:engine_duel@0", "a budget is 1 to"),
    ],
)
def test_an_evaluation_and_a_policy_are_not_taken_for_each_other(name, words):
    with pytest.raises(InputError, match=words):
        seat_players([name], {"name": NAME})


def test_an_evaluation_refuses_to_act():
    policy = gridarena.load_policy("champion:engine_duel")
    with pytest.raises(InputError, match="chooses no moves itself"):
        policy.act(*policy.make_env().reset(seed=0))
