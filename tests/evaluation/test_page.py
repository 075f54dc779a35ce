"""The report in a real, headless Chromium."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import gridarena
from tests.servers import program
from tests.support import results_of, untrained_policy

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser
        browser.close()


@pytest.fixture
def report(browser, tmp_path, request):
    """Evaluates, and opens the page. It must make no request and no complaint."""
    page, trouble = browser.new_page(viewport={"width": 1240, "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("request", lambda asked: asked.url.startswith(("data:", tmp_path.as_uri())) or trouble.append(asked.url))

    def open_report(*overrides):
        found = results_of(tmp_path, "html=true", *overrides)
        (alone := tmp_path / "alone").mkdir()
        page.goto((tmp_path / "out/report.html").rename(alone / "report.html").as_uri())
        expect(page.locator("#viewer")).to_be_visible()
        return page, found

    yield open_report
    if folder := os.environ.get("GRIDARENA_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    page.close()
    assert trouble == []


def board(page):
    return page.evaluate("document.getElementById('board').toDataURL()")


def test_the_tables_the_curves_and_every_control(report, trained_run, tmp_path):
    page, found = report(f"players=[{trained_run[0]},flood_fill,random]", "replays=4", "env.max_steps=300")
    ranked = sorted(found["players"], key=lambda player: -player["rating"])
    expect(page.locator("#leaderboard tbody th")).to_have_text([player["name"] for player in ranked])
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text(f"{ranked[0]['win_rate']:.1%}")
    expect(page.locator("#matrix")).to_contain_text(f"{found['matrix']['score'][0][1]:.1%}")
    before = page.locator("polyline").get_attribute("points")
    page.select_option("#metric", label="train/entropy")
    assert page.locator("polyline").get_attribute("points") != before

    turn, start = page.locator("#turn"), board(page)
    page.click("#forward")
    expect(turn).to_contain_text("turn 1 of")
    assert board(page) != start
    page.keyboard.press("ArrowLeft")
    page.click("#back")
    expect(turn).to_contain_text("turn 0 of")
    assert board(page) == start
    page.locator("#scrub").fill("3")
    expect(turn).to_contain_text("turn 3 of")
    page.click("#play")
    page.wait_for_function("() => document.getElementById('scrub').valueAsNumber > 4")
    page.select_option("#game", index=1)
    expect(page.locator("#play")).to_have_text("Play")

    page.click("#loss")
    failing = page.locator(".seat.failing", has_text=str(trained_run[0])).first
    expect(failing).to_contain_text("dies:")
    agent, number = (
        failing.locator("small").inner_text(),
        page.locator("#game option:checked").inner_text().split(":")[0],
    )
    replay, policy = (
        gridarena.load_replay(tmp_path / f"out/replays/{number}.json"),
        gridarena.load_policy(trained_run[0]),
    )
    observations, infos = policy.make_env().restore(replay.snapshot(int(page.locator("#scrub").input_value())))
    shown = [float(text[:-1]) / 100 for text in failing.locator(".move > :last-child").all_inner_texts()]
    np.testing.assert_allclose(sorted(shown), sorted(policy.probabilities(observations, infos)[agent]), atol=1e-3)
    expect(failing.locator(".masked")).to_have_count(5 - int(infos[agent]["action_mask"].sum()))
    expect(failing.locator(".note")).to_contain_text("value")


@pytest.mark.parametrize(
    "game",
    [
        ("env=solo_snake",),
        ("env=mini_pacman", "safety=shield"),
        ("env=pacman",),
        ("env=mini_pacman_with_coins",),
        ("env=pacman_with_coins",),
        ("env=custom", "env._target_=examples.treasure_hunt.TreasureHunt"),
    ],
    ids=lambda game: game[0][4:],
)
def test_every_game_is_drawn(report, tmp_path, game):
    page, _ = report(f"players=[{untrained_policy(tmp_path / 'policy', *game)},random]", "replays=2", "sample=true")
    start = board(page)
    page.locator("#scrub").fill(str(int(page.locator("#scrub").get_attribute("max")) - 1))
    page.wait_for_function("start => document.getElementById('board').toDataURL() !== start", arg=start)
    expect(page.locator(".move.taken").filter(has_text="%")).to_have_count(1)


def test_names_and_transcripts_stay_text(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    untrained_policy(tmp_path / HOSTILE, "env=ffa_snake")
    page, _ = report(f"players=[text:tests.toys.go_up,{HOSTILE}]", "env.num_players=2", "games=2")
    expect(page.locator("#leaderboard")).to_contain_text(HOSTILE)
    expect(page.locator(".reply")).to_have_text([HOSTILE, "<script>alert(1)</script> I go [up]"])
    page.locator(".exchange summary").first.click()
    expect(page.get_by_text("This is turn 1.").first).to_be_visible()
    expect(page.locator("img")).to_have_count(0)
