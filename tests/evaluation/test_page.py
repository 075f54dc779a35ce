"""The report in a real, headless Chromium."""

import contextlib
import json
import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import gridarena
from gridarena.envs.snakes.drawing import seat_colors
from gridarena.evaluation.records.command import import_command
from gridarena.models.storage import save_policy
from tests.evaluation.test_language import completion, prompt_of, steady
from tests.servers import json_server, program
from tests.support import config, read_csv, results_of, two_methods, untrained_policy

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser
        browser.close()


both_widths = pytest.mark.parametrize("report", [1240, 375], indirect=True)


@pytest.fixture
def report(browser, tmp_path, request):
    """Evaluates, and opens the page. It must make no request and no complaint."""
    page, trouble = browser.new_page(viewport={"width": getattr(request, "param", 1240), "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("request", lambda asked: asked.url.startswith(("data:", tmp_path.as_uri())) or trouble.append(asked.url))

    def open_report(*overrides, unfinished=False):
        with pytest.raises(SystemExit) if unfinished else contextlib.nullcontext():
            results_of(tmp_path, "html=true", *overrides)
        found = json.loads((tmp_path / "out/results.json").read_text())
        (alone := tmp_path / "alone").mkdir()
        page.goto((tmp_path / "out/report.html").rename(alone / "report.html").as_uri())
        expect(page.locator("#viewer")).to_be_visible()
        return page, found

    yield open_report
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("GRIDARENA_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    page.close()
    assert trouble == []


def board(page):
    return page.evaluate("document.getElementById('board').toDataURL()")


@both_widths
def test_the_tables_the_curves_and_every_control(report, trained_run, tmp_path):
    page, found = report(f"players=[{trained_run[0]},flood_fill,random]", "replays=4", "env.max_steps=300")
    ranked = sorted(found["players"], key=lambda player: -player["rating"])
    expect(page.locator("#leaderboard tbody th")).to_have_text([player["name"] for player in ranked])
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text(f"{ranked[0]['win_rate']:.1%}")
    expect(page.locator("#matrix")).to_contain_text(f"{found['matrix']['score'][0][1]:.1%}")
    low, high = found["matrix"]["score_ci"][0][1]
    expect(page.locator("#matrix")).to_contain_text(f"{100 * low:.1f} to {100 * high:.1f}")
    expect(page.locator("#leaderboard")).to_contain_text("A rating is a strength on the Elo scale")
    before = page.locator("#chart polyline").get_attribute("points")
    page.select_option("#metric", label="train/entropy")
    assert page.locator("#chart polyline").get_attribute("points") != before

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
    words = failing.locator(".fate").inner_text().removeprefix("then: ")
    for place in ("#cause", "#verdict", "#game option:checked"):
        expect(page.locator(place)).to_contain_text(words)
    expect(page.locator("#deaths thead")).to_contain_text(words.partition(" (")[0])
    page.click("#forward")
    expect(page.locator(".seat", has_text=str(trained_run[0])).filter(has_text=words).first).to_be_visible()
    page.click("#back")
    if failing.locator("button").count():
        agent = failing.locator("small").inner_text()
        failing.locator("button").click()
        failing = page.locator(".seat", has_text=agent)
    agent, number = (
        failing.locator("small").inner_text(),
        page.locator("#game option:checked").inner_text().split(":")[0],
    )
    replay, policy = (
        gridarena.load_replay(tmp_path / f"out/replays/{number}.json"),
        gridarena.load_policy(trained_run[0]),
    )
    observations, infos = policy.make_env().restore(replay.snapshot(int(page.locator("#scrub").input_value())))
    shown = [float(text[:-1] or 0) / 100 for text in failing.locator(".move > :last-child").all_inner_texts()]
    chances = np.bincount(infos[agent]["action_moves"], policy.probabilities(observations, infos)[agent], 5)
    np.testing.assert_allclose(shown, chances, atol=1e-3)
    allowed = infos[agent]["action_moves"][infos[agent]["action_mask"] == 1]
    expect(failing.locator(".move:not(.masked)")).to_have_count(len(allowed))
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
    expect(page.locator(".seat", has_text="%").locator(".move.taken")).to_have_count(1)


@both_widths
def test_names_and_transcripts_stay_text(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    untrained_policy(tmp_path / HOSTILE, "env=ffa_snake")
    page, _ = report(f"players=[text:tests.toys.go_up,{HOSTILE}]", "env.num_players=2", "games=2")
    expect(page.locator("#leaderboard")).to_contain_text(HOSTILE)
    expect(page.locator(".reply")).to_have_text([HOSTILE, "<script>alert(1)</script> I go [up]"])
    page.locator(".exchange summary").first.click()
    expect(page.get_by_text("This is turn 1.").first).to_be_visible()
    expect(page.locator(".exchange .note")).to_have_text(["reply with no move", "reply"])
    expect(page.locator("img")).to_have_count(0)


def go_to(page, turn):
    page.locator("#scrub").fill(str(turn))


@both_widths
@pytest.mark.parametrize("game", ["battlesnake", "official_battlesnake"])
def test_a_trapped_snake_has_no_safe_move_and_a_last_real_choice(report, tmp_path, game):
    size = ["env.size=[5,5]", "env.team_snakes_count=1"] if game == "battlesnake" else ["env.width=5", "env.height=5"]
    policy = untrained_policy(tmp_path / "policy", f"env={game}", *size)
    page, _ = report(f"players=[{policy},flood_fill]", "replays=12", "sample=true")
    card = page.locator(".seat", has_text=policy)
    for _ in range(12):
        page.click("#loss")
        if card.locator(".trapped").count():
            break
    expect(card).to_contain_text("no safe move")
    expect(card).to_contain_text("sampled")
    expect(page.locator("#leaderboard")).to_contain_text("Actions were sampled from the policy")
    expect(card.locator(".move:not(.masked)")).to_have_count(0)
    expect(card).not_to_contain_text("%")

    trapped, seat = int(page.locator("#scrub").input_value()), int(card.locator("small").inner_text().split("_")[1])
    number = page.locator("#game option:checked").inner_text().split(":")[0]
    replay = gridarena.load_replay(tmp_path / f"out/replays/{number}.json")

    def free_cells(turn):
        snakes = replay.position(turn)["snakes"]
        (x, y), taken = snakes[seat]["body"][0], [cell for snake in snakes for cell in snake["body"][:-1]]
        near = [x + 1, y], [x - 1, y], [x, y + 1], [x, y - 1]
        return sum(0 <= min(cell) <= max(cell) < 5 and cell not in taken + snakes[seat]["body"][1:2] for cell in near)

    assert free_cells(trapped) == 0
    expect(page.locator("#value-chart polyline")).to_have_count(1)
    assert len(page.locator("#value-chart polyline").get_attribute("points").split()) == trapped + 1
    cursor = page.locator(".cursor").get_attribute("x1")
    card.locator("button").click()
    assert int(page.locator("#scrub").input_value()) == max(turn for turn in range(trapped) if free_cells(turn) > 1)
    page.locator("#value-chart").click(position={"x": float(cursor), "y": 50})
    expect(page.locator("#turn")).to_contain_text(f"turn {trapped} of")


@both_widths
def test_a_loss_on_score_has_its_cause_and_a_draw_is_no_loss(report, tmp_path):
    game = "env=ffa_snake", "env.num_players=2", "env.max_turns=6"
    page, found = report(*game, "players=[random,greedy]", "keep_games=" + str(list(range(20))).replace(" ", ""))
    first, second = found["players"]
    assert first["draw_rate"] > 0
    losses = round(20 * second["win_rate"])
    expect(page.locator("#loser option").first).to_have_text(f"random ({losses} of {losses} here)")
    expect(page.locator("#game option", has_text="a draw")).to_have_count(round(20 * first["draw_rate"]))
    expect(page.locator("#game option", has_text="random: behind on score")).to_have_count(first["losses_on_score"])
    expect(page.locator("#deaths")).to_contain_text("behind on score")
    page.click("#loss")
    expect(page.locator("#cause")).to_have_text(re.compile(r"random lost on turn 5: behind on score, \d to \d"))


@both_widths
def test_pacmans_loss_is_its_first_collision_and_the_window_is_explained(report, tmp_path):
    page, _ = report(
        "env=mini_pacman_with_coins", "env.max_steps=700", "players=[random]", "replays=1", "keep_games=[1,2]"
    )
    page.click("#loss")
    replay = gridarena.load_replay(tmp_path / f"out/replays/{page.locator('#game').input_value()}.json")
    costs = [each.costs.any() for each in replay.play_back(replay.game.simulator(1)) if each]
    assert sum(costs[:300]) > 1
    expect(page.locator("#cause")).to_have_text(f"random lost on turn {costs.index(True)}: collided")
    expect(page.locator("#turn")).to_contain_text(f"turn {costs.index(True)} of")
    expect(page.locator("#window")).to_contain_text("holds 300 turns of a long game")


@both_widths
def test_a_shield_is_named_and_the_moves_that_it_removed_are_marked(report, tmp_path):
    policy = untrained_policy(tmp_path / "policy", "env=mini_pacman_with_coins", "safety=shield", "env.max_steps=60")
    page, found = report(f"players=[random,{policy}]", "replays=0", "keep_games=[20]")
    expect(page.locator("#leaderboard")).to_contain_text("played inside a shield, which keeps its risk at or below 0.")
    expect(page.locator("#leaderboard")).to_contain_text("Actions were sampled")
    ranked = sorted(found["players"], key=lambda row: -row["return_mean"])
    expect(page.locator("#leaderboard tbody th")).to_have_text([row["name"] for row in ranked])
    replay = gridarena.load_replay(tmp_path / "out/replays/20.json")
    simulator = replay.game.simulator(1)
    removed = [(~simulator.allowed).sum() for _ in replay.play_back(simulator)][:-1]
    go_to(page, np.argmax(removed))
    assert max(removed) > 0
    expect(page.locator(".masked .removed")).to_have_count(int(max(removed)))
    expect(page.locator(".seat")).to_contain_text("inside a shield")


@both_widths
def test_after_a_click_the_keys_work_the_game_and_after_tab_the_control(report):
    page, _ = report("env=battlesnake", "players=[flood_fill,flood_fill]", "env.max_steps=100", "games=3")
    turn, game = page.locator("#turn"), page.locator("#game")
    game.click()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect(turn).to_contain_text("turn 1 of")
    expect(game).to_have_value("0")
    page.click("#back")
    page.keyboard.press(" ")
    expect(page.locator("#play")).to_have_text("Pause")
    page.keyboard.press(" ")
    go_to(page, 5)
    page.click("#play")
    page.click("#play")
    before = int(page.locator("#scrub").input_value())
    page.keyboard.press("Tab")
    page.keyboard.press(" ")
    expect(turn).to_contain_text(f"turn {before + 1} of")
    expect(page.locator("#play")).to_have_text("Play")


@both_widths
def test_methods_across_seeds_their_curves_and_a_narrow_screen(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_methods(tmp_path / "an_experiment_of_mine")
    page, found = report("players=[an_experiment_of_mine/runs/*,random]", "env.size=[6,6]", "games=6", "replays=1")
    best = max(found["across_seeds"], key=lambda row: row["win_rate"])
    expect(page.locator("#seeds tbody tr").first).to_contain_text(
        f"{best['name']}, against random3{best['win_rate']:.1%}"
    )
    expect(page.locator("#seeds")).to_contain_text("A few seeds cannot show")
    expect(page.locator("#improvements")).to_contain_text(f"{found['improvements'][0]['improvement_rate']:.1%}")
    page.locator("#leaderboard button", has_text="score").click()
    scores = [float(text.split()[0]) for text in page.locator("#leaderboard td:nth-child(6)").all_inner_texts()]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]

    assert [row["name"] for row in found["across_seeds"]] == ["method=a", "method=b"]
    assert found["improvements"][0]["improvement_rate"] >= 0.5
    expect(page.locator("#leaderboard")).to_contain_text("These games share 6 seeds. With under 100,")
    strokes = page.locator("#chart polyline").evaluate_all("lines => lines.map(line => line.getAttribute('stroke'))")
    assert strokes == [strokes[0]] * 3 + [strokes[3]] * 3 != strokes[::-1]
    expect(page.locator("#legend li")).to_have_text(["method=a (3 runs)", "method=b (3 runs)"])
    for chart in page.locator("svg").all():
        box = chart.bounding_box()
        assert 250 < box["width"] <= page.viewport_size["width"] - box["x"]
    colors = page.locator(".seat").evaluate_all("cards => cards.map(card => getComputedStyle(card).borderLeftColor)")
    assert colors == [f"rgb{color}" for color in seat_colors([0, 0, 1, 1])]
    lines_of_each_word = """all => all.flatMap(name => [...name.childNodes].filter(node => node.data?.includes("_")))
        .map(word => { const range = new Range(); range.selectNode(word); return range.getClientRects().length; })"""
    assert set(page.locator("tbody th, .seat h3, #legend li").evaluate_all(lines_of_each_word)) == {1}


def test_an_early_loss_in_a_long_game_is_shown(report):
    game = "env=official_battlesnake", "env.num_snakes=3", "env.width=19", "env.height=19", "env.max_steps=600"
    page, _ = report(*game, "players=[random,minimax@60,minimax@60]", "games=2", "replays=2")
    page.click("#loss")
    turn, turns = map(int, re.findall(r"\d+", page.locator("#turn").inner_text()))
    assert turn + 300 < turns
    expect(page.locator("#cause")).to_contain_text(f"random lost on turn {turn}:")


def test_the_engine_shows_its_value_and_the_line_that_it_expects(report):
    page, _ = report("env=official_battlesnake", "players=[engine@500,random]", "games=2", "replays=1")
    card = page.locator(".seat", has_text="engine@500")
    expect(card).to_contain_text(re.compile(r"value 0\.[3-6]\d"))
    own = card.locator(".line", has_text=card.locator("h3 small").inner_text()).inner_text().split()[1:]
    taken = card.locator(".taken").inner_text().split()[0]
    assert len(own) > 2
    assert own[0] == {"up": "↑", "down": "↓", "left": "←", "right": "→"}[taken]
    expect(page.locator(".seat", has_text="random").locator(".line")).to_have_count(0)


def test_imported_games_are_shown(browser, tmp_path):
    env = gridarena.parallel_env("official_battlesnake", ruleset="royale", shrink_every=1)
    env.reset(seed=0)
    lines = [env.request("snake_0")]
    while env.agents:
        env.step({"snake_0": 0, "snake_1": env.action_masks("snake_1").index(True)})
        lines.append(env.request("snake_0"))
    (tmp_path / "a.jsonl").write_text(
        "\n".join(map(json.dumps, lines)).replace('"name": "snake_0"', f'"name": "{HOSTILE}"')
    )
    import_command(config("import", f"files=[{tmp_path}/a.jsonl]", f"out={tmp_path}", "player=champion"))
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.click("#loss")
        expect(page.locator("#cause")).to_have_text(f"{HOSTILE} lost on turn {len(lines) - 2}: hit the wall")
        expect(page.locator("#value-chart polyline")).to_have_count(2)


def test_tiny_returns_and_values_keep_their_digits(report, tmp_path):
    rewards = [f"env.{name}_reward=1e-8" for name in ("step", "food", "crash", "win")]
    policy = gridarena.load_policy(untrained_policy(tmp_path / "policy", "env=solo_snake"))
    for name in ("critic.weight", "critic.bias"):
        policy.weights[0][name] = policy.weights[0][name] * 1e-6
    save_policy(policy, tmp_path / "policy")
    page, _ = report(f"players=[{tmp_path / 'policy'}]", *rewards, "env.width=4", "env.height=4", "replays=1")
    for place in ("#leaderboard [data-heading=return]", ".seat .note", "#value-chart"):
        expect(page.locator(place)).to_contain_text(re.compile(r"\de-\d"))


@both_widths
def test_each_player_has_some_losses_here_and_the_rest_can_be_had(report, tmp_path):
    game = "env=battlesnake", "players=[flood_fill,random,greedy]", "replays=5"
    page, _ = report(*game)
    lost = [
        int(row["game"])
        for row in read_csv(tmp_path / "out/games.csv")
        if any((row[f"snake_{team}_0.player"], row[f"snake_{team}_0.rank"]) == ("greedy", "2") for team in "01")
    ]
    page.select_option("#loser", index=2)
    here = [int(path.stem) for path in (tmp_path / "out/replays").iterdir() if int(path.stem) in lost]
    expect(page.locator("#loser option").last).to_have_text(f"greedy ({len(here)} of {len(lost)} here)")
    expect(page.locator("#loser option", has_text="(0 of")).to_have_count(
        page.locator("#loser option", has_text="of 0").count()
    )
    more = re.search(r"keep_games=\[[\d,]+\]", page.locator("#rest").inner_text())[0]
    results_of(tmp_path, *game, more)
    now = [path for path in (tmp_path / "out/replays").iterdir() if int(path.stem) in lost]
    assert len(now) == min(len(lost), len(here) + 20) > len(here) > 0


WAYS = {(0, -1): "up", (0, 1): "down", (-1, 0): "left", (1, 0): "right"}
MOVES_MARKED = (
    """() => [...document.querySelectorAll(".seat")].map(card => card.querySelector(".taken span")?.textContent)"""
)


@pytest.mark.parametrize("game", ["battlesnake", "ffa_snake", "solo_snake"])
def test_a_card_marks_the_way_that_its_snake_went(report, tmp_path, game):
    """In two of them, `random` also asks for the reverse and for no move, which both keep its heading."""
    sizes = {"battlesnake": "env.size=[7,7]", "ffa_snake": "env.preset=small", "solo_snake": "env.width=6"}
    page, _ = report(f"env={game}", sizes[game], "players=[random]", "games=1")
    replay = gridarena.load_replay(tmp_path / "out/replays/0.json")
    for turn in range(min(replay.turns, 25)):
        go_to(page, turn)
        before, after = (replay.position(each)["snakes"] for each in (turn, turn + 1))
        for marked, old, new in zip(page.evaluate(MOVES_MARKED), before, after, strict=True):
            assert bool(marked) == bool(old["body"])
            if new["body"] and new["body"] != old["body"]:
                assert marked == WAYS[tuple(np.subtract(new["body"][0], old["body"][0]))] + " \u25c2"


def test_a_card_marks_the_way_that_pacman_went(report, tmp_path):
    page, _ = report("env=mini_pacman_with_coins", "env.max_steps=25", "players=[random]", "games=1")
    replay, notes = gridarena.load_replay(tmp_path / "out/replays/0.json"), []
    maze, simulator = replay.game.maze, replay.game.simulator(1)
    cells = [divmod(maze.cell_of[simulator.state.agent[0]], maze.columns)[::-1] for _ in replay.play_back(simulator)]
    for turn, step in enumerate(np.diff(cells, axis=0)):
        go_to(page, turn)
        assert page.evaluate(MOVES_MARKED) == [WAYS.get(tuple(step), "none") + " \u25c2"]
        notes += page.locator(".made").all_inner_texts()
    assert any(note.startswith("asked for none, which the rules made") for note in notes)


@both_widths
def test_a_collision_names_the_other_snake_and_the_end_names_the_winner(report, tmp_path):
    page, _ = report("env=battlesnake", "env.size=[5,5]", "players=[random+greedy,random]", "replays=20")
    verdicts, said = page.locator("#game option").all_inner_texts(), set()
    for number in range(20):
        page.select_option("#game", index=number)
        replay = gridarena.load_replay(tmp_path / f"out/replays/{number}.json")
        go_to(page, replay.turns)
        for seat, card in enumerate(page.locator(".seat").all_inner_texts()):
            if found := re.search(r"(hit a snake|head-on) \(its (teammate|rival) snake_(\d)_(\d)", card):
                said.add(found.groups()[:2])
                assert (found[2] == "teammate") == (int(found[3]) == seat // 2)
                last = max(turn for turn in range(replay.turns) if replay.position(turn)["snakes"][seat]["body"])
                ours, theirs = (
                    replay.position(last)["snakes"][each]["body"] for each in (seat, 2 * int(found[3]) + int(found[4]))
                )
                reach = np.abs(np.subtract(theirs, ours[0])).sum(axis=1)
                assert reach[0] == 2 if found[1] == "head-on" else reach.min() == 1
            else:
                assert not re.search("hit a snake|head-on", card)
        results = page.locator(".result").all_inner_texts()
        assert sorted(results) == (["drew"] * 4 if "a draw for" in verdicts[number] else ["lost", "lost", "won", "won"])
        if "won" in results:
            winner = "random+greedy" if replay.players[results.index("won") + 1] == "greedy" else "random"
            expect(page.locator("#verdict")).to_contain_text(f"won by {winner};")
    assert {("head-on", "teammate"), ("head-on", "rival")} <= said


def moody(request):
    """On turn 2 it rambles at first, and from turn 4 on it talks nonsense."""
    prompt = prompt_of(request)
    if "This is turn 2." in prompt and "too long" not in prompt:
        return completion("Let me think. " * 40, "length")
    return completion("Hm.") if "This is turn 4." in prompt else steady(request)


@both_widths
def test_a_language_models_turns_its_cut_off_reply_and_its_forfeit(report):
    with json_server(moody) as url:
        page, _ = report(
            "env=ffa_snake", "env.num_players=2", "players=[llm:model,greedy]", "games=2", f"llm.url={url}/v1"
        )
    page.select_option("#game", label=page.locator("#game option", has_text="forfeited").inner_text())
    page.locator(".exchange summary").click()
    page.locator("#forward").scroll_into_view_if_needed()
    place = page.locator("#forward").bounding_box()
    for turn, labels in enumerate(
        [["reply"], ["reply cut off", "reply"], ["reply"], ["reply with no move"] * 4], start=1
    ):
        expect(page.locator("#turn")).to_have_text(f"turn {turn} of 4")
        expect(page.get_by_text(f"This is turn {turn}.").first).to_be_visible()
        expect(page.locator(".exchange .note")).to_have_text(labels)
        page.mouse.click(place["x"] + 5, place["y"] + 5)
        assert page.locator("#forward").bounding_box() == place
    expect(page.locator("#turn")).to_have_text("after turn 4")
    page.click("#back")
    expect(page.locator("#cause")).to_have_text("llm:model lost on turn 4: forfeited")
    expect(page.locator(".seat.failing")).to_contain_text("made no move")


@both_widths
def test_unfinished_games_are_counted_and_not_shown(report):
    with json_server(lambda request: completion("[up] or", "length")) as url:
        game = "env=ffa_snake", "env.num_players=2", "players=[llm:a,greedy,random]", "games=2"
        page, _ = report(*game, f"llm.url={url}/v1", unfinished=True)
    expect(page.locator("#summary")).to_contain_text("4 more are unfinished")
    expect(page.locator("#game option")).to_have_count(2)
    expect(page.locator("#loser option").first).to_have_text("llm:a (0 of 0 here)")


def test_a_death_that_was_not_recorded_is_a_guess(browser, tmp_path):
    env = gridarena.parallel_env("official_battlesnake")
    env.reset(seed=0)
    lines = [env.request("snake_0")]
    while env.agents:
        env.step({"snake_0": env.action_masks("snake_0").index(True), "snake_1": 0})
        lines.append(env.request("snake_0"))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    import_command(config("import", f"files=[{tmp_path}/a.jsonl]", f"out={tmp_path}"))
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#verdict")).to_contain_text("won by snake_0; snake_1: probably ")


LEAST_CONTRAST = """selector => Math.min(...[...document.querySelectorAll(selector)].map(node => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true}), layers = [];
    for (let each = node; each; each = each.parentElement) layers.unshift(getComputedStyle(each).backgroundColor);
    const luminance = colors => {
        for (pen.fillStyle of colors) pen.fillRect(0, 0, 1, 1);
        const levels = [...pen.getImageData(0, 0, 1, 1).data].map(level => ((level / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * levels[0] + 0.7152 * levels[1] + 0.0722 * levels[2] + 0.05;
    };
    const ratio = luminance(layers) / luminance([getComputedStyle(node).color]);
    return Math.max(ratio, 1 / ratio);
}))"""


@both_widths
def test_all_can_be_read_and_what_changes_is_in_sight(report):
    page, _ = report("env=battlesnake", "env.size=[5,5]", "players=[flood_fill,random,greedy]", "replays=40")
    page.set_viewport_size({"width": page.viewport_size["width"], "height": 600})
    page.keyboard.press(" ")
    expect(page.locator("#play")).to_have_text("Play")
    page.select_option("#loser", index=1)
    for _ in range(20):
        page.click("#loss")
        if page.locator(".seat button").count():
            break
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert 4.5 < page.evaluate(LEAST_CONTRAST, "#cause, #matrix td small, .note, .seat p, #panel li") < 21
    expect(page.locator("#panel li")).to_contain_text(["snake_0_0", "snake_0_1", "snake_1_0", "snake_1_1"])
    expect(page.locator("#panel")).to_have_css("font-size", "13px")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.locator(".seat button").last.click()
    expect(page.locator("#board")).to_be_in_viewport(ratio=0.99)


@both_widths
def test_cross_play_and_a_users_env_with_pictures(report):
    players = [f"python:tests.evaluation.test_teams.{name}" for name in ("Left", "Right")]
    page, _ = report(
        "env=custom",
        "env._target_=tests.evaluation.test_teams.Lanes",
        f"players=[{','.join(players)}]",
        "cross_play=true",
    )
    expect(page.locator("#cross_play td")).to_contain_text(["4.00", "0", "0", "4.00"])
    expect(page.locator("#gap")).to_contain_text("4.00")
    page.wait_for_function("() => document.getElementById('board').getContext('2d').getImageData(5, 5, 1, 1).data[3]")
