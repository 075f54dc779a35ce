import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gridarena
from gridarena.envs import BattleSnake
from tests.support import allowed_actions, draw

SELF, TEAMMATES, OPPONENTS, FOOD, BADGES, LANDMARK = range(6)
BOARD = """
    > > 0 . *
    . . . . .
    1 . 2 < .
    . . . . 3"""


def observe(**options):
    size, position = draw(BOARD, health=[100, 50, 1, 100])
    env = BattleSnake(2, 2, size, **options)
    return env, *env.reset(options={"position": position})


def marked(plane):
    return {(int(x), int(y)): int(plane[y, x]) for y, x in np.argwhere(plane)}


@pytest.mark.parametrize(
    ("head_color", "rows"),
    [
        (True, [[2, 2, 3, 0, 1], [0, 0, 0, 0, 0], [5, 0, 7, 6, 0], [0, 0, 0, 0, 9]]),
        (False, [[2, 2, 2, 0, 1], [0, 0, 0, 0, 0], [3, 0, 4, 4, 0], [0, 0, 0, 0, 5]]),
    ],
)
def test_colors(head_color, rows):
    env, observations, _ = observe(head_color=head_color)
    assert observations["snake_1_0"].tolist() == np.transpose(rows).ravel().tolist()
    assert env.as_array().T.tolist() == rows


def test_planes_are_from_the_agents_side():
    _, observations, infos = observe(view="planes")
    planes = observations["snake_1_0"]
    assert planes.shape == (6, 4, 5)
    assert marked(planes[SELF]) == {(2, 2): 96, (3, 2): 64}
    assert marked(planes[TEAMMATES]) == {(4, 3): 64}
    assert marked(planes[OPPONENTS]) == {(0, 0): 64, (1, 0): 96, (2, 0): 128, (0, 2): 64}
    assert marked(planes[FOOD]) == {(4, 0): 255}
    assert marked(planes[BADGES]) == {(2, 0): 255, (0, 2): 205, (2, 2): 156, (4, 3): 255}
    assert marked(planes[LANDMARK]) == {(2, 2): 255}
    assert infos["snake_1_0"]["features"] == pytest.approx([0.5, 0.5, 2 / 12, 1, 0, 1, 0, 0.01, 1, 1])


def test_without_head_color_a_snake_looks_the_same_from_either_end():
    def others_view(body, view):
        env = BattleSnake(2, 1, (5, 5), head_color=False, view=view)
        position = {"snakes": [{"body": [[2, 3]]}, {"body": body}]}
        observations, infos = env.reset(options={"position": position})
        return observations["snake_0_0"], infos["snake_0_0"]["features"]

    body = [[1, 1], [2, 1], [3, 1]]
    for view in ("colors", "planes", "egocentric"):
        np.testing.assert_equal(others_view(body, view), others_view(body[::-1], view))


def test_the_egocentric_shape_depends_on_neither_board_nor_teams():
    envs = [BattleSnake(2, 2, (9, 9), view="egocentric"), BattleSnake(5, 3, (128, 20), view="egocentric")]
    assert {env.reset()[0]["snake_0_0"].shape for env in envs} == {(6, 9, 9)}


@given(st.integers(0, 2**32), st.integers(1, 7))
def test_the_egocentric_view_is_the_planes_cropped_and_turned_with_its_actions(seed, radius):
    whole, turned = (BattleSnake(2, 2, (7, 6), view=view, view_radius=radius) for view in ("planes", "egocentric"))
    clockwise = [0, 3, 1, 2]  # up, right, down, left
    quarter_turns = {None: 0, "up": 0, "right": 1, "down": 2, "left": 3}
    (boards, board_infos), (crops, infos) = whole.reset(seed=seed), turned.reset(seed=seed)
    generator = np.random.default_rng(seed)
    while whole.agents:
        actions, moves = allowed_actions(infos, whole.agents, generator), {}
        for agent, snake in zip(whole.possible_agents, whole.position()["snakes"], strict=True):
            if not snake["body"]:
                continue
            (x, y), turns = snake["body"][0], quarter_turns[snake["heading"]]
            padded = np.pad(boards[agent], ((0, 0), (radius, radius), (radius, radius)))
            padded[LANDMARK] = np.pad(np.zeros((6, 7)), radius, constant_values=255)
            crop = padded[:, y : y + 2 * radius + 1, x : x + 2 * radius + 1]
            np.testing.assert_array_equal(crops[agent], np.rot90(crop, turns, axes=(1, 2)))
            meaning = [clockwise[(clockwise.index(action) + turns) % 4] for action in range(4)] + [4]
            assert infos[agent]["action_mask"].tolist() == board_infos[agent]["action_mask"][meaning].tolist()
            moves[agent] = meaning[actions[agent]]
        (boards, *_, board_infos), (crops, *_, infos) = whole.step(moves), turned.step(actions)
        assert whole.position() == turned.position()


def test_hints_give_each_directions_room():
    size, position = draw("""
        . 0 . . .
        v ^ . . .
        v . . . .
        1 . . . .""")
    env = BattleSnake(2, 1, size, view="planes", hints=True)
    hints = env.reset(options={"position": position})[1]["snake_0_0"]["features"][10:]
    np.testing.assert_allclose(hints[:4], [3 / 8, 5 / 8, 5 / 8, 3 / 8])
    np.testing.assert_allclose(
        hints[4:].reshape(4, 2), [[0, 0], [1, 1], [1 / 15, 1], [14 / 15, 1]]
    )  # the tail cell comes free


STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))


def plain_hints(position, size, seat, step):
    """A flood from the cell that a step leads to, written the slow way."""
    clears = {
        tuple(cell): len(snake["body"]) - i for snake in position["snakes"] for i, cell in enumerate(snake["body"])
    }
    free = set(itertools.product(*map(range, size))) - clears.keys()
    start = tuple(np.add(position["snakes"][seat]["body"][0], step))
    if start not in free and clears.get(start) != 1:
        return [0, 0]
    region, edge = set(), {start}
    while reached := edge & (free | {start}) - region:
        region |= reached
        edge |= {(x + dx, y + dy) for x, y in reached for dx, dy in STEPS}
    borders = {(x + dx, y + dy) for x, y in region for dx, dy in STEPS} & clears.keys()
    return [min(1, len(region) / len(free)), min(clears[cell] for cell in borders) <= len(region) + 1]


@pytest.mark.parametrize("size", [(5, 9), (8, 6)])
def test_hints_agree_with_a_plain_flood(size):
    env, generator, cramped = (
        BattleSnake(3, 1, size, min_food_count=14, view="planes", hints=True),
        np.random.default_rng(0),
        0,
    )
    for seed in range(30):
        _, infos = env.reset(seed=seed)
        while env.agents:
            for agent in env.agents:
                expected = [plain_hints(env.position(), size, env.possible_agents.index(agent), step) for step in STEPS]
                np.testing.assert_allclose(infos[agent]["features"][14:].reshape(4, 2), expected, atol=1e-6)
                cramped += any(share and not has_exit for share, has_exit in expected)
            infos = env.step(allowed_actions(infos, env.agents, generator))[-1]
    assert cramped > 10


def test_territory_counts_the_cells_that_a_snake_reaches_first():
    size, position = draw("""
        0 * . . . 1
        . . . . . .
        . . . . . .""")
    env = BattleSnake(2, 1, size, view="planes", territory=True)
    up, down, left, right = env.reset(options={"position": position})[1]["snake_0_0"]["features"][-40:].reshape(4, 10)
    assert not up.any()
    assert not left.any()
    # Going right it has three columns; going down two, and the lower cells of the third.
    np.testing.assert_allclose(right, [1, 9 / 10, 1, 0, 9 / 33, 9 / 33, 1 / 7, -1 / 7, 0, 2 / 100], atol=1e-6)
    np.testing.assert_allclose(down, [1, 8 / 9, 4 / 6, 0, 8 / 32, 10 / 34, -1 / 7, 1 / 7, 0, 6 / 100], atol=1e-6)


def test_where_nobody_starves_the_distance_to_food_is_set_against_full_health():
    env = gridarena.parallel_env("ffa_snake", num_players=2, view="planes", territory=True)
    position = {"snakes": [{"body": [[0, 0]]}, {"body": [[9, 9]]}], "food": [[3, 0]]}
    infos = env.reset(options={"position": position})[1]
    assert infos[env.agents[0]]["features"][-1] == pytest.approx(2 * 3 / 100)


def plain_territory(position, size, seat, step):
    """The cells of a snake that takes a step, and of its opponents, in teams of two; written the slow way."""
    snakes = position["snakes"]
    clears = {tuple(cell): len(snake["body"]) - i for snake in snakes for i, cell in enumerate(snake["body"])}

    def beyond(cells, move, steps=STEPS):
        near = {(x + dx, y + dy) for x, y in cells for dx, dy in steps}
        return {(x, y) for x, y in near if 0 <= x < size[0] and 0 <= y < size[1] and clears.get((x, y), 0) <= move}

    def first_steps(snake, steps):
        back = {"up": (0, 1), "down": (0, -1), "left": (1, 0), "right": (-1, 0), None: None}[snake["heading"]]
        return beyond(snake["body"][:1], 1, set(steps) - {back})

    own = first_steps(snakes[seat], [step])
    fronts = {"own": own, "team": set(), "opponents": set()}
    for other, snake in enumerate(snakes):
        if other != seat and snake["body"]:
            fronts["team" if other // 2 == seat // 2 else "opponents"] |= first_steps(snake, STEPS) - own
    held = {side: set(front) for side, front in fronts.items()}
    move = 1
    while any(fronts.values()):
        move, taken = move + 1, set().union(*held.values())
        fronts = {side: beyond(front, move) - taken for side, front in fronts.items()}
        fronts["own"] -= fronts["team"] | fronts["opponents"]
        held = {side: held[side] | fronts[side] for side in held}
    return [len(held[side]) / (len(held[side]) + 24) * bool(own) for side in ("own", "opponents")]


@pytest.mark.parametrize("size", [(5, 9), (12, 6)])
def test_territory_agrees_with_a_plain_search(size):
    env, generator = BattleSnake(3, 2, size, min_food_count=14, view="planes", territory=True), np.random.default_rng(0)
    for seed in range(4):
        _, infos = env.reset(seed=seed)
        while env.agents:
            for agent in env.agents:
                seat = env.possible_agents.index(agent)
                expected = [plain_territory(env.position(), size, seat, step) for step in STEPS]
                np.testing.assert_allclose(infos[agent]["features"][-40:].reshape(4, 10)[:, 4:6], expected, atol=1e-6)
            infos = env.step(allowed_actions(infos, env.agents, generator))[-1]


def test_three_actions_are_the_five_less_those_that_also_go_forward():
    five, three = (
        BattleSnake(2, 2, (7, 7), view="egocentric", hints=True, three_actions=each) for each in (False, True)
    )
    generator, cornered = np.random.default_rng(0), 0
    for seed in range(20):
        theirs, ours = five.reset(seed=seed), three.reset(seed=seed)
        while three.agents:
            for agent in three.agents:
                np.testing.assert_equal(ours[0][agent], theirs[0][agent])
                np.testing.assert_equal(ours[-1][agent]["features"], theirs[-1][agent]["features"])
                allowed = theirs[-1][agent]["action_mask"][[0, 2, 3]]
                np.testing.assert_equal(ours[-1][agent]["action_mask"], allowed if allowed.any() else [1, 1, 1])
                cornered += not allowed.any()
            actions = allowed_actions(ours[-1], three.agents, generator)
            theirs, ours = (
                five.step({agent: (0, 2, 3)[action] for agent, action in actions.items()}),
                three.step(actions),
            )
    assert cornered
