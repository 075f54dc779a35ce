"""What format 1 stored has to open for ever. Never write these files again: add new ones beside them."""

import json
import shutil

import numpy as np
import pytest
import yaml

import gridarena
from gridarena import archive
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.tournament.matches import play, schedule
from gridarena.files import write_files
from gridarena.keys import changed
from gridarena.training import command
from gridarena.training.algorithms.algorithm import Schedule
from gridarena.training.collect.league import League
from gridarena.training.config import TrainConfig
from gridarena.training.distributed.brief import Brief
from gridarena.training.distributed.learner import Learner
from gridarena.training.hooks import Hooks
from gridarena.training.runs.folder import RunFolder
from gridarena.training.runs.mirror import Mirror
from gridarena.training.sweeps.record import Record
from tests.servers import json_server
from tests.support import ROOT, TINY, assert_same, config, make_task, metrics_of, results_of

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


def test_a_run_resumes(commands):
    run = shutil.copytree(STORED / "run", commands.folder / "run")
    before = metrics_of(run)
    printed = commands.run("train", "--config-dir", "run", "--config-name", "config", "stop.steps=3000").stdout
    assert "Resuming" in printed
    assert metrics_of(run)[: len(before)] == before
    assert metrics_of(run)[len(before)]["replay/pool_size"] > 0
    other = ("replay.fraction=0.5", "stop.steps=6000")  # as when a game's default has changed
    commands.run("train", "--config-dir", "run", "--config-name", "config", *other)
    assert metrics_of(run)[-1]["replay/step_share"] > metrics_of(run)[len(before)]["replay/step_share"]


@pytest.mark.parametrize("name", ["run", "run_ffa_pettingzoo", "run_shield_runners"])
def test_a_checkpoint_gives_its_games_its_pool_and_its_optimizer(tmp_path, name):
    folder = RunFolder(shutil.copytree(STORED / name, tmp_path / name))
    old = archive.unpack(max(folder.path.glob("checkpoints/*")).read_bytes())["algorithm"]
    checkpoint = folder.newest_checkpoint(pytest.fail)
    new, learner = checkpoint["algorithm"], Learner(Brief(TrainConfig.parse(checkpoint["config"]), Hooks(), {}))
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


def test_a_sweep_goes_on_from_its_mirror(tmp_path):
    mirror = shutil.copytree(STORED / "sweep_mirror", tmp_path / "mirror")
    files = Mirror(str(mirror), ["sweep.json"], print).fetch(None)
    write_files(tmp_path, files)
    record = Record.open(tmp_path, config := json.loads(files["sweep.json"])["config"])
    record.require_same(config, tmp_path)
    assert [(trial.values, trial.status, trial.objective) for trial in record.trials] == [
        ({"seed": 5}, "finished", 0.25)
    ]


def test_a_users_env_is_read_as_its_run_read_it(commands):
    """That run flattened an image in a Dict, which a new run takes as planes."""
    run = shutil.copytree(STORED / "run_custom", commands.folder / "run_custom")
    assert results_of(commands.folder, f"players=[{run}]")["players"][0]["return_mean"] == 1.2
    before = metrics_of(run)
    shutil.copy(run / "config.yaml", commands.folder / "first.yaml")
    commands.run("train", "--config-dir", ".", "--config-name", "first", "stop.steps=1600")
    assert len(metrics_of(run)) > len(before)
    assert gridarena.load_policy(run).description.network.inputs.shape == (6 * 9 * 3 + 9,)


def test_a_run_keeps_the_central_critic_that_it_began_with(tmp_path):
    run = shutil.copytree(STORED / "run_central", tmp_path / "run")
    (before,), settings = gridarena.load_policy(run).weights, yaml.safe_load((run / "config.yaml").read_text())
    assert settings["algo"]["critic"] == "central"
    del settings["defaults"]
    assert TrainConfig.of_command(settings).algo.critic == "teammates"
    del settings["provenance"]  # as the first command gave it
    with pytest.warns(UserWarning, match="now called teammates"):
        command.run(changed(settings, {"run_dir": str(run), "stop.steps": 1000}))
    (after,) = gridarena.load_policy(run).weights
    assert after.keys() == before.keys()
    assert 0 < np.abs(after["critic.0.weight"] - before["critic.0.weight"]).max() < 0.05


def test_a_run_keeps_battlesnakes_former_defaults_whenever_its_command_is_given_again(tmp_path):
    def settings_after(*overrides):
        command.run(config("train", *TINY, f"run_dir={tmp_path}", *overrides))
        settings = yaml.safe_load((tmp_path / "config.yaml").read_text())
        return [settings[name] for name in ("env", "opponents", "replay", "algo")]

    first = settings_after("experiment=battlesnake_plain", "algo.lr_final=1e-4", "stop.steps=500")
    for steps in (1500, 2500):
        with pytest.warns(UserWarning, match="battlesnake_plain.*algo.optimizer=adam"):
            assert settings_after(f"stop.steps={steps}") == first
    assert metrics_of(tmp_path)[-1]["agent_steps"] >= 2500
    with pytest.raises(gridarena.InputError, match=r"env\.kill_reward: got 0\.7"):
        settings_after("env.kill_reward=0.7")


def test_a_run_of_today_is_not_taken_for_an_old_one(tmp_path):
    command.run(config("train", *TINY, f"run_dir={tmp_path}", "env.kill_reward=0", "stop.steps=500"))
    with pytest.raises(gridarena.InputError, match=r"env\.kill_reward: got 0\.5"):
        command.run(config("train", *TINY, f"run_dir={tmp_path}", "stop.steps=1500"))


@pytest.mark.parametrize("distances", [["replay.max_distance=3"], ["replay.min_distance=6", "replay.max_distance=7"]])
def test_replay_distances_that_fitted_the_former_defaults_still_fit(distances):
    assert make_task("replay.fraction=0.25", *distances).config.replay.snapshot_every == 2
