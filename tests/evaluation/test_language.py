"""Language models as players, against a local server that misbehaves."""

import collections
import json
import threading
import time

import pytest

import gridarena
from gridarena import InputError
from gridarena.evaluation.config import EvaluateConfig
from gridarena.evaluation.players.roster import seat_players
from tests.servers import json_server
from tests.support import config, results_of

GAME = ("env=ffa_snake", "env.num_players=2", "env.preset=small", "games=6", "replays=6", "llm.backoff_seconds=0.001")
KEY, NAMED_KEY = "sk-a-secret-of-this-test", "llm.key_env=OPENAI_API_KEY"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def completion(text, finish_reason="stop"):
    return 200, {
        "choices": [{"message": {"content": text}, "finish_reason": finish_reason}],
        "usage": {"total_tokens": 10},
    }


def prompt_of(request):
    return json.loads(request.content)["messages"][-1]["content"]


def steady(request):
    """It goes round in a square, wherever it is."""
    turn = int(prompt_of(request).split("This is turn ")[1].split(".")[0])
    return completion(f"I go [{('up', 'right', 'down', 'left')[turn % 4]}]")


@pytest.fixture
def play():
    """Plays against one server, so that a tournament is resumed at the URL where it began."""
    answers = []

    def play(folder, answer, *more):
        answers.append(answer)
        return play_at(url, folder, *more)

    with json_server(lambda request: answers[-1](request)) as url:
        yield play


def play_at(url, folder, *more):
    try:
        results_of(folder, *GAME, "players=[llm:model,greedy]", f"llm.url={url}/v1", *more)
    except SystemExit as stop:
        status = stop.code
    else:
        status = 0
    found = json.loads((folder / "out/results.json").read_text())
    assert status == (3 if found["unfinished"] else 0)
    return found, found["players"][0].pop("replies")


def test_trouble_is_counted_apart_and_changes_no_game(tmp_path, play):
    calm, calm_replies = play(tmp_path / "calm", steady)
    asked, lock = collections.Counter(), threading.Lock()

    def troubled(request):
        assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert json.loads(request.content)["max_tokens"] == 50
        prompt = prompt_of(request)
        with lock:
            asked[prompt.split("Give your move")[0]] += 1
            count = asked[prompt.split("Give your move")[0]]
        if count == 2 and "turn 1." in prompt:
            time.sleep(1.5)
        troubles = [
            (429, {}, {"Retry-After": "0"}),
            (503, b"<html>"),
            (200, b"nonsense"),
            completion(None, "error"),
            completion("Not [left], and not [down], but", "length"),
            completion(f"Hello, {KEY}"),
        ]
        return troubles[count - 1] if count <= len(troubles) else steady(request)

    found, replies = play(tmp_path, troubled, "llm.timeout_seconds=1", "llm.max_tokens=50", NAMED_KEY)
    assert found == calm | {"llm": found["llm"]}
    moves = calm_replies["valid_moves"]
    assert moves > 6
    assert replies == {
        "valid_moves": moves,
        "invalid_moves": moves,
        "cut_off_replies": moves,
        "outages": 4 * moves,
        "tokens": 30 * moves,
    }
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file())
    assert b"ReadTimeout" in stored
    assert KEY.encode() not in stored


def test_an_outage_is_no_loss_and_the_same_command_finishes_the_games(tmp_path, play, capsys):
    calm, calm_replies = play(tmp_path / "calm", steady)
    found, _ = play(tmp_path, lambda request: steady(request) if "turn 1." in prompt_of(request) else (500, {}))
    assert found["players"][0]["games"] == found["players"][1]["games"] == 6 - len(found["unfinished"]) == 0
    assert "could not be reached (status 500: {})" in capsys.readouterr().err
    with (tmp_path / "out/transcripts.jsonl").open("a") as file:
        file.write('{"player": "llm:mo')  # as a kill would leave it

    prompts = []
    found, replies = play(tmp_path, lambda request: prompts.append(prompt_of(request)) or steady(request))
    assert found == calm
    assert len(prompts) == calm_replies["valid_moves"] - 6
    assert replies["valid_moves"] == calm_replies["valid_moves"]
    with pytest.raises(InputError, match="transcripts of another tournament"):
        play(tmp_path, steady, "seed=1")


def test_a_tournament_takes_its_replies_from_one_url(tmp_path, play, monkeypatch):
    play(tmp_path, lambda request: (503, {}), "games=1", "llm.outage_retries=0")
    with json_server(steady) as url:
        found, replies = play_at(url, tmp_path, "games=1")  # the first URL has decided nothing
    assert (found["unfinished"], replies["outages"]) == ([], 0)
    before = (tmp_path / "out/transcripts.jsonl").read_bytes()
    with pytest.raises(InputError, match=f"replies of llm:model from {url}/v1/chat/completions, and it would now ask"):
        play(tmp_path, steady, "games=1")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/another")
    with pytest.raises(InputError, match=f"would now ask {url}/another"):
        play(tmp_path, steady, "games=1", "llm.url=null")
    assert (tmp_path / "out/transcripts.jsonl").read_bytes() == before


def test_nonsense_forfeits_but_a_cut_off_reply_or_a_spent_budget_does_not(tmp_path, play, capsys):
    found, replies = play(tmp_path / "a", lambda request: completion(None))
    assert (found["players"][0]["deaths"], replies["invalid_moves"]) == ({"forfeit": 6}, 6 * 4)
    assert gridarena.load_replay(tmp_path / "a/out/replays/0.json").transcript[-1].prompt.endswith("Tries left: 1.")
    found, replies = play(tmp_path / "b", lambda request: completion("[up] or", "length"), "llm.concurrency=1")
    assert (len(found["unfinished"]), replies["invalid_moves"], replies["cut_off_replies"]) == (6, 0, 4 * 4)
    found, replies = play(tmp_path / "c", steady, "llm.token_budget=25", "llm.concurrency=1")
    assert (replies["tokens"], bool(found["unfinished"])) == (30, True)
    assert "llm.token_budget=25" in capsys.readouterr().err


def test_a_reasoning_model_plays_with_the_defaults(tmp_path, play, capsys):
    """OpenAI's refusals, and Mistral's content in parts."""

    def reasoner(request):
        body = json.loads(request.content)
        if "max_tokens" in body:
            return 400, {"error": {"code": "unsupported_parameter", "param": "max_tokens"}}
        if "temperature" in body:
            return 400, {"error": {"code": "unsupported_value", "param": "temperature"}}
        assert body["max_completion_tokens"] == 1024
        move = steady(request)[1]["choices"][0]["message"]["content"]
        return completion([{"type": "thinking", "thinking": "[up]?"}, {"type": "text", "text": move}])

    (calm, calm_replies), (found, replies) = play(tmp_path / "calm", steady), play(tmp_path, reasoner)
    assert found["players"][0].pop("refused_fields") == ["max_tokens", "temperature"]
    assert (found, replies) == (calm, calm_replies)
    assert "llm:model refused llm.temperature" in capsys.readouterr().err


def test_a_deprecated_temperature_is_a_refused_field(tmp_path, play):
    def answer(request):
        if "temperature" in json.loads(request.content):
            return 400, {"error": {"message": "`temperature` is deprecated for this model."}}
        return steady(request)

    found, _ = play(tmp_path, answer, "games=1")
    assert (found["players"][0]["refused_fields"], found["unfinished"]) == (["temperature"], [])


def test_a_400_for_the_output_limit_is_a_cut_off_reply_whose_tokens_count(tmp_path, play):
    def answer(request):
        if "was cut off" in prompt_of(request):
            return steady(request)
        words = "Could not finish the message because max_tokens or model output limit was reached."
        return 400, {"error": {"message": words}}

    found, replies = play(tmp_path, answer, "games=1")
    assert (found["unfinished"], found["players"][0].get("refused_fields")) == ([], None)
    assert replies["cut_off_replies"] == replies["valid_moves"] > 0
    assert replies["tokens"] > 1024 * replies["cut_off_replies"]


def seated(player, *overrides):
    """It is asked nothing, so no request is made."""
    given = EvaluateConfig.parse(config("evaluate", *GAME, f"players=[{player}]", *overrides))
    return seat_players(given.players, given.env, language=given.llm)[1][0]


@pytest.mark.parametrize(
    ("base_url", "url", "has_the_key"),
    [
        ("", "https://api.openai.com/v1/", True),
        ("", "http://api.openai.com/v1", False),
        ("", "https://api.openai.com.example/v1", False),
        ("", "http://localhost:8000/v1", False),
        ("http://gateway.example/v1", "null", True),
        ("http://gateway.example/v1", "http://gateway.example/v1/chat/completions", True),
        ("http://gateway.example/v1", "http://gateway.example/another/v1", False),
        ("http://gateway.example/v1", "https://api.openai.com/v1", False),
    ],
)
def test_the_usual_key_is_only_for_its_own_service(monkeypatch, base_url, url, has_the_key):
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    headers = seated("llm:model", f"llm.url={url}").speaker._client.headers
    assert headers.get("Authorization") == (f"Bearer {KEY}" if has_the_key else None)


def test_a_redirect_is_not_followed(tmp_path, play):
    asked = []
    with (
        json_server(lambda request: asked.append(request) or steady(request)) as elsewhere,
        pytest.raises(InputError, match=r"status 307.*Check llm.url"),
    ):
        play(tmp_path, lambda request: (307, {}, {"Location": elsewhere}), NAMED_KEY)
    assert asked == []


@pytest.mark.parametrize(
    ("player", "overrides", "budget"),
    [
        ("llm:m@http://localhost:8000/v1", [], None),
        ("llm:m@http://127.0.0.1:8000/v1", [], None),
        ("llm:m@http://localhost:8000/v1", ["llm.token_budget=7"], 7),
        ("llm:m@http://localhost:8000/v1#OPENAI_API_KEY", [], 1_000_000),
        ("llm:m@https://provider.example/v1", [], 1_000_000),
        ("llm:m@https://provider.example/v1", ["llm.token_budget=null"], None),
        ("text:tests.toys.go_up", [], 1_000_000),
    ],
)
def test_whatever_may_cost_money_has_a_budget(player, overrides, budget):
    assert seated(player, *overrides).token_budget == budget


def test_the_default_budget_stops_a_paid_player(tmp_path, play, capsys):
    def dear(request):
        return 200, steady(request)[1] | {"usage": {"total_tokens": 400_000}}

    found, replies = play(tmp_path, dear, NAMED_KEY, "llm.concurrency=1")
    assert (replies["tokens"], len(found["unfinished"])) == (1_200_000, 6)
    assert "llm.token_budget=1000000; raise that, or lift it with null" in capsys.readouterr().err


def test_a_refused_request_can_be_changed_and_no_quota_is_no_outage(tmp_path, play):
    def picky(request):
        return steady(request) if json.loads(request.content).get("effort") == "low" else (400, {"error": "effort?"})

    with pytest.raises(InputError, match=r"effort\?.*llm.extra.<field>=<value>"):
        play(tmp_path, picky)
    asked, no_quota = [], (429, {"error": {"code": "insufficient_quota", "message": "Check your plan"}})
    with pytest.raises(InputError, match=r"status 429: .*Check your plan"):
        play(tmp_path, lambda request: asked.append(prompt_of(request)) or no_quota, "llm.extra.effort=high")
    assert len(asked) <= 6
    assert play(tmp_path, picky, "llm.extra.effort=low")[0]["unfinished"] == []


def test_requests_are_under_way_together(tmp_path, play):
    meeting = threading.Barrier(6, timeout=60)

    def answer(request):
        if "turn 1." in prompt_of(request):
            meeting.wait()
        return steady(request)

    assert play(tmp_path, answer)[1]["outages"] == 0


def test_a_callable_stands_on_the_same_leaderboard(tmp_path):
    found = results_of(tmp_path, *GAME, "players=[text:tests.toys.go_up,flood_fill,random]")
    speaker, strong, _ = found["players"]
    assert speaker["replies"]["invalid_moves"] == speaker["replies"]["valid_moves"] > 0
    assert speaker["deaths"]["wall"] > 6
    assert speaker["rating"] < strong["rating"]


def test_each_endpoint_gets_only_its_own_key_and_a_model_can_meet_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "another")
    keys = collections.defaultdict(set)
    with json_server(
        lambda request: keys[request.path].add(request.headers["Authorization"]) or steady(request)
    ) as url:
        players = f"players=[llm:m,llm:m,llm:m@{url}/b,llm:m@{url}/c#OTHER_KEY]"
        found = results_of(tmp_path, *GAME, players, f"llm.url={url}/a", NAMED_KEY, "games=1")
    assert [keys[f"/{each}/chat/completions"] for each in "abc"] == [{f"Bearer {KEY}"}, {None}, {"Bearer another"}]
    assert [player["name"] for player in found["players"][:2]] == ["llm:m", "llm:m (2)"]


def test_bad_settings_are_errors_and_show_no_key(tmp_path, play):
    with pytest.raises(InputError, match=r"status 401: .*\[the key\].*OPENAI_API_KEY"):
        play(tmp_path, lambda request: (401, {"error": f"{KEY} is wrong"}), NAMED_KEY)
    with pytest.raises(InputError, match=r"status 401: .*To send a key, name its variable with llm.key_env"):
        play(tmp_path, lambda request: (401, {}))
    with pytest.raises(InputError, match=r"\$NO_SUCH_KEY should hold the key"):
        play(tmp_path, steady, "llm.key_env=NO_SUCH_KEY")
    for url, message in (
        ("null", "name a model"),
        ("http://localhost:8o", "name a model"),
        (f"http://me:{KEY}@localhost", "a key in the URL"),
    ):
        with pytest.raises(InputError, match=message) as refusal:
            results_of(tmp_path, *GAME, "players=[llm:model]", f"llm.url={url}")
        assert KEY not in str(refusal.value)
