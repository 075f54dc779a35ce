"""Training and sweeping on a real cluster, whose nodes know nothing of the user's folder."""

import collections
import itertools
import json

import psutil
import pytest
import yaml

from gridarena import InputError
from gridarena.cluster.joining import code_to_send, joined
from gridarena.training.runs.folder import RunFolder
from tests.offline_wandb import read_run
from tests.ray_cluster import RayCluster, kill_all
from tests.servers import free_port
from tests.support import ROOT, TINY, make_task, metrics_of, read_csv, untrained_policy, wait_until

# The user's own module. Its game dawdles while a file exists, and its encoder notes whose weights it runs on.
MINE = """
import hashlib, os, pathlib, time
import torch
from examples.treasure_hunt import TreasureHunt
FOLDER = pathlib.Path({folder!r})

class Hunt(TreasureHunt):
    def step(self, state, moves, rewards, costs):
        time.sleep(0.05 * (FOLDER / "dawdle").exists())
        super().step(state, moves, rewards, costs)
        costs += (state.turn % 5 == 0)[:, None]  # failures to replay

class Witness(torch.nn.Linear):
    def __init__(self, inputs):
        super().__init__(2, 8)

    def forward(self, planes, features):
        with (FOLDER / f"{{'learner' if self.training else 'runner'}}-{{os.getpid()}}.txt").open("a") as file:
            print(hashlib.sha256(self.weight.detach().numpy().tobytes()).hexdigest(), file=file)
        return super().forward(planes).tanh()
"""
OWN = (*TINY, "env=custom", "env._target_=mine.Hunt", "algo.rollout=8", "run_dir=run")
LEAGUE = (
    *("model=custom", "model._target_=mine.Witness", "model.hidden=null", "algo.minibatch=128"),
    *("opponents=scripted", "opponents.self_play=0.3", "opponents.past_policies=6", "opponents.scripted=[random]"),
    *("opponents.freeze_every_steps=2000", "algo.lr_final_share=1"),
    *("replay.fraction=0.25", "replay.pool_size=10"),
)


@pytest.fixture
def cluster(commands):
    (commands.folder / "mine.py").write_text(MINE.format(folder=str(commands.folder)))
    (commands.folder / "my_hooks.py").write_text((ROOT / "tests/hooks.py").read_text())
    with RayCluster(commands) as cluster:
        yield cluster


def at_work(run, **counts):
    """Whether the newest iteration had so many `runners` or `learners`."""
    lines = (run / "metrics.jsonl").read_text().split("\n")[3:-1] if (run / "metrics.jsonl").exists() else []
    last = json.loads(lines[-1]) if lines else {}
    return all(last.get(f"cluster/{name}") == count for name, count in counts.items())


def test_three_nodes_train_with_a_learner_each_and_go_on_after_one_is_killed(commands, cluster):
    folder, run = commands.folder, commands.folder / "run"
    _, doomed, _ = (cluster.add_node(cpus=1) for _ in range(3))
    (folder / "dawdle").touch()
    process = commands.start(
        *("train", *OWN, *LEAGUE, f"cluster.address={cluster.address}", "cluster.learners=auto"),
        *("checkpoint.every_seconds=1", "evaluation.every_seconds=null", "stop.steps=90000", "algo.games=auto"),
        "hooks=[{_target_:my_hooks.Moves}]",
    )
    wait_until(lambda: at_work(run, learners=3), process)
    (folder / "mine.py").unlink()  # from here on, a worker can only have it from the cluster
    kill_all(doomed)
    wait_until(lambda: at_work(run, learners=2), process)
    cluster.add_node(cpus=1)
    wait_until(lambda: at_work(run, learners=3), process)
    (folder / "dawdle").unlink()
    assert "a Learner is lost" in commands.finish(process).stderr

    lines = metrics_of(run)
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    assert [count for count, _ in itertools.groupby(line["cluster/learners"] for line in lines)] == [3, 2, 3]
    assert lines[-1]["league/random/score"] > 0.6
    assert lines[2]["custom/rollouts"] == 3
    assert 20 < max(line["replay/pool_size"] for line in lines[-20:]) <= 30
    assert yaml.safe_load((run / "config.yaml").read_text())["cluster"]["learners"] == 3
    logs = [path.read_text().split() for path in folder.glob("learner-*.txt")]
    last = max(folder.glob("learner-*.txt"), key=lambda path: path.stat().st_mtime).read_text().split()[-40:]
    assert len(set(last)) == 40
    assert sum(hashes[-40:] == last for hashes in logs) == 3


def test_runners_feed_two_learners_and_a_lost_one_is_replaced(commands, cluster):
    folder, run = commands.folder, commands.folder / "run"
    cluster.add_node(cpus=4)
    (folder / "dawdle").touch()
    process = commands.start(
        *("train", *OWN, *LEAGUE, "checkpoint.every_seconds=1", "evaluation.every_seconds=null", "stop.steps=50000"),
        *(f"cluster.address={cluster.address}", "cluster.runners=2", "cluster.learners=2", "cluster.overlap=true"),
    )
    wait_until(lambda: at_work(run, runners=2, learners=2), process)
    playing, learning = (
        {path.stem.split("-")[1] for path in folder.glob(f"{kind}-*")} for kind in ("runner", "learner")
    )
    children = {str(child.pid): child for child in psutil.Process().children(recursive=True)}
    children[min(playing - learning - {str(process.pid)})].kill()
    wait_until(lambda: at_work(run, runners=1), process)
    wait_until(lambda: at_work(run, runners=2), process)
    (folder / "dawdle").unlink()
    assert "is lost, with its games in progress" in commands.finish(process).stderr

    lines = metrics_of(run)
    assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
    assert lines[-1]["agent_steps"] >= 50000
    assert 10 < max(line["replay/pool_size"] for line in lines[-20:]) <= 20
    assert lines[-1]["league/random/score"] > 0.6

    seen = collections.defaultdict(list)
    for path in folder.glob("*-*.txt"):
        seen[path.name.split("-")[0]].append(path.read_text().split())
    last = max(folder.glob("learner-*.txt"), key=lambda path: path.stat().st_mtime).read_text().split()[-1]
    learners = [hashes[-40:] for hashes in seen["learner"] if hashes[-1] == last]
    assert len(learners) == 2
    assert learners[0] == learners[1]
    assert len(set(learners[0])) == 40
    assert sum(bool(set(hashes[-100:]) & set(learners[0][-8:])) for hashes in seen["runner"]) == 2

    first, second = (each["games"] for each in RunFolder(run).newest_checkpoint(print)["algorithm"]["collectors"])
    assert not set(first["snapshots"]["seeds"]) & set(second["snapshots"]["seeds"])


def test_sweeps_and_multiruns_bring_their_runs_home_and_what_cannot_work_is_refused(commands, cluster):
    there = (*OWN, f"cluster.address={cluster.address}", "stop.steps=4000")
    cluster.add_node(cpus=1)
    untrained_policy(commands.folder / "first", "env=custom", "env._target_=examples.treasure_hunt.TreasureHunt")
    description = commands.folder / "first/policy.json"
    description.write_text(description.read_text().replace("examples.treasure_hunt.TreasureHunt", "mine.Hunt"))
    commands.run(
        "train",
        *there,
        *(
            "sweep=ppo",
            "sweep.trials=3",
            "sweep.reports=2",
            "sweep.space.model.hidden=[[32]]",
            "init_from=first",
            "wandb.mode=offline",
            "wandb.video_every_seconds=null",
        ),
    )
    rows = read_csv(commands.folder / "run/trials.csv")
    assert len({row["algo.lr"] for row in rows}) == 3
    for row in rows:
        trial = commands.folder / "run" / row["trial"]
        assert read_run(trial).config["algo"]["lr"] == float(row["algo.lr"])
        assert metrics_of(trial)[-1]["eval/strength"] == float(row["objective"])

    printed = commands.run("train", "-m", *there, "seed=1,2", "run_dir=jobs").stdout
    assert all(f"[{job}] 100%" in printed and metrics_of(commands.folder / f"jobs/{job}") for job in "01")

    greedy = ("run_dir=other", "cluster.learners=1", "cluster.gpus=1", "cluster.patience_seconds=1")
    stderr = commands.run("train", *there, *greedy, status=2).stderr
    assert "no room for 1 Learners of 1 CPUs and 1 GPUs each within cluster.patience_seconds=1" in stderr
    commands.env["RAY_AUTH_TOKEN"] = "another"
    assert "ours is wrong or missing" in commands.run("train", *there, "run_dir=other", status=2).stderr


def test_the_advice_for_a_cluster_with_authentication_off(commands):
    with RayCluster(commands, authentication="disabled") as cluster:
        del commands.env["RAY_AUTH_MODE"]
        stderr = commands.run("train", *TINY, f"cluster.address={cluster.address}", status=2).stderr
    assert "has authentication off, set RAY_AUTH_MODE=disabled" in stderr


def test_a_cluster_that_is_not_there():
    config = make_task(f"cluster.address=127.0.0.1:{free_port()}", "cluster.connect_seconds=2").config
    with (
        pytest.raises(InputError, match=r"no Ray head answered .* within cluster.connect_seconds=2"),
        joined(config.cluster, []),
    ):
        pass


def test_ones_own_code_is_sent_and_libraries_are_not():
    third_party = ("env=custom", "env._target_=mpe2.simple_v3.parallel_env", "runner=pettingzoo")
    own = ("model._target_=tests.toys.Encoder", "model.hidden=null", f"cluster.code=['{ROOT}/train.py']")
    config = make_task(*third_party, *own).config
    assert code_to_send(config.cluster, config.targets) == [ROOT / "gridarena", ROOT / "train.py", ROOT / "tests"]
    with pytest.raises(InputError, match=r"cluster\.code: nothing"):
        code_to_send(make_task("cluster.code=[nothing]").config.cluster, [])
