"""RLlib's own algorithms, from Python and from the command."""

import json
import sys
import threading

import pytest
import torch
import yaml

import gridarena
from gridarena import InputError
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from gridarena.training.rllib.unmodified_config import config_for
from gridarena.training.runs.folder import RunFolder
from tests.offline_wandb import read_run
from tests.ray_cluster import RayCluster, kill_all
from tests.support import ROOT, TINY, config, make_task, metrics_of, read_csv, results_of, wait_until

SMALL = (*TINY, "algo.games=8", "algo.rollout=8", "algo.minibatch=64", "evaluation.every_seconds=null", "run_dir=run")
QUIZ = (*SMALL, "env=custom", "env._target_=tests.custom.envs.Quiz")


def test_all_four_keep_to_the_masks_and_their_saved_policies_are_their_modules(commands):
    cases = "PPO:0", "APPO:0", "IMPALA:0", "DQN:0", "PPO:8", "APPO:8", "IMPALA:8"
    done = commands.run(*cases, program=[sys.executable, "-m", "tests.rllib.programs"])
    assert done.stdout.count("agrees") == len(cases)


def test_the_example_leaves_a_policy_that_evaluate_takes(commands):
    commands.run("1", program=[sys.executable, ROOT / "examples/unmodified_rllib.py"])
    assert results_of(commands.folder, f"players=[{commands.folder}/rllib_policy,random]")["players"][0]["games"] == 20


@pytest.mark.parametrize(
    ("algo", "env", "steps", "at_least"),
    [
        ("rllib_ppo", "Chase", 6000, {"cat/return_mean": 32, "mouse/return_mean": 3.8}),
        ("rllib_appo", "Console", 8000, {"return_mean": 3.3}),
        ("rllib_impala", "Solitaire", 4000, {"return_mean": 3.8}),
        ("rllib_dqn", "Nim", 6000, {"win_rate": 0.75}),
    ],
)
def test_each_learns_a_users_env(commands, algo, env, steps, at_least):
    own = "env=custom", f"env._target_=tests.custom.envs.{env}", "evaluation.games=200"
    done = commands.run("train", *SMALL, *own, f"algo={algo}", f"stop.steps={steps}", "algo.lr=0.005", "algo.gamma=0.9")
    evaluation = json.loads((commands.folder / "run/evaluation.json").read_text())
    row = (evaluation.get("players") or evaluation["against"])[0]
    assert all(row[name] > least for name, least in at_least.items()), row
    assert not done.stderr
    assert not (commands.folder / "home/ray_results").exists()


@pytest.mark.parametrize("algo", ["rllib_appo", "rllib_impala"])
def test_values_go_on_past_the_end_of_a_fragment(commands, algo):
    """Every move of this env earns 1, and it is only ever cut off."""
    own = "env=custom", "env._target_=tests.toys.Pension", "algo.normalise_returns=false", "algo.gamma=0.8"
    commands.run("train", *SMALL, *own, f"algo={algo}", "algo.rollout=2", "stop.steps=3000", "algo.lr=0.02")
    (network,) = gridarena.load_policy(commands.folder / "run").networks
    seen = torch.zeros(1, *network.blueprint.inputs.shape), torch.zeros(1, 0), torch.ones(1, 2, dtype=torch.bool)
    assert network.values(network(*seen).embeddings).item() == pytest.approx(1 / (1 - 0.8), abs=0.5)


def test_the_chain_logs_its_retries_and_resumes_with_its_schedules_and_moments(commands):
    run, chain = commands.folder / "run", (*SMALL, "experiment=battlesnake_chain", "algo.epochs=1")
    commands.run("train", *chain, "stop.steps=2000", "algo.anneal_steps=4000", "wandb.mode=offline")
    stored = yaml.safe_load((run / "config.yaml").read_text())
    assert (stored["algo"]["_target_"], stored["runner"]) == ("ray.rllib.algorithms.ppo.PPO", "pettingzoo")
    assert len(read_run(run).history) >= len(metrics_of(run))
    before = RunFolder(run).newest_checkpoint(print)["algorithm"]

    assert "Not restored under RLlib" in commands.run("train", "run_dir=run", "stop.steps=2600").stdout
    lines, after = metrics_of(run), RunFolder(run).newest_checkpoint(print)["algorithm"]
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    rates = [1e-3 * (1 - 0.9 * line["agent_steps"] / 4000) for line in lines[:-1]]
    assert [line["train/lr"] for line in lines[1:]] == pytest.approx(rates)
    assert max(line["replay/step_share"] for line in lines) > 0.1
    assert after["moments"][0][0]["step"] > before["moments"][0][0]["step"] > 20
    assert after["counters"]["env_steps"] >= 64 * len(lines)


def test_appo_outlives_a_node_and_then_the_command(commands):
    def runners():
        lines = (run / "metrics.jsonl").read_text().split("\n")[:-1] if (run / "metrics.jsonl").exists() else []
        return [json.loads(line)["cluster/runners"] for line in lines]

    run = commands.folder / "run"
    with RayCluster(commands) as cluster:
        _, doomed = (cluster.add_node(cpus=1) for _ in range(2))
        on_it = f"cluster.address={cluster.address}", "cluster.learners=auto", "checkpoint.every_seconds=0"
        process = commands.start("train", *QUIZ, *on_it, "algo=rllib_appo", "algo.lr=0.005", "stop.steps=1000000")
        wait_until(lambda: runners()[-2:] == [2, 2], process)
        kill_all(doomed)
        wait_until(lambda: runners()[-3:] == [1, 1, 1], process)
        process.kill()
        assert "a runner is lost" in process.communicate()[1]
        steps = metrics_of(run)[-2]["agent_steps"]
        done = commands.run("train", "run_dir=run", f"stop.steps={steps + 6000}", "evaluation.games=50")
    assert "Resuming" in done.stdout
    assert [line["iteration"] for line in metrics_of(run)] == list(range(1, len(runners()) + 1))
    assert json.loads((run / "evaluation.json").read_text())["players"][0]["return_mean"] > 3.5


def test_two_learners_learn_together(commands):
    commands.run("train", *QUIZ, "algo=rllib_ppo", "algo.options.num_learners=2", "algo.lr=0.005", "stop.steps=3000")
    last = metrics_of(commands.folder / "run")[-1]
    assert (last["cluster/learners"], last["game/return"] > 3) == (2, True)


def test_a_sweep_over_appo_finds_the_rate_that_learns(commands):
    (commands.folder / "mine/sweep").mkdir(parents=True)
    (commands.folder / "mine/sweep/rates.yaml").write_text("space: {algo.options.lr: [1.0e-9, 0.005]}\nreports: 2\n")
    sweep = "hydra.searchpath=[file://mine]", "sweep=rates", "evaluation.interim_games=32"
    commands.run("train", *QUIZ, *sweep, "algo=rllib_appo", "stop.steps=5000")
    best, other = read_csv(commands.folder / "run/trials.csv")
    assert (float(best["algo.options.lr"]), float(best["objective"]) > 3.5 > float(other["objective"])) == (0.005, True)


def test_an_error_in_the_learners_thread_ends_the_run(commands):
    fragile = "model=custom", "model._target_=tests.rllib.test_algorithms.Fragile", "model.hidden=null"
    process = commands.start("train", *QUIZ, *fragile, "algo=rllib_appo", "stop.steps=5000")
    _, stderr = process.communicate(timeout=300)
    assert process.returncode
    assert "it cannot learn" in stderr
    assert "learner thread has died" in stderr


class Fragile(torch.nn.Linear):
    def __init__(self, inputs):
        super().__init__(3, 8)

    def forward(self, planes, features):
        assert threading.current_thread() is threading.main_thread(), "it cannot learn"
        return super().forward(planes)


def test_options_reach_rllib_and_the_plan():
    options = "algo.options.num_epochs=3", "algo.options.double_q=false", "algo.options.replay_buffer_config.capacity=9"
    task = make_task("algo=rllib_dqn", "algo.gamma=0.5", *options)
    config = config_for(task)
    assert (task.config.algo.epochs, config.double_q, config.gamma, config.n_step) == (3, False, 0.5, 1)
    assert config.replay_buffer_config["capacity"] == 9


@pytest.mark.parametrize("algo", ["rllib_ppo", "rllib_appo", "rllib_impala", "rllib_dqn"])
@pytest.mark.parametrize("steps", [100, 20_000, 10_000_000])
def test_rllib_accepts_what_is_planned_for_any_budget(algo, steps):
    task = checked_task(TrainConfig.parse(config("train", f"algo={algo}", f"stop.steps={steps}")))
    assert config_for(task).num_envs_per_env_runner == task.config.algo.games


def test_the_games_file_keeps_its_rules_and_gives_up_what_is_for_our_trainer():
    config = make_task("algo=rllib_appo").config
    assert (config.algo.optimizer, config.algo.lr, config.opponents.self_play) == ("adam", 5e-4, 1)
    assert (config.algo.gamma, config.replay.fraction, config.env["food_reward"]) == (0.98, 0.5, -0.06)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("opponents=blunderers", "opponents.self_play: got 0.15"),
        ("algo.optimizer=muon", "algo.optimizer"),
        ("algo.critic=central", "algo.critic"),
        ("env=mini_pacman safety=lagrangian", "safety.method"),
        ("env_mix=[{}]", "env_mix"),
        ("hooks=[{_target_:tests.hooks.Moves}]", "hooks: Moves.measure would never be called"),
        ("algo.options.clip_parm=0.1", "did you mean clip_param"),
        ("algo.options.env=CartPole-v1", "algo.options.env: the run sets this"),
        ("algo.options.train_batch_size_per_learner=8", "RLlib refuses"),
        ("algo._target_=ray.rllib.algorithms.sac.SAC", "PPO, APPO, IMPALA and DQN work"),
        ("algo=rllib_dqn model=gru", "model=gru"),
        ("algo=rllib_dqn env=custom env._target_=tests.custom.envs.Dial", "Discrete actions"),
    ],
)
def test_what_they_cannot_do_is_refused_by_name(tmp_path, overrides, cause):
    given = {
        each.split("=")[0]: each
        for each in ("algo=rllib_ppo", "stop.steps=100", *overrides.split(), f"run_dir={tmp_path}/run")
    }
    with pytest.raises(InputError, match=cause):
        gridarena.train(*given.values())
    assert not (tmp_path / "run/checkpoints").exists()
