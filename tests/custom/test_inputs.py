"""What a network is given: nothing is missed, and a reading that is open is not trained on."""

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import gridarena
from gridarena import InputError
from gridarena.envs.registry import make_source
from gridarena.models.export import to_onnx
from tests.custom import envs
from tests.custom.support import custom, random_games, source_of, trained
from tests.support import results_of


def own_source(name, **options):
    return make_source({"_target_": f"{__name__}.{name}", **options})


@pytest.mark.parametrize(
    ("mask", "message"),
    [([0, -np.inf, 0], "holds -inf, .* give `mask == 0`"), ([0.5, 0.5, 0], "holds 0.5, .* such as `mask > 0`")],
)
def test_a_mask_holds_only_zeros_and_ones(mask, message):
    with pytest.raises(InputError, match=f"ann, turn 2: the action mask {message}"):
        source_of("Faulty", part="mask", value=mask)


class Together(envs.Pair):
    """It gives a single reward, and with `clock` its second entry is the round."""

    def __init__(self, clock=False):
        self.clock = clock
        if clock:
            self.observation_space = spaces.Tuple([envs.ONE_HOT, spaces.Discrete(5)])

    def reset(self, seed=None, options=None):
        return self.look(super().reset(seed)[0]), {"action_mask": ([0, 1, 0], [0, 0, 1])}

    def step(self, action):
        assert self.quiz.round or action == (1, 2)
        observation, rewards, *rest = super().step(action)
        return self.look(observation), sum(rewards), *rest

    def look(self, observation):
        return (observation[0], self.quiz.round) if self.clock else observation


def test_two_tuples_are_agents_or_parts():
    def reading(source):
        return source.config()["_tuples_"], len(source.agents), source.inputs.shape, source.inputs.choices

    assert reading(source_of("Pair")) == ("agents", 2, (3,), ())
    assert reading(own_source("Together", clock=True)) == ("parts", 1, (8,), (3, 3))
    with pytest.raises(InputError, match=r"single reward; set env\._tuples_=agents .* env\._tuples_=parts"):
        own_source("Together")
    assert reading(own_source("Together", _tuples_="parts")) == ("parts", 1, (6,), (3, 3))
    assert reading(own_source("Together", _tuples_="agents")) == ("agents", 2, (3,), ())
    with pytest.raises(InputError, match="needs two Tuples of one length"):
        source_of("Solitaire", _tuples_="agents")


class Blank(envs.Quiz):
    def __init__(self, shape):
        super().__init__()
        self.observations = spaces.Box(0, 1, shape, np.uint8)

    def show(self, agent):
        return self.observations.low


@pytest.mark.parametrize(
    ("shapes", "layout"),
    [
        ([(3, 84, 84), (5, 11, 11), (3, 12, 16), (2, 3, 3)], "channels_first"),
        ([(84, 84, 3), (6, 7, 2), (8, 8, 111), (3, 3, 2)], "channels_last"),
        ([(6, 7, 9), (5, 5, 5), (4, 4, 16), (3, 10, 2)], None),
    ],
)
def test_the_shape_of_an_image_tells_its_layout_or_leaves_a_doubt(shapes, layout):
    for shape in shapes:
        source = own_source("Blank", shape=shape, _teams_="one")
        assert source.inputs.shape == (shape if layout == "channels_first" else (shape[2], *shape[:2]))
        assert source.config().get("_layout_") == layout
        assert ("env._layout_" in (make_source(source.config()).layout_doubt or "")) == (layout is None)
    assert own_source("Blank", shape=shape, _teams_="one", _layout_="channels_last").layout_doubt is None


class Briefed(envs.Quiz):
    """Each agent has orders of its own, which change in the game with the seed 1234."""

    def __init__(self, is_declared):
        super().__init__()
        orders = {"orders": spaces.Sequence(spaces.Discrete(9), stack=True)} if is_declared else {}
        self.observations = spaces.Dict(answer=envs.ONE_HOT, **orders)

    def reset(self, seed=None, options=None):
        self.is_special = seed == 1234
        return super().reset(seed)

    def show(self, agent):
        return {"answer": super().show(agent), "orders": np.array([agent == "bob", self.is_special], np.int64)}


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_part_that_no_network_sees_may_not_change(is_declared):
    source = own_source("Briefed", is_declared=is_declared, _entities_=0)
    assert (random_games(source).turns.tolist(), source.warnings) == ([4] * 6, {})
    with pytest.raises(InputError, match=r"ann, turn 0: the observation\['orders'\] has changed .* env\._leave_out_"):
        source.simulator(1).reset(np.arange(1), np.array([1234]))
    simulator = own_source("Briefed", is_declared=is_declared, _leave_out_=True).simulator(1)
    simulator.reset(np.arange(1), np.array([1234]))
    assert simulator.acting.all()


def test_an_identity_is_given_where_a_network_is_shared():
    def features(source):
        (simulator := source.simulator(1)).reset(np.arange(1), np.arange(1))
        return simulator.observer().observation.features[0].tolist()

    assert features(source_of("Relay", count=3, _identity_=2)) == [[1, 0], [0, 1], [1, 0]]
    assert features(source_of("Nim"))[0] == [1, 0, 0]  # the last says that it waits
    assert source_of("Relay", count=70, _teams_="one").config()["_identity_"] == 64
    for source in (source_of("Relay", _roles_=["a", "b"]), source_of("Solitaire"), source_of("Relay", _identity_=0)):
        assert (source.inputs.features, source.view_config()) == (0, {})


def test_agents_that_see_the_same_learn_different_jobs(tmp_path):
    trained(tmp_path, *custom("Relay", "algo.gamma=0"))
    policy, planes = gridarena.load_policy(tmp_path), np.eye(3, dtype=np.float32)[[0, 0, 0]]
    assert policy.act({"runner_0": planes[0], "runner_1": planes[0]}) == {"runner_0": 0, "runner_1": 1}
    with pytest.raises(InputError, match="say whose observation this is"):
        policy.act(planes[0])
    given = {"planes": planes, "mask": np.ones((3, 3), np.bool_), "agent": np.array([1, 0, 3])}
    assert onnxruntime.InferenceSession(to_onnx(policy)).run(None, given)[0].argmax(axis=1).tolist() == [1, 0, 1]
    found = results_of(tmp_path, f"players=[{tmp_path}]", "env.count=3", "sample=false")
    assert found["players"][0]["return_mean"] == pytest.approx(8 / 3)  # the third takes itself for the first
