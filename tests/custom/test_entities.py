"""Sets of entities, and `model=attention`."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import gridarena
from benchmarks.common import task_for
from gridarena import InputError
from gridarena.envs.custom.observations import Reader
from gridarena.models.export import to_onnx
from gridarena.models.network import frozen
from gridarena.models.state import StateReader
from gridarena.training.initialization import initial_weights
from tests.custom.support import trained
from tests.support import assert_same, make_collector, make_task, results_of, train

PAIR = spaces.Box(-9, 9, (2,))


class Auction(gymnasium.Env):
    """It pays for naming the side of the highest bid."""

    action_space = spaces.Discrete(2)

    def __init__(self, most=4, is_padded=False):
        self.most, self.is_padded = most, is_padded
        padded = spaces.Dict(bids=spaces.Box(-9, 9, (most, 2)), mask=spaces.MultiBinary(most))
        self.observation_space = padded if is_padded else spaces.Sequence(PAIR)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        bids = np.column_stack([self.np_random.normal(size=self.most), self.np_random.integers(2, size=self.most)])
        mask = self.np_random.permutation(self.most) <= self.np_random.integers(self.most)
        self.side = bids[mask][bids[mask, 0].argmax(), 1]
        self.seen = {"bids": bids, "mask": mask} if self.is_padded else tuple(bids[mask])
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.side), True, False, {}


AUCTION = "env=custom", f"env._target_={__name__}.Auction"


def read(space, observation, room=2):
    reader = Reader(space, "channels_last", None, room)
    planes, features = np.full(reader.shape, 7.0), np.zeros(reader.features)
    reader.write(observation, {}, planes.reshape(-1), features)
    return planes.tolist(), features.tolist()


def test_each_kind_of_set_is_read_as_rows():
    rows = [[1, 3, 4], [0, 0, 0]], []
    assert read(spaces.Sequence(PAIR), ([3, 4],)) == rows
    assert read(spaces.Sequence(PAIR, stack=True), np.array([[3, 4]])) == rows
    table = spaces.Box(-9, 9, (2, 2))
    assert read(table, [[0, 0], [3, 4]]) == rows
    assert read(spaces.Dict(all=table, mask=spaces.MultiBinary(2)), {"all": [[5, 5], [3, 4]], "mask": [0, 1]}) == rows
    assert read(spaces.Dict(all=table, alive=PAIR), {"all": [[5, 5], [3, 4]], "alive": [0, 1]}) == rows
    assert read(spaces.Tuple([table, spaces.MultiBinary(2)]), ([[5, 5], [3, 4]], [0, 1])) == rows
    assert read(spaces.Sequence(PAIR), ()) == ([[0, 0, 0]] * 2, [])


@pytest.mark.parametrize(("key", "is_a_mask"), [("isValid", True), ("IS_VALID", True), ("INVALID", False)])
def test_a_word_begins_at_a_capital_only_after_a_small_letter(key, is_a_mask):
    space = spaces.Dict({"all": spaces.Box(-9, 9, (1, 2)), key: spaces.MultiBinary(1)})
    assert read(space, {"all": [[1, 2]], key: [0]})[0] == [[0, 0, 0] if is_a_mask else [1, 1, 2]]


def test_a_mask_is_told_by_its_shape_and_by_whole_words():
    table, mask = spaces.Box(-9, 9, (1, 2)), spaces.MultiBinary(1)
    space = spaces.Dict(enemies=table, enemy_mask=mask, invalid=mask, visible_allies=table)
    seen = {"enemies": [[1, 2]], "enemy_mask": [0], "invalid": [0], "visible_allies": [[3, 4]]}
    assert read(space, seen) == ([[1, 0, 0, 0, 1, 3, 4], [0] * 7], [0])


@pytest.mark.parametrize(
    ("key", "name"), [("model=gru", "Attention"), ("model.width=8", "Attention"), ("model=mlp", "MLP")]
)
def test_a_sequence_gets_attention_unless_another_encoder_is_named(key, name):
    assert task_for(*AUCTION, key).config.model["_target_"] == f"gridarena.models.{name}"


def test_several_sets_have_their_own_columns_and_masks_and_the_rest_is_features():
    table, mask = spaces.Box(-9, 9, (1, 1)), spaces.MultiBinary(1)
    cards = spaces.Sequence(spaces.Dict(suit=spaces.Discrete(2)), stack=True)
    space = spaces.Dict(allies=table, ally_mask=mask, cards=cards, enemies=table, enemy_mask=mask, own=PAIR)
    seen = {"allies": [[5]], "ally_mask": [0], "enemies": [[6]], "enemy_mask": [1], "own": [8, 9]}
    planes, features = read(space, seen | {"cards": {"suit": np.array([1])}}, room=1)
    assert (planes, features) == ([[1, 0, 0, 1, 0, 1, 0, 0], [1, 0, 0, 0, 0, 0, 1, 6], [0] * 8], [8, 9])


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        (([1, 2],) * 3, r"3 entities, and there is room for 2; raise env\._entities_"),
        (([1, 2, 3],), "but its space is Sequence"),
        (None, "but its space is Sequence"),
        (([1, np.nan],), "holds nan"),
    ],
)
def test_a_bad_set_is_refused(observation, words):
    with pytest.raises(InputError, match=words):
        read(spaces.Sequence(PAIR), observation)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["model=attention"], "battlesnake shows no set of entities"),
        ([*AUCTION, "frame_stack=2"], "frame_stack: a set of entities has no order"),
        ([*AUCTION, "model=attention", "model.heads=3"], "a multiple of model.heads"),
    ],
)
def test_what_attention_cannot_do_is_refused(overrides, words):
    with pytest.raises(InputError, match=words):
        make_task(*overrides)


def test_a_sequence_gets_attention_unless_a_model_is_named():
    assert task_for(*AUCTION).config.model == {"_target_": "gridarena.models.Attention"}
    assert task_for(*AUCTION, "model=mlp").config.model["_target_"] == "gridarena.models.MLP"


@pytest.mark.parametrize("is_padded", [False, True])
def test_it_learns_and_plays_twice_the_entities_in_any_order_and_in_onnx(tmp_path, is_padded):
    shape = "algo.games=32", "algo.epochs=2", "algo.lr=0.003"
    trained(tmp_path / "it", *AUCTION, "model=attention", f"env.is_padded={is_padded}", *shape, iterations=30)
    found = results_of(tmp_path, f"players=[{tmp_path}/it]", "env.most=8", "games=200", "replays=0")
    assert found["players"][0]["return_mean"] > 0.85

    policy, generator = gridarena.load_policy(tmp_path / "it"), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(to_onnx(policy))
    bids = np.column_stack([[0.2, 0.1, -1, 0], [0, 1, 1, 0]])
    expected = policy.probabilities({"bids": bids, "mask": [1] * 4} if is_padded else tuple(bids))
    for spare in (0, 5):
        rows = np.pad(np.column_stack([np.ones(4), bids]), ((0, spare), (0, 0))).astype(np.float32)
        planes = np.array([generator.permutation(rows) for _ in range(3)])
        (exported,) = session.run(None, {"planes": planes, "mask": np.ones((3, 2), np.bool_)})
        np.testing.assert_allclose(exported, [expected] * 3, atol=1e-4)


def test_the_central_critic_heeds_the_other_seats_but_not_their_order():
    task = make_task("env=ffa_snake", "model=attention", "algo.critic=central", "algo.rollout=1")
    (collector := make_collector(task)).collect()
    network = frozen(task.description.network, initial_weights(task)[0])
    whole = collector.trajectory.map(torch.as_tensor)

    def state(order):
        part = whole.map(lambda array: array[:, :, order])
        return StateReader(network, collector.teams).at(part.observations, part.outputs, torch.tensor([0, 4]))

    torch.testing.assert_close(state([0, 3, 1, 2]), state([0, 1, 2, 3]))
    assert not torch.allclose(state([0, 1, 1, 1]), state([0, 1, 2, 3]), atol=1e-4)


@pytest.mark.parametrize(
    "overrides",
    [
        ["env=custom", "env._target_=mpe2.simple_spread_v4.parallel_env", "algo.critic=central"],
        [*AUCTION, "model=[attention,gru]"],
        [*AUCTION, "algo=pqn"],
    ],
)
def test_it_goes_with_the_other_methods(tmp_path, overrides):
    run = train(tmp_path, "model=attention", *overrides, "stop.steps=1000", "evaluation.sample=false")
    assert_same(run.policy.weights, gridarena.load_policy(tmp_path).weights)
    assert run.metrics[-1]["train/grad_norm"] > 0
