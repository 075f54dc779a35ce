"""Vector envs, which are stepped as one batch."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import gridarena
from benchmarks.common import task_for
from examples.foraging import Foraging
from gridarena import InputError
from gridarena.envs.custom.recorder import Recorder
from gridarena.envs.registry import make_source
from gridarena.envs.vector.simulator import VectorSimulator
from gridarena.evaluation.players.player import Scripted
from gridarena.evaluation.tournament.matches import play, schedule
from tests.custom.support import trained
from tests.support import assert_same, make_collector, make_task, results_of, train

MODES = [mode.value for mode in AutoresetMode]
NAME, TURN, LENGTH, IS_CUT, CUE = range(5)


class Errand(gymnasium.Env):
    """It shows all about its episode, pays for the cued action, and refuses the one after that."""

    observation_space, action_space = spaces.Box(0, 1000, (5,)), spaces.Discrete(3)

    def __init__(self, longest=4, fault=None):
        self.longest, self.fault = longest, fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.integers([0, 0, 1, 0, 0], [1000, 1, self.longest + 1, 2, 3]).astype(np.float32)
        return self.state.copy(), {"action_mask": self.mask()}

    def mask(self):
        return (np.arange(3) != (self.state[CUE] + 1) % 3).astype(np.int8)

    def step(self, action):
        assert self.mask()[action]
        reward = float(action == self.state[CUE])
        self.state[TURN], self.state[CUE] = self.state[TURN] + 1, self.np_random.integers(3)
        is_over, is_cut = self.state[TURN] == self.state[LENGTH], bool(self.state[IS_CUT])
        info = {"action_mask": self.mask() * (2 if self.fault == "mask" else 1), "cost": float(is_over)}
        seen = self.state * (np.nan if self.fault == "observation" else 1)
        return seen, np.nan if self.fault == "reward" else reward, is_over and not is_cut, is_over and is_cut, info


def errands(num_envs, mode="NextStep", **options):
    return SyncVectorEnv([functools.partial(Errand, **options)] * num_envs, autoreset_mode=mode)


class Hint:
    def act(self, observation, info):
        assert info["action_mask"][int(observation[CUE])]
        return int(observation[CUE])


ERRANDS = "env=custom", f"env._target_={__name__}.errands"


def source_of(name, **options):
    return make_source({"_target_": f"{__name__}.{name}", **options})


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("games", "limit"), [(2, 9), (7, 9), (7, 2)])
def test_every_move_of_every_episode_is_recorded_once(mode, games, limit):
    shape = f"algo.games={games}", "algo.rollout=9", "algo.normalise_observations=false"
    collector = make_collector(make_task(*ERRANDS, f"env.mode={mode}", f"env._max_turns_={limit}", *shape))
    assert isinstance(collector.simulator, VectorSimulator)
    due, endings = [None] * games, {"terminated": 0, "cut": 0}
    for _ in range(12):
        collector.collect()
        steps, seen = collector.trajectory.steps, collector.trajectory.observations.planes[:, :, 0]
        for turn, game, _ in np.argwhere(steps.observed):
            at, state = (turn, game, 0), seen[turn, game]
            assert (state[NAME], state[TURN]) == due[game] if due[game] else state[TURN] == 0
            if steps.acted[at]:
                is_last = state[TURN] + 1 == state[LENGTH]
                assert not steps.waiting[at]
                assert steps.rewards[at].tolist() == [collector.trajectory.actions[at] == state[CUE], is_last]
                assert steps.terminated[at] == (is_last and not state[IS_CUT])
                due[game] = None if steps.terminated[at] else (state[NAME], state[TURN] + 1)
                endings["terminated"] += steps.terminated[at]
            elif state[TURN] in (state[LENGTH], limit):
                assert steps.truncated[at]
                due[game], endings["cut"] = None, endings["cut"] + 1
            else:
                assert turn in (0, 9)
                assert not steps.terminated[at]
    assert min(endings.values()) > 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("limit", [9, 2])
def test_evaluation_plays_whole_games(tmp_path, monkeypatch, mode, limit):
    """There are more games than places, and a player that is paid on every turn."""
    monkeypatch.setenv("GRIDARENA_TRUST", __name__)
    keys = f"env.mode={mode}", f"env._max_turns_={limit}", f"players=[python:{__name__}.Hint]", "games=600"
    (hint,) = results_of(tmp_path, *ERRANDS, *keys)["players"]
    assert hint["return_mean"] == hint["turns_mean"] == pytest.approx(2.5 if limit > 4 else 1.75, abs=0.15)
    assert hint["cost_mean"] == pytest.approx(1 if limit > 4 else 0.5, abs=0.07)
    replays = list(tmp_path.glob("out/replays/*.json"))
    assert replays
    assert all(gridarena.load_replay(path).turns <= limit for path in replays)


def test_keeping_games_changes_no_result(tmp_path):
    keys = *ERRANDS, "players=[random]", "games=50"
    assert (
        results_of(tmp_path, *keys, "replays=0")["players"] == results_of(tmp_path, *keys, "keep_games=[3]")["players"]
    )
    with pytest.raises(InputError, match="keep_games: a vector env"):
        results_of(tmp_path, *keys, "keep_games=[30]")


def test_a_central_critic_sees_the_games_that_wait_for_a_cut():
    collector = make_collector(make_task(*ERRANDS, "env.mode=Disabled", "algo.critic=central", "algo.rollout=3"))
    collector.collect()
    steps = collector.trajectory.steps
    assert (steps.waiting & steps.truncated).any()
    assert collector.trajectory.outputs["present"][steps.observed].all()


def test_a_small_budget_goes_to_many_games_and_short_rollouts():
    algo = task_for(*ERRANDS, "stop.steps=150000").config.algo
    assert (algo.games, algo.rollout) == (79, 16)


def test_games_that_never_end_are_cut_off_and_begun_anew():
    source = source_of("errands", longest=900, mode="SameStep", _max_turns_=3)
    records = play(source, [Scripted("random")], schedule(source, 1, 200, seed=0))
    assert records.turns.max() == 3
    assert records.truncated.mean() > 0.95


@pytest.mark.parametrize("mode", MODES)
def test_it_learns_and_its_policy_plays_one_game(tmp_path, mode):
    trained(tmp_path, *ERRANDS, f"env.mode={mode}", "algo.games=32", iterations=25)
    policy = gridarena.load_policy(tmp_path)
    env, rewards = policy.make_env(), []
    for seed in range(40):
        (observation, info), ended = env.reset(seed=seed), [False]
        while not any(ended):
            observation, reward, *ended, info = env.step(policy.act(observation, info))
            rewards.append(reward)
        assert observation[TURN] == observation[LENGTH]
    assert np.mean(rewards) > 0.9


class Everything(gymnasium.Env):
    """Random observations and masks, in any space."""

    def __init__(self, space, by_part):
        self.observation_space, self.by_part = space, by_part
        self.action_space = spaces.Dict(
            a=spaces.Discrete(3, start=-1), b=spaces.Box(0, 4, (2, 1)), c=spaces.MultiDiscrete([2, 2])
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.step(self.action_space.sample())[::4]

    def step(self, action):
        assert self.action_space.contains(action)
        mask = np.roll([1, 1, 0], self.np_random.integers(3))
        mask = {"a": mask} if self.by_part else np.concatenate([mask, [1, 0, 1, 1]])
        self.shown = self.observation_space.sample(), {"action_mask": mask}
        return self.shown[0], 0.0, False, self.np_random.random() < 0.01, self.shown[1]


SPACES = {
    "numbers": lambda: spaces.Tuple([spaces.Discrete(4, start=2), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]),
    "pictures": lambda: spaces.Dict(
        eye=spaces.Box(0, 255, (6, 5, 3), np.uint8), map=spaces.Box(0, 255, (2, 2), np.uint8), x=spaces.Box(0, 1, ())
    ),
    "entities": lambda: spaces.Dict(things=spaces.Sequence(spaces.Box(0, 1, (2,))), x=spaces.Discrete(2)),
    "text": lambda: spaces.Text(3, min_length=3),
}


def everything(num_envs, kind, by_part):
    return SyncVectorEnv([lambda: Everything(SPACES[kind](), by_part)] * num_envs)


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("by_part", [False, True])
def test_a_batch_is_read_as_each_of_its_games_would_be(kind, by_part):
    source, games = source_of("everything", kind=kind, by_part=by_part), np.arange(5)
    simulator, one_by_one = source.batched_simulator(5), Recorder(source, 5, frames=1)
    observer, moves = simulator.observer(), simulator.blank_moves()
    simulator.reset(games, games)
    for _ in range(3):
        simulator.play_scripted("random", simulator.acting, moves)
        simulator.step(moves)
        for game, env in enumerate(simulator._batch.env.envs):
            one_by_one.write(game, 0, *env.shown, has_move=simulator.acting[game, 0])
        assert_same(observer.observation, one_by_one.observer.observation)


def unsized(**options):
    return errands(3)


def silent(num_envs):
    (env := errands(num_envs)).metadata = {}
    return env


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("errands", {"num_envs": 8}, "leave out env.num_envs; algo.games"),
        ("unsized", {}, "it made 3 games and not 1"),
        ("silent", {}, "autoreset_mode"),
    ],
)
def test_what_cannot_be_read_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        source_of(name, **options)


@pytest.mark.parametrize(
    ("fault", "message"), [("reward", "the reward is nan"), ("observation", "holds nan"), ("mask", "mask holds 2")]
)
def test_a_fault_in_a_batch_names_its_agent_and_its_turn(fault, message):
    simulator, games = source_of("errands").batched_simulator(8), np.arange(8)
    simulator.reset(games, games)
    simulator._batch.env.set_attr("fault", fault)
    simulator.play_scripted("random", simulator.acting, moves := simulator.blank_moves())
    with pytest.raises(InputError, match=f"errands.*agent, turn 1: .*{message}"):
        simulator.step(moves)


def test_an_id_trains_through_its_vector_entry_point_unless_that_would_be_another_env():
    def runner(*keys):
        return make_task("env=custom", *keys).config.runner

    wrapped = "env.wrappers=[{_target_:gymnasium.wrappers.ClipReward,max_reward:0.5}]"
    assert runner("env.id=CartPole-v1") == runner("env.id=CartPole-v1", "env.max_episode_steps=9") == "batched"
    assert runner("env.id=CartPole-v1", wrapped) == runner("env.id=Acrobot-v1") == "pettingzoo"
    assert runner("env.id=CartPole-v1", "runner=pettingzoo") == "pettingzoo"
    pole = "gymnasium.envs.classic_control.cartpole:CartPole"
    gymnasium.register("Unlike-v0", f"{pole}Env", vector_entry_point=f"{__name__}:errands")
    assert runner("env.id=Unlike-v0") == "pettingzoo"
    gymnasium.register("OnlyAVector-v0", vector_entry_point=f"{__name__}:errands")
    assert runner("env.id=OnlyAVector-v0") == "batched"
    collector = make_collector(make_task("env=custom", "env.id=CartPole-v1", "env.max_episode_steps=5"))
    assert collector.collect().metrics.means()["game/turns"] == 5


@pytest.mark.parametrize("is_continuous", [False, True])
def test_vmas_trains_as_it_is_and_repeats_from_a_seed(tmp_path, is_continuous):
    keys = "env=custom", "env._target_=vmas.make_env", "env.scenario=balance", "env.max_steps=6", "env._teams_=one"
    keys += f"env.continuous_actions={is_continuous}", "stop.steps=1500", "evaluation.games=10"
    first, second = (gridarena.load_policy(train(tmp_path / name, *keys).path) for name in "ab")
    assert_same(first.weights, second.weights)
    observations, infos = (env := first.make_env()).reset(seed=0)
    while env.agents:
        observations, _, _, truncated, infos = env.step(first.act(observations, infos))
    assert truncated == dict.fromkeys(["agent_0", "agent_1", "agent_2"], True)


@pytest.mark.parametrize(("sight", "task"), [(8, "Foraging-8x8-2p-2f-coop-v3"), (2, "Foraging-2s-8x8-2p-2f-coop-v3")])
def test_the_foraging_example_is_lbforaging(sight, task):
    ours, theirs = Foraging(1, sight), gymnasium.make(f"lbforaging:{task}", disable_env_checker=True).unwrapped
    generator, paid = np.random.default_rng(0), 0
    for seed in range(40):
        theirs.reset(seed=seed)
        ours.reset(seed=seed)
        theirs.field[:], is_over = 0, False
        for (*place, level), player in zip(ours.foragers[0].tolist(), theirs.players, strict=True):
            player.position, player.level = tuple(place), level
        theirs.field[*ours.fruit[0, :, :2].T] = ours.fruit[0, :, 2]
        theirs._food_spawned = theirs.field.sum()
        theirs.test_gen_valid_moves()
        while not is_over:
            actions = [_toward_a_fruit(ours, seat, generator) for seat in range(2)]
            seen, rewards, ended, _, _ = ours.step({f"agent_{i}": np.array([each]) for i, each in enumerate(actions)})
            observations, their_rewards, is_over, _, _ = theirs.step(actions)
            assert_same(np.concatenate(list(seen.values())), np.array(observations))
            assert np.ravel(list(rewards.values())) == pytest.approx(their_rewards)
            assert ended == is_over
            paid += sum(their_rewards)
    assert paid > 15


def _toward_a_fruit(env, seat, generator):
    down, right = next(fruit for fruit in env.fruit[0] if fruit[2])[:2] - env.foragers[0, seat, :2]
    if generator.random() < 0.3:
        return int(generator.integers(6))
    if abs(down) + abs(right) == 1:
        return 5
    return 1 + int(down > 0) if abs(down) > abs(right) else 3 + int(right > 0)
