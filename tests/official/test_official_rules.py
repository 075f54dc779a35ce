import collections
import functools
import gzip
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gridarena
from gridarena import InputError
from gridarena.envs.official import areas
from gridarena.envs.official.api import RULESETS
from gridarena.envs.official.grid import OFF
from gridarena.envs.registry import make_game
from gridarena.envs.sim.actor import ScriptedActor
from gridarena.envs.sim.kernels import on_cpu
from tests.official.data import RECORDINGS, needs_recordings
from tests.support import moves_of

NAME = "official_battlesnake"
UP, DOWN, LEFT, RIGHT = range(4)
MOVES = {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT}


def begun(games, **options):
    simulator = make_game(NAME, options).simulator(games)
    simulator.reset(np.arange(games), np.arange(games))
    return simulator


def positions(simulator):
    return [simulator.game.dump(simulator.state, game) for game in range(len(simulator.over))]


def cells(points):
    return set(map(tuple, points))


def after(snakes, moves, food=(), hazards=(), **options):
    env = gridarena.parallel_env(NAME, width=7, height=7, num_snakes=len(snakes), map="empty", **options)
    snakes = [each if isinstance(each, dict) else {"body": each} for each in snakes]
    env.reset(options={"position": {"snakes": snakes, "food": food, "hazards": hazards}})
    rewards = env.step(dict(zip(env.agents, moves, strict=True)))[1]
    return env.position(), list(rewards.values()), env


@needs_recordings
def test_all_recorded_transitions_agree():
    @functools.cache
    def simulator_of(**options):
        return make_game(NAME, {**options, "map": "empty"}).simulator(1)

    count = 0
    for count, line in enumerate(
        gzip.decompress((RECORDINGS / "transitions.jsonl.gz").read_bytes()).splitlines(), start=1
    ):
        turn, only = json.loads(line), np.zeros(1, int)
        options = {key: turn[key] for key in ("ruleset", "width", "height", "hazard_damage")}
        simulator = simulator_of(**options, num_snakes=len(turn["snakes"]))
        simulator.reset(only, only, {"position": {key: turn[key] for key in ("snakes", "food", "hazards")}})
        simulator.step(np.array([list(map(MOVES.get, turn["moves"], simulator.state.heading[0].tolist()))]))
        (ours,), theirs = positions(simulator), turn["after"]
        played = [seat for seat, snake in enumerate(turn["snakes"]) if snake["body"]]
        for seat in played:
            assert {key: ours["snakes"][seat][key] for key in ("body", "health")} == theirs["snakes"][seat], count
        deaths = [
            {"seat": seat, "cause": snake["fate"], "by": snake["killer"]}
            for seat in played
            if "fate" in (snake := ours["snakes"][seat])
        ]
        assert (deaths, cells(ours["food"])) == (theirs["eliminated"], cells(theirs["food"])), count
        assert simulator.over[0] == theirs["over"], count
    assert count == 15_000


def test_a_tail_is_stacked_by_food_and_then_stays():
    position, _, env = after([[[1, 1], [1, 0], [0, 0]]], [UP], food=[[1, 2]])
    assert position["snakes"] == [{"body": [[1, 2], [1, 1], [1, 0], [1, 0]], "health": 100}]
    env.step({"snake_0": UP})
    assert env.position()["snakes"] == [{"body": [[1, 3], [1, 2], [1, 1], [1, 0]], "health": 99}]


def test_the_longer_head_wins_and_equals_both_die():
    short, long = [[1, 3], [0, 3], [0, 2]], [[3, 3], [4, 3], [5, 3], [6, 3]]
    position, rewards, _ = after([short, long], [RIGHT, LEFT], food=[[2, 3]])
    assert [each.get("fate") for each in position["snakes"]] == ["head-collision", None]
    assert (rewards, position["food"], position["snakes"][0]["killer"]) == ([-1, 1], [], 1)
    assert after([short, long[:3]], [RIGHT, LEFT])[1] == [-1, -1]


def test_a_snake_that_starves_blocks_nobody_and_food_saves_it():
    starving, other = {"body": [[2, 3], [2, 2], [2, 1]], "health": 1}, [[1, 3], [0, 3], [0, 2]]
    assert after([starving, other], [UP, RIGHT])[1] == [-1, 1]
    assert after([starving, other], [UP, RIGHT], food=[[2, 4]], hazards=[[2, 4]])[1] == [1, -1]


def test_stacked_hazards_wrapping_and_constricting():
    snake = [[0, 3], [1, 3], [2, 3]]
    assert after([snake], [UP], hazards=[[0, 4]] * 2)[0]["snakes"][0]["health"] == 100 - 1 - 2 * 14
    assert after([snake], [LEFT])[0]["snakes"][0]["body"][0] == [-1, 3]
    position = after([snake], [LEFT], food=[[5, 5]], ruleset="wrapped_constrictor")[0]
    assert (position["snakes"], position["food"]) == ([{"body": [[6, 3], [0, 3], [1, 3], [1, 3]], "health": 100}], [])


@pytest.mark.parametrize(("side", "snakes"), [(7, 4), (7, 8), (11, 2), (11, 7), (19, 5)])
def test_up_to_eight_start_on_the_corners_or_the_sides(side, snakes):
    m, e = (side - 1) // 2, side - 2
    groups = [{(1, 1), (1, e), (e, 1), (e, e)}, {(1, m), (m, 1), (m, e), (e, m)}]
    firsts = collections.Counter()
    for position in positions(begun(800, width=side, height=side, num_snakes=snakes)):
        heads, food = [tuple(each["body"][0]) for each in position["snakes"]], cells(position["food"])
        assert position["snakes"] == [{"body": [list(head)] * 3, "health": 100} for head in heads]
        assert len(set(heads)) == snakes
        assert any(set(heads[:4]) <= one and set(heads[4:]) <= other for one, other in itertools.permutations(groups))
        assert len(food) == 1 + snakes * (snakes <= 4 or side >= 11)
        for x, y in food - {(m, m)}:
            assert any(
                abs(x - a) == abs(y - b) == 1 and (abs(x - m) > abs(a - m) > 0 or abs(y - m) > abs(b - m) > 0)
                for a, b in heads
            )
            assert not {x, y} <= {0, side - 1}
        firsts[heads[0]] += 1
    assert firsts.keys() == groups[0] | groups[1]
    assert min(firsts.values()) > 65


def test_more_start_in_the_quadrants_in_turn():
    for position in positions(begun(50, num_snakes=13)):
        heads = [tuple(each["body"][0]) for each in position["snakes"]]
        quadrants = [(x > 5) + 2 * (y > 5) for x, y in heads]
        assert len(set(heads)) == 13
        assert set(itertools.chain(*heads)) <= {1, 4, 6, 9}
        assert quadrants == [(quadrants[0] + seat) % 4 for seat in range(13)]


@given(st.integers(3, 12), st.integers(3, 12), st.integers(1, 4))
def test_on_other_boards_they_start_on_even_cells_with_a_food_each(width, height, snakes):
    if width == height >= 7:
        return
    for position in positions(begun(8, width=width, height=height, num_snakes=snakes)):
        heads = cells(each["body"][0] for each in position["snakes"])
        assert len(heads) == snakes
        assert all(sum(head) % 2 == 0 and head != ((width - 1) // 2, (height - 1) // 2) for head in heads)
        far = [each for each in np.ndindex(width, height) if all(np.abs(np.subtract(each, h)).sum() > 1 for h in heads)]
        assert len(position["food"]) == min(snakes, len(far))
        assert cells(position["food"]) <= set(far)


@pytest.mark.parametrize(("width", "height", "snakes"), [(6, 6, 9), (3, 3, 5), (11, 11, 17)])
def test_too_many_snakes_are_refused(width, height, snakes):
    with pytest.raises(InputError, match="num_snakes"):
        gridarena.parallel_env(NAME, width=width, height=height, num_snakes=snakes).reset()


@pytest.mark.parametrize("ruleset", ["standard", "wrapped"])
def test_new_food_tops_up_or_comes_at_14_percent_and_never_beside_a_head(ruleset):
    simulator, chances, across_the_edge = begun(100, ruleset=ruleset, width=7, height=7, minimum_food=4), [], 0
    for _ in range(80):
        simulator.reset(ended := np.flatnonzero(simulator.over), simulator.state.rng[ended])
        before = positions(simulator)
        simulator.step(moves_of(ScriptedActor(simulator, "greedy"), simulator.acting))
        for old, new in zip(before, positions(simulator), strict=True):
            added, kept = cells(new["food"]) - cells(old["food"]), len(cells(new["food"]) & cells(old["food"]))
            for snake, food in itertools.product([each for each in new["snakes"] if "fate" not in each], added):
                assert list(food) not in snake["body"]
                gap = np.abs(np.subtract(food, snake["body"][0]))
                assert sorted(gap) != [0, 1]
                across_the_edge += sorted(gap) == [0, 6]
            if any("fate" in each for each in new["snakes"]):  # food may come back where the dead have just eaten
                continue
            assert len(added) == 4 - kept if kept < 4 else len(added) <= 1
            if kept >= 4:
                chances.append(len(added))
    assert across_the_edge
    assert np.mean(chances) == pytest.approx(0.14, abs=0.015)


def test_the_chance_of_food_is_one_percent_below_its_setting():
    simulator = begun(40_000, food_spawn_chance=2)
    before = np.bitwise_count(simulator.state.food).sum()
    simulator.step(np.zeros((40_000, 2), int))
    assert 320 < np.bitwise_count(simulator.state.food).sum() - before < 480


@pytest.mark.parametrize("options", [{"ruleset": "royale"}, {"map": "royale"}])
def test_the_royale_moves_one_side_in_at_a_time(options):
    simulator = begun(40, **options, shrink_every=2, hazard_damage=0, num_snakes=1, width=7, height=7)
    everywhere, sides = set(np.ndindex(7, 7)), set()
    safe = [everywhere] * 40
    for turn in range(1, 31):
        simulator.step(moves_of(ScriptedActor(simulator, "flood_fill"), simulator.acting))
        for game, position in enumerate(positions(simulator)):
            assert len(position["hazards"]) == len(cells(position["hazards"]))
            old, safe[game] = safe[game], everywhere - cells(position["hazards"])
            edges = [(axis, end(each[axis] for each in old)) for axis in (0, 1) for end in (min, max) if old]
            options = [{each for each in old if each[axis] != edge} for axis, edge in edges]
            assert safe[game] in (options if turn % 2 == 0 and old else [old])
            sides |= {options.index(safe[game])} if turn == 2 else set()
    assert sides == {0, 1, 2, 3}
    assert not any(safe)


@on_cpu
def divided(state, game, rules, scratch):
    return areas.divide(state, game, 0, rules, OFF, areas.FAR, scratch)


def plainly_divided(game, position):
    bodies = [list(map(tuple, each["body"])) for each in position["snakes"]]
    opens = {cell: len(body) - index for body in bodies for index, cell in reversed(list(enumerate(body)))}
    opens = dict.fromkeys(opens, np.inf) if game.rules.constricts else opens
    shares, taken, lead = [set(), set()], set(), len(bodies[0]) - len(bodies[1])
    for move in range(1, areas.FAR + 1):
        starts = [
            body[:1] if move == 1 else share * (len(share) >= move - 1)
            for body, share in zip(bodies, map(list, shares), strict=True)
        ]
        near = [{game.grid.step(cell, way) for cell in each for way in range(4)} - taken for each in starts]
        ours, theirs = (
            {cell for cell in each if game.grid.holds(cell) and opens.get(cell, 0) <= move} for each in near
        )
        shares[0] |= ours if lead > 0 else ours - theirs
        shares[1] |= theirs if lead < 0 else theirs - ours
        taken |= ours | theirs
    return [(len(share), len(share & cells(position["food"]))) for share in shares]


@given(st.sampled_from(RULESETS), st.integers(4, 14), st.integers(4, 14), st.integers(1, 40))
def test_areas_agree_with_a_plain_flood_fill(ruleset, width, height, turns):
    simulator = begun(3, ruleset=ruleset, width=width, height=height, hazard_damage=0, minimum_food=3)
    for _ in range(turns):
        simulator.step(moves_of(ScriptedActor(simulator, "flood_fill"), simulator.acting))
    game = simulator.game
    for index in np.flatnonzero(simulator.acting.all(axis=1)):
        shares = divided(simulator.state, index, game.rules, areas.area_scratch(game.grid))
        assert [share[:2] for share in shares] == plainly_divided(game, game.dump(simulator.state, index))


def test_the_views_show_the_board_upright_and_turned():
    snakes = [{"body": [[5, 1], [4, 1], [3, 1], [3, 1]]}, {"body": [[5, 3], [5, 4], [5, 5]]}]
    start = {"position": {"snakes": snakes, "food": [[6, 0]], "hazards": [[4, 0]]}}
    whole = gridarena.parallel_env(NAME, width=7, height=7).reset(options=start)[0]["snake_0"]
    assert [np.argwhere(plane).tolist() for plane in whole[2:]] == [[], [[3, 5]], [[6, 6]], [[6, 4]], [[5, 5]]]
    env = gridarena.parallel_env(NAME, width=7, height=7, view="egocentric", view_radius=2)
    near = env.reset(options=start)[0]["snake_0"]
    assert [np.argwhere(plane).tolist() for plane in near[3:6]] == [[[2, 0]], [[1, 3]], [[3, 3]]]
    assert near[0, 2:, 2].tolist() == [128, 112, 96]
    assert (near[6] > 0).sum(axis=1).tolist() == [5, 1, 1, 1, 1]
    assert near[6, :, 4].all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([[0, 0], [2, 0], [3, 0]], "gap"),
        ([[7, 0], [6, 0], [5, 0]], "off the 7x7 board"),
        ([[0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [0, 1]], "a snake already"),
        ([[0, 0]], "length of 1"),
        ([], "every snake is dead"),
    ],
)
def test_an_impossible_position_is_refused(body, message):
    with pytest.raises(InputError, match=message):
        after([body], [UP])


@needs_recordings
def test_a_recorded_request_comes_back_as_it_was_sent():
    def plain(body):
        snakes = [{key: each[key] for key in ("health", "body", "head", "length")} for each in body["board"]["snakes"]]
        sets = [sorted(map(str, body["board"][key])) for key in ("food", "hazards")]
        return body["turn"], snakes, sets, body["game"]["ruleset"]["settings"], body["you"].keys(), body["game"].keys()

    env = gridarena.parallel_env(NAME, ruleset="royale", shrink_every=10)
    for line in (RECORDINGS / "cli-royale.jsonl").read_text().splitlines()[1:-1]:
        env.reset(options={"request": (body := json.loads(line))})
        assert plain(env.unwrapped.request("snake_0")) == plain(body)
