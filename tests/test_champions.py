"""The shipped policies play as the docs say. They are stored policies too, so this guards that format."""

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import gridarena
from gridarena.config_files import CONFIGS
from gridarena.envs.registry import make_source
from gridarena.models.places import CHAMPIONS, champion_names, champion_of
from gridarena.training.checks import checked_task
from gridarena.training.config import TrainConfig
from tests.support import results_of

THREE_TEAMS = ("env.size=[11,11]", "env.teams_count=3")


@pytest.mark.parametrize(
    ("arguments", "least"),
    [
        (["env=battlesnake", "players=[champion,flood_fill]", "games=100"], 0.85),
        (["players=[champion:battlesnake_bare,flood_fill]", "games=200"], 0.7),
        (["players=[champion:battlesnake,flood_fill]", *THREE_TEAMS, "games=24"], 0.75),
        (["env=solo_snake", "env.width=10", "env.height=10", "players=[champion]", "games=40"], 0.9),
        (["env=official_battlesnake", "players=[champion,flood_fill]", "games=100"], 0.8),
        (["env=solo_snake", "players=[champion]", "games=8"], 0.6),
    ],
)
def test_a_champion_is_strong(tmp_path, arguments, least):
    champion = results_of(tmp_path, *arguments, "replays=0")["players"][0]
    assert champion["win_rate"] > least


def test_the_shielded_champion_takes_the_coins_and_never_meets_the_ghost(tmp_path):
    found = results_of(tmp_path, "players=[champion:pacman_with_coins,random]", "games=40", "replays=0")
    champion, careless = found["players"]
    assert champion["score_mean"] > 133
    assert champion["violation_rate"] == 0 < careless["violation_rate"]


def test_the_free_for_all_champion_ranks_above_flood_fill(tmp_path):
    """Each has two of the four seats, so an equal player has a mean rank of 2.5, less what ties take off both."""

    def against_flood_fill(first):
        return results_of(tmp_path, "env=ffa_snake", f"players=[{first},flood_fill]", "games=400", "replays=0")[
            "players"
        ]

    champion, flood_fill = against_flood_fill("champion")
    assert champion["win_rate"] > 0.58
    assert champion["rank_mean_ci"][1] < flood_fill["rank_mean_ci"][0]
    equal, flood_fill = against_flood_fill("flood_fill")
    assert equal["rank_mean_ci"][1] > flood_fill["rank_mean_ci"][0]


def test_each_comes_with_the_config_that_made_it_and_all_fit_in_5_mb():
    assert len(champion_names()) == 11
    for name in champion_names():
        with initialize_config_dir(str(CHAMPIONS / name), version_base="1.3"):
            stored = compose("config", [f"hydra.searchpath=[file://{CONFIGS}]"])
        task = checked_task(TrainConfig.of_command(OmegaConf.to_container(stored)))
        assert task.description.network == gridarena.load_policy(f"champion:{name}").description.network
    assert sum(path.stat().st_size for path in CHAMPIONS.rglob("*")) < 5e6


@pytest.mark.parametrize(
    ("game", "options", "name"),
    [
        ("battlesnake", {}, "battlesnake"),
        ("battlesnake", {"hints": False, "kill_reward": 0.5, "teammate_death_reward": -0.3}, "battlesnake"),
        ("official_battlesnake", {}, "official_duel"),
        ("official_battlesnake", {"num_snakes": 4}, "official_standard"),
        ("ffa_snake", {}, "ffa_snake_territory"),
        ("solo_snake", {}, "solo_15x20_bare"),
        ("solo_snake", {"view_radius": 3, "hints": True}, "solo_15x20_bare"),
        ("solo_snake", {"width": 10, "height": 10, "hints": False}, "solo_10x10"),
    ],
)
def test_a_games_champion_is_the_best_for_its_board_whatever_the_view(game, options, name):
    assert champion_of(make_source({"name": game, **options})) == f"champion:{name}"


def test_a_champion_plays_in_a_gymnasium_loop():
    policy = gridarena.load_policy("champion:solo_10x10")
    env = policy.make_gymnasium_env()
    (observation, info), is_over = env.reset(seed=0), False
    policy.reset(seed=0)
    while not is_over:
        observation, _, terminated, truncated, info = env.step(policy.predict(observation, info))
        is_over = terminated or truncated
    assert info["score"] > 90


def test_a_shielded_champions_env_keeps_the_games_own_methods():
    env = gridarena.load_policy("champion:pacman_with_coins").make_gymnasium_env()
    assert env.cost_fn({"ghost"}) == gridarena.parallel_env("pacman_with_coins").cost_fn({"ghost"}) == 1
