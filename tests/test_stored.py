"""What a release has stored has to open for ever. Never write these files again: add new ones beside them."""

import itertools
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import gridarena
from gridarena import archive
from gridarena.config_files import CONFIGS
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.keys import differing, flatten
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.collect.league import League
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.learner import Learner
from gridarena.training.hooks import Hooks
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.progress import Progress
from gridarena.training.sweeps.study import Study
from tests.servers import json_server
from tests.support import ROOT, assert_same, config, metrics_of, results_of

STORED = ROOT / "tests/stored/format_1"
PLAYTHROUGHS = json.loads((STORED / "playthroughs.json").read_text())


@pytest.mark.parametrize("game", PLAYTHROUGHS, ids=lambda game: game["env"]["name"])
def test_a_snapshot_goes_on_as_it_did(game):
    """This also shows any change of the rules or of their use of randomness."""
    env = gridarena.parallel_env(**game["env"])
    env.restore(game["first"])
    assert [env.step(actions)[1] for actions in game["actions"]] == game["rewards"]
    assert env.snapshot() == game["last"]


def test_a_policy_sees_and_decides_as_it_did():
    policy, expected = gridarena.load_policy(STORED / "run"), json.loads((STORED / "decisions.json").read_text())
    env = policy.make_env()
    observations, infos = env.reset(seed=0)
    for step in expected:
        chances = policy.probabilities(observations, infos)
        np.testing.assert_allclose(list(chances.values()), step["probabilities"], atol=1e-5)
        observations, *_, infos = env.step(step["actions"])


@pytest.fixture
def other_defaults(tmp_path, monkeypatch):
    """Shipped files in which every number and every truth value is another. The working folder has the stored runs."""

    def planted(found):
        return {"true": "false", "false": "true"}.get(found[0]) or "7" + found[0]

    folder = shutil.copytree(CONFIGS, tmp_path / "configs")
    for path in folder.rglob("*.yaml"):
        if path.name != "command.yaml":
            path.write_text(re.sub(r"(?<=[ \[-])(true|false|\d)", planted, path.read_text()))
    for module in ("config_files", "compose"):
        monkeypatch.setattr(f"gridarena.{module}.CONFIGS", folder)
    assert config("train")["algo"]["clip"] == 70.2
    shutil.copytree(STORED.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return folder


def settings_in(run):
    stored = yaml.safe_load((run / "config.yaml").read_text())
    return {key: value for key, value in stored.items() if key not in ("defaults", "provenance", "run_dir")}


def assert_only_changed(before, after, changes):
    """Earlier formats lack some keys, which then have to be as they were for them."""
    missing = {key: value for key, value in AS_THEY_WERE.items() if key not in flatten(before)}
    assert {key: new for key, (_, new) in differing(before, after).items()} == missing | changes


AS_THEY_WERE = {
    "algo.normalise_observations": False,
    "algo.normalise_returns": False,
    "algo.lr_final_share": 1.0,
    "algo.entropy_final_share": 1.0,
    "env_mix": [],
    "algo._target_": "gridarena.training.algorithms.ppo.PPO",
    "algo.precision": "float32",
    "algo.optimizer": "adam",
    "algo.symmetric": False,
    "algo.imitation": 0.5,
    "algo.regularisation": 0.0,
    "algo.renewals": 8.0,
    "algo.lenience": 0.0,
    "algo.momentum": 0.9,
    "opponents.players": [],
    "replay.files": [],
    "cluster.code": [],
    "cluster.connect_seconds": 20,
    "cluster.patience_seconds": 300,
    "cluster.runners": 0,
    "cluster.learners": 0,
    "cluster.overlap": False,
    "evaluation.sample": False,
    "wandb.video_every_seconds": 300,
    "curriculum": [],
    "opponents.teammates": [],
    "opponents.teammate_share": 0.5,
    "hooks": [],
    "tensorboard": False,
    "objective": "eval/strength",
}


@pytest.mark.parametrize(
    ("name", "typed", "migrated"),
    [
        ("format_1/run", (), {"env.low_health_reward": 0.0, "env.territory": False, "env.three_actions": False}),
        ("format_1/run_ffa_pettingzoo", (), {}),
        ("format_1/run_shield_runners", ("cluster.runners=0",), {"cluster.runners": 0}),
        ("format_1/run_central", (), {"algo.critic": "teammates"}),
        ("format_1/run_custom", (), {"env._layout_": "whole", "env._roles_": "one", "env._format_": 2}),
        ("format_1/sweep/0", ("env=battlesnake",), {}),
        ("format_2/run", ("algo.lr=0.002", "env.size=[6,6]"), {}),
        (
            "format_2/run_custom",
            ("algo=pqn", "env.id=CartPole-v1"),
            {"env._format_": 2, "algo.epsilon.temperature": 0.0},
        ),
        ("format_2/run_lagrangian", ("env=mini_pacman", "safety=lagrangian"), {"safety.margin": 0.0}),
        ("format_2/run_taught", (), {}),
        ("format_2/multirun/1", (), {}),
    ],
)
def test_a_run_resumes_with_its_own_settings(tmp_path, other_defaults, name, typed, migrated):
    """`typed` is a part of its first command."""
    shutil.copytree("format_2/rival", "rival")
    before, lines, (weights,) = settings_in(run := tmp_path / name), metrics_of(run), gridarena.load_policy(run).weights
    steps = lines[-1]["agent_steps"] + 200
    (after,) = gridarena.train(f"run_dir={name}", f"stop.steps={steps}", *typed).policy.weights
    assert_only_changed(before, settings_in(run), migrated | {"stop.steps": steps})
    assert metrics_of(run)[: len(lines)] == lines
    assert metrics_of(run)[-1]["agent_steps"] >= steps
    assert {key: each.shape for key, each in after.items()} == {key: each.shape for key, each in weights.items()}
    assert 0 < max(np.abs(after[key] - weights[key]).max() for key in after) < 0.5


RESUMES_SWEEPS = """
import pathlib, gridarena.config_files
gridarena.config_files.CONFIGS = pathlib.Path("configs").absolute()
import gridarena.training
with gridarena.training.local_ray(cpus=1):
    gridarena.train("run_dir=format_1/sweep", "sweep.trials=2")
    gridarena.train("run_dir=format_2/sweep", "sweep.trials=2", "sweep=learning_rate")
    gridarena.train("run_dir=format_2/population")
"""


def test_sweeps_resume_with_their_own_settings(commands, other_defaults):
    folders = [commands.folder / name for name in ("format_1/sweep", "format_2/sweep", "format_2/population")]
    first = [settings_in(folder / "0") for folder in folders]
    commands.run(program=[sys.executable, "-c", RESUMES_SWEEPS])
    for folder, before in zip(folders, first, strict=True):
        trials = json.loads((folder / "sweep.json").read_text())["trials"]
        assert [trial["status"] for trial in trials] == ["finished", "finished"]
        # These were win rates. As ratings, such weak policies have less than the 0 of `random`.
        assert max(objective for trial in trials for objective in trial["objectives"].values()) < 0
        after = settings_in(folder / "1")
        changes = {key: value for key, value in trials[1]["values"].items() if value != trials[0]["values"][key]}
        before["cluster"]["learners"] = 1  # which format 1 wrote as 0
        assert_only_changed(before, after, changes | {"wandb.name": after["wandb"]["name"]})


def test_a_populations_heir_takes_its_stored_inheritance_once(other_defaults):
    inheritance = archive.unpack(Path("format_2/population/inheritances/1-1.safetensors").read_bytes())
    heir = RunFolder(Path("format_2/population/1"))
    own = heir.newest_checkpoint(pytest.fail)["algorithm"]["weights"]
    for expected in (inheritance["weights"], own):
        with Study.opened(config("train", "run_dir=format_2/population"), Progress()) as study:
            list(itertools.islice(study.work([]), 2))
        assert_same((checkpoint := heir.newest_checkpoint(pytest.fail))["algorithm"]["weights"], expected)
        checkpoint["algorithm"]["weights"] = own  # as if it had trained on
        heir.save_checkpoint(checkpoint, keep=1)


def test_a_runs_or_a_sweeps_config_trains_again(commands):
    run = shutil.copytree(STORED / "run", commands.folder / "run")
    before = metrics_of(run)
    printed = commands.run("train", "--config-dir", "run", "--config-name", "config", "stop.steps=3000").stdout
    assert "Resuming" in printed
    assert metrics_of(run)[: len(before)] == before
    assert metrics_of(run)[len(before)]["replay/pool_size"] > 0
    gridarena.train(f"run_dir={run}", "replay.fraction=0.5", "stop.steps=6000")
    assert metrics_of(run)[-1]["replay/step_share"] > metrics_of(run)[len(before)]["replay/step_share"]
    best = yaml.safe_load((STORED / "sweep/best.yaml").read_text())
    assert TrainConfig.of_command(best).algo.optimizer == "adam"


@pytest.mark.parametrize("name", ["run", "run_ffa_pettingzoo", "run_shield_runners"])
def test_a_checkpoint_gives_its_games_its_pool_and_its_optimizer(tmp_path, name):
    folder = RunFolder(shutil.copytree(STORED / name, tmp_path / name))
    old = archive.unpack(max(folder.path.glob("checkpoints/*")).read_bytes())["algorithm"]
    checkpoint = folder.newest_checkpoint(pytest.fail)
    new, learner = checkpoint["algorithm"], Learner(TrainConfig.parse(checkpoint["config"]), Hooks(), {})
    learner.load_learnt(new["weights"], new["moments"])
    assert_same((learner.weights(), learner.moments()), (old["weights"], old["moments"]))
    assert new["counters"]["agent_steps"] == old["agent_steps"]
    for runner, collector in zip(old["runners"], new["collectors"], strict=True):
        learner.start_games(0, 0, 0, collector)
        before, now = runner["sampler"], learner.games_state()
        unused = {"returns"} if "envs" in before["games"] else set()  # they ranked only users' envs
        assert_same(now["games"]["snapshots"], {key: before["games"][key] for key in before["games"].keys() - unused})
        assert_same(now["pool"]["counters"], before["replay"]["pool"]["counters"])
        assert_same(now["games"]["failure_replay"]["place"] >= 0, before["replay"]["replaying"])
        for key, rows in now["pool"]["snapshots"].items():
            assert_same(rows, before["replay"]["pool"]["snapshots"].get(key, rows))
        opponents = League(learner.task.config.opponents, new["league"]).opponents()
        assert learner.iterate(opponents, Schedule(0, lr=0.01, entropy=0))[0].agent_steps > 20


@pytest.mark.parametrize(
    "match", json.loads((STORED / "champion_moves.json").read_text()), ids=lambda match: match["players"][0]
)
def test_the_champions_and_the_scripted_players_make_the_same_moves(match):
    retired = {f"champion:{path.name}": str(path) for path in (STORED / "champions").iterdir()}
    source, players = seat_players([retired.get(name, name) for name in match["players"]], match["env"])
    records = play(source, players, schedule(source, len(players), games=2, seed=0, record=True))
    assert [["".join(map(str, seat)) for seat in moves.T] for moves in records.moves] == match["moves"]


def test_a_replay_opens_with_its_transcript():
    replay = gridarena.load_replay(STORED / "tournament/replays/0.json")  # which checks how it ends
    assert sorted(replay.players) == ["greedy", "text:tests.toys.go_up"]
    assert replay.transcript[1].reply.endswith("I go [up]")


def test_transcripts_resume_their_tournament(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.toys.go_up", lambda observation: None)  # to ask it anything would be an error
    out = shutil.copytree(STORED / "tournament", tmp_path / "out")
    stored = json.loads((out / "results.json").read_text())
    env = [f"env.{key}={json.dumps(value)}" for key, value in stored["env"].items() if key != "name"]
    found = results_of(tmp_path, "env=ffa_snake", *env, "players=[text:tests.toys.go_up,greedy]", "games=2")
    assert [player["deaths"] for player in found["players"]] == [player["deaths"] for player in stored["players"]]


def test_an_endpoints_transcripts_that_name_no_url_resume_their_tournament(tmp_path):
    out = shutil.copytree(STORED.with_name("format_2") / "tournament", tmp_path / "out")
    stored = json.loads((out / "results.json").read_text())
    game = "env=ffa_snake", "env.num_players=2", "env.preset=small", "games=2"
    with json_server(lambda request: (404, {})) as url:  # to ask it anything would be an error
        for _ in ("as it was stored", "as that has written it again"):
            found = results_of(tmp_path, *game, "players=[llm:model,greedy]", f"llm.url={url}")
            for key in ("replies", "deaths", "turns_mean"):
                assert found["players"][0][key] == stored["players"][0][key]


def test_a_tournament_against_a_champion_that_is_no_longer_shipped_opens(tmp_path, monkeypatch):
    out = shutil.copytree(STORED.with_name("format_2") / "tournament_champion", tmp_path / "out")
    stored = json.loads((out / "results.json").read_text())
    assert "champion:ffa_snake" in gridarena.load_replay(out / "replays/0.json").players
    game = "env=ffa_snake", "env.num_players=2", "env.preset=small", "games=2"
    players = "players=[text:tests.toys.go_up,champion:ffa_snake]"
    with pytest.raises(gridarena.InputError, match=r"there is no champion:ffa_snake; .* ffa_snake_territory"):
        results_of(tmp_path, *game, players)
    monkeypatch.setattr("gridarena.models.places.CHAMPIONS", STORED / "champions")
    monkeypatch.setattr("tests.toys.go_up", lambda observation: None)  # to ask it anything would be an error
    found = results_of(tmp_path, *game, players)
    assert [player["deaths"] for player in found["players"]] == [player["deaths"] for player in stored["players"]]


def test_a_sweep_comes_back_from_its_mirror(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "sweep_mirror", "mirror")
    with Study.opened(config("train", "run_dir=sweep", "mirror=mirror"), Progress()) as study:
        trials = study.record.trials
        assert [(each.values, each.status, each.objective) for each in trials] == [({"seed": 5}, "finished", 0.25)]
        (run,) = study.runs_of(next(study.open_trials()))
    assert (run["seed"], run["env"]["food_reward"], run["algo"]["optimizer"]) == (6, 0.003, "adam")


def test_a_users_env_is_read_as_its_run_read_it(tmp_path):
    """That run flattened an image in a Dict, which a new run takes as planes."""
    assert results_of(tmp_path, f"players=[{STORED / 'run_custom'}]")["players"][0]["return_mean"] == 1.2
    with pytest.raises(gridarena.InputError, match=r"env\._layout_: got 'whole'"):
        gridarena.train("env=custom", "env.id=CartPole-v1", "env._layout_=whole", f"run_dir={tmp_path}/run")
