"""Several games in one run."""

import pytest

import gridarena
from gridarena import InputError
from tests.support import TINY, assert_same, make_task, metrics_of

MIX = "env_mix=[{size:[7,7],team_snakes_count:1},{},{size:[13,13],teams_count:4}]"
LEAGUE = ("opponents.past_policies=1", "opponents.freeze_every_steps=500", "replay.pool_size=50")
SAME = (*TINY, MIX, *LEAGUE, "algo.anneal_steps=6000", "evaluation.every_seconds=null", "evaluation.sample=false")


def parts_in(line):
    return {int(name.split("/")[1]) for name in line if name.startswith("env_mix/")}


def test_its_parts_take_turns_with_equally_many_seats_and_env_itself_is_judged(tmp_path):
    task = make_task(MIX)
    assert [(len(source.agents), task.games_of(source)) for source in task.sources_in(0)] == [(2, 32), (4, 16), (8, 8)]
    run = gridarena.train(*SAME, "stop.steps=6000", f"run_dir={tmp_path}")
    for line in run.metrics:
        assert parts_in(line) == {(line["iteration"] - 1) % 3}
    assert (run.policy.env["size"], run.policy.env["teams_count"]) == ([9, 9], 2)


@pytest.mark.parametrize("method", ["algo=ppo", "algo=qmix", "algo.critic=central"])
def test_a_resume_goes_on_with_the_games_of_every_part(tmp_path, method):
    whole = gridarena.train(*SAME, method, "stop.steps=6000", f"run_dir={tmp_path}/whole")
    gridarena.train(*SAME, method, "stop.steps=2500", f"run_dir={tmp_path}/halves")
    halves = gridarena.train(f"run_dir={tmp_path}/halves", "stop.steps=6000")
    assert_same(halves.policy.weights, whole.policy.weights)


def test_runners_play_it_too(commands):
    commands.run("train", *SAME, "cluster.runners=1", "cluster.overlap=true", "stop.steps=3000", "run_dir=run")
    assert list(map(parts_in, metrics_of(commands.folder / "run")[:4])) == [{0}, {1}, {2}, {0}]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["env_mix=[{},{sise:[7,7]}]"], r"env_mix\.1\.sise: unknown key"),
        (["env_mix=[{size:[7,7]}]", "env.view=planes"], r"env_mix\.0: .* changes what the network sees"),
        (["env_mix=[{teams_count:3}]", "algo.policies=per_team"], r"env_mix\.0: with algo\.policies=per_team"),
    ],
)
def test_a_part_that_does_not_fit_is_refused_by_name(typed, message):
    with pytest.raises(InputError, match=message):
        make_task(*typed)
