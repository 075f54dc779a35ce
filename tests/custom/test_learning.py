"""Policies for users' envs: they learn, play in the env's own terms, replay and export."""

import json
import signal
import time

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

import gridarena
from gridarena import InputError
from gridarena.envs.view import Inputs
from gridarena.evaluation.tournament.matches import unwatched
from gridarena.models.distributions import distribution_for
from gridarena.models.export import export
from gridarena.training.assessment import assess
from gridarena.training.initialization import initial_weights
from gridarena.training.strength import Scale
from tests.custom import envs
from tests.custom.support import HERE, custom, trained
from tests.support import TINY, collected, config, make_task, metrics_of, results_of, untrained_policy, wait_until


def returns_in(env, policy):
    """Of one game, played as a user would."""
    (observations, infos), returns = env.reset(seed=11), dict.fromkeys(env.possible_agents, 0.0)
    policy.reset()
    while env.agents:
        observations, rewards, _, _, infos = env.step(policy.act(observations, infos))
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    return list(returns.values())


@pytest.mark.parametrize(
    "settings",
    [
        ("WithDashboard", "algo.lr=0.003"),
        ("Shifted", "frame_stack=2"),
        ("TwoHands", "opponents=scripted", "opponents.scripted=[random]", "env._teams_=[0,1]"),
        ("Dial", "algo.gamma=0"),
    ],
    ids=lambda settings: settings[0],
)
def test_it_learns_and_plays_the_env_itself(tmp_path, settings):
    trained(tmp_path, *custom(*settings), iterations=25)
    assert min(returns_in(getattr(envs, settings[0])(), gridarena.load_policy(tmp_path))) > 3.6


@pytest.mark.parametrize("name", ["Pension", "EarlyPension"])
def test_a_reward_after_leaving_teaches_the_move_that_earned_it(tmp_path, name):
    settings = custom(name, "env._roles_=[ann,bob]", "algo.gae_lambda=1")
    assert trained(tmp_path, *settings, iterations=40)["game/ann/return"] > 6


def test_a_mask_in_a_method_reaches_the_policy(tmp_path):
    policy = gridarena.load_policy(untrained_policy(tmp_path, *custom("Solitaire")))
    env = policy.make_env()
    assert policy.probabilities(*env.reset(seed=0))[~env.unwrapped.action_masks()].tolist() == [0]
    with pytest.raises(InputError, match="action_masks"):
        policy.act(*envs.Solitaire().reset(seed=0))


def test_gymnasium_envs_by_class_and_by_id(tmp_path):
    for settings in (custom("Solitaire"), ("env=custom", f"env.id='{HERE}:Pair-v0'")):
        trained(tmp_path, *settings)
        env = gridarena.load_policy(tmp_path).make_env()
        policy, (observation, info), rewards = gridarena.load_policy(tmp_path), env.reset(seed=1), []
        for _ in range(4):
            observation, reward, *_, info = env.step(policy.act(observation, info))
            rewards.append(reward)
        assert np.min(rewards) == 1


def test_it_learns_nim_in_rollouts_shorter_than_a_game(tmp_path):
    figures = custom("Nim", "algo.rollout=2", "algo.games=64", "algo.gamma=1", "replay.fraction=0.25")
    trained(tmp_path, *figures, "algo.anneal_steps=10240", iterations=80)
    policy, env = gridarena.load_policy(tmp_path), envs.Nim()
    env.reset()
    for env.heap in (1, 2, 4, 5, 7, 8):
        assert policy.act(env.last()[0], agent="first") == env.heap % 3
    found = results_of(tmp_path, f"players=[{tmp_path},random]", "games=400")
    assert found["players"][0]["win_rate"] > 0.75  # perfect play wins 80% or more, by what it does when it is lost

    export(config("export", f"policy={tmp_path}", f"out={tmp_path}/nim.onnx"))
    given = {"planes": np.eye(9, dtype=np.float32)[[8]], "mask": np.ones((1, 2), np.bool_), "agent": np.array([0])}
    (chances,) = onnxruntime.InferenceSession(tmp_path / "nim.onnx").run(None, given)
    np.testing.assert_allclose(chances[0], policy.probabilities(env.last()[0], agent="first"), atol=1e-5)


def test_roles_have_networks_figures_replays_and_files_of_their_own(tmp_path):
    settings = custom(
        "Chase", "algo.gamma=0", "algo.lr=0.003", "frame_stack=2", "algo.critic=central", "evaluation.sample=false"
    )
    figures = trained(tmp_path, *settings, iterations=30)
    assert "game/win_rate" not in figures
    assert figures["game/cat/return"] > 30 > 4 >= figures["game/mouse/return"] > 3
    policy = gridarena.load_policy(tmp_path)
    with pytest.raises(InputError, match="say whose observation this is"):
        policy.act(envs.screen(0))

    found = results_of(tmp_path, f"players=[{tmp_path},random]", "gif=true", "html=true")
    ours, theirs = found["players"]
    assert not {"win_rate", "rating"} & ours.keys()
    assert (ours["cat/return_mean"] > theirs["cat/return_mean"] + 4, ours["mouse/return_mean"]) == (True, 4)
    task = make_task(*settings)
    untrained = task.policy(initial_weights(task), sample=True)
    before, after = (assess(task, Scale(task), [each], 0, 40, [0], unwatched) for each in (untrained, policy))
    assert before.interval[0] < 0 < before.interval[1] < after.interval[0]

    replay = gridarena.load_replay(tmp_path / "out/replays/0.json")
    assert (replay.turns, Image.open(tmp_path / "out/game.gif").size) == (4, (90, 60))
    stored = json.loads((path := tmp_path / "out/replays/0.json").read_text())
    stored["moves"][0][0][0] += 0.3
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="do not lead to the ending"):
        gridarena.load_replay(path)

    export(config("export", f"policy={tmp_path}", f"out={tmp_path}/p.onnx"))
    planes = np.concatenate([np.zeros((3, 6, 9), np.uint8), envs.screen(2).transpose(2, 0, 1)])
    given = {"planes": planes[None], "agent": np.array([0])}
    (actions,) = onnxruntime.InferenceSession(tmp_path / "p.cat.onnx").run(None, given)
    policy.reset()
    np.testing.assert_allclose(actions[0], policy.act(envs.screen(2), agent="cat_0"), atol=1e-4)
    assert (tmp_path / "p.mouse.onnx").exists()


def test_wrappers_travel_with_the_policy(tmp_path):
    wrappers = f"[{{_target_:{HERE}.Tipped,tip:10}},{{_target_:supersuit.clip_reward_v0,upper_bound:2}}]"
    untrained_policy(tmp_path, *custom("Quiz", f"env.wrappers={wrappers}", "env._teams_=one"))
    assert results_of(tmp_path, f"players=[{tmp_path}]")["players"][0]["return_mean"] == 8
    policy = gridarena.load_policy(tmp_path)
    assert returns_in(policy.make_env(), policy) == [8, 8]


@pytest.mark.parametrize(
    "env",
    [
        {"_target_": "os.system", "command": "true"},
        {"_target_": "subprocess.Popen", "args": "true"},
        {"_target_": "hydra.utils.instantiate"},
        {"_target_": f"{HERE}.Quiz", "wrappers": [{"_target_": "timeit.timeit"}]},
    ],
)
def test_a_stored_policy_cannot_choose_just_any_function_to_call(tmp_path, env):
    untrained_policy(tmp_path, *custom("Quiz"))
    (path := tmp_path / "policy.json").write_text(json.dumps(json.loads(path.read_text()) | {"env": env}))
    with pytest.raises(InputError, match="which you have not named"):
        results_of(tmp_path, f"players=[{tmp_path}]")


def test_the_distributions_are_torchs():
    torch.manual_seed(0)
    logits, mask, choices = torch.randn(5, 7), torch.ones(7, 5), torch.tensor([[1.0, 2.0]] * 7)
    several = distribution_for(Inputs((1,), 5, choices=(2, 3)), q_values=False)
    theirs = [torch.distributions.Categorical(logits=part.T) for part in logits.split([2, 3])]
    parameters = several.parameters_of(several.chances(several(logits, mask)))
    expected = sum(each.log_prob(choice) for each, choice in zip(theirs, choices.T, strict=True))
    torch.testing.assert_close(several.log_probability(parameters, choices), expected)
    torch.testing.assert_close(several.entropy(parameters), sum(each.entropy() for each in theirs))


def test_real_actions_are_drawn_as_the_loss_believes():
    rows = collected(make_task(*custom("Dial", "algo.games=64")))
    means, deviations = np.split(rows["probabilities"], 2, axis=1)
    normal = (rows["actions"] - means) / deviations
    np.testing.assert_allclose([normal.mean(), normal.std(), (abs(normal) < 1).mean()], [0, 1, 0.683], atol=0.04)
    assert abs(np.corrcoef(normal.T)[0, 1]) < 0.06


def test_check_says_how_it_reads_an_env(commands):
    done = commands.run("check", *custom("Chase"))
    for said in ("the role cat (cat_0): reads the observation as an image", "judged by role", "rewards of mouse"):
        assert said in done.stdout
    assert (
        "turn 3: the reward is None"
        in commands.run("check", *custom("Faulty"), "env.part=reward", "env.value=null", status=2).stderr
    )


def test_a_signal_ends_a_long_evaluation_and_each_warning_comes_once(commands):
    slow = ("evaluation.every_seconds=0.05", "evaluation.interim_games=100000", "run_dir=run")
    endless = ("env.rounds=null", "env._teams_=one")
    process = commands.start("train", *TINY, *custom("Faulty", "env.part=entry", "env.value=50", *endless), *slow)
    wait_until(lambda: (commands.folder / "run/policy").exists(), process)
    time.sleep(2)  # by then it is evaluating, and would be for an hour
    process.send_signal(signal.SIGTERM)
    done = commands.finish(process, 128 + signal.SIGTERM)
    assert done.stderr.count("outside its space") == 1
    assert not any("eval/strength" in line for line in metrics_of(commands.folder / "run"))
