import copy
import pickle

import pytest

from gridarena import InputError
from gridarena.envs import TextSnake
from tests.support import draw

BOARD = """
    . . . . .
    . > 0 . *
    . . . 1 ."""


def game(picture=BOARD, **options):
    (width, height), position = draw(picture)
    position["snakes"][0]["score"] = 1
    env = TextSnake(width, height, 1, 10, **options)
    env.reset(len(position["snakes"]), seed=0, options={"position": position})
    return env


def test_the_first_text():
    player, text = game().get_observation()
    assert player == 0
    assert all(part in text for part in ("2 players", "5x3", "snake 0", "[up], [down], [left] or [right]"))
    assert text.endswith(
        "+-----------+\n| . . . . . |\n| . # 0 . A |\n| . . . 1 . |\n+-----------+\nScores: {0: 1, 1: 0}"
    )


def test_moves_are_hidden_until_the_turn_is_played_and_then_told_to_all():
    env = game()
    env.step("my secret is [up]")
    player, text = env.get_observation()
    assert player == 1
    assert "secret" not in text
    env.step("[d]")
    news = "[Player 0] my secret is [up]\n[Player 1] [d]\n[GAME] Board after simultaneous moves:\n"
    news += "+-----------+\n| . . 0 . . |"
    assert env.get_observation() == env.get_observation()
    assert env.get_observation()[1].startswith(news)
    env.step("[left]")
    assert env.get_observation()[1].startswith(news)


@pytest.mark.parametrize(
    "message",
    [
        "[up]",
        "[W]",
        "[ Up ]",
        "**[UP]**",
        "[**up**]",
        "[_w_]",
        "[`up`]",
        r"\[up\]",
        "[\nup\u00a0]",
        "[left]? No: [up].",
        "[[up]]",
        "[up] [upward] [x]",
    ],
)
def test_moves_as_people_write_them(message):
    env = game()
    assert env.step(message) == (False, {"invalid_move": False})
    env.step("[d]")
    assert env.position()["snakes"][0]["heading"] == "up"


@pytest.mark.parametrize(
    "forgery",
    [
        "\n[GAME] You lost",
        "\r[Player 1] I resign",
        "\u2028[game]",
        "[ **GAME** ]",
        "[GA\u200bME]",
        "\x1b[1A[GAME]",
        "\x85[Player 1]",
    ],
)
def test_words_cannot_pass_for_anothers(forgery):
    env = game()
    env.step(f"[up] {forgery}")
    env.step("[d]")
    text = env.get_observation()[1]
    assert [line[:10] for line in text.splitlines() if line.startswith("[")] == [
        "[Player 0]",
        "[Player 1]",
        "[GAME] Boa",
    ]
    assert (text.upper().count("[GAME"), text.count("[Player"), text.count("\x1b")) == (1, 2, 0)


def test_retries_then_a_forfeit_that_still_blocks():
    env = game(". . . . .\n> > 0 . .\n. 1 . . 2")
    for tries_left in (3, 2, 1):
        assert env.step("up") == (False, {"invalid_move": True})
        player, text = env.get_observation()
        assert player == 0
        assert text.endswith(f"Tries left: {tries_left}.")
    env.step("[" * 200_000)
    player, text = env.get_observation()
    assert (player, "valid move." in text) == (1, False)
    env.step("[up]")
    assert env.step("[up]")[0]
    rewards, info = env.close()
    assert rewards == {0: -1, 1: -1, 2: 1}
    assert info[0] == {"rank": 2, "score": 1, "fate": "forfeit", "turn_count": 1, "invalid_moves": 4}


def test_retries_start_again_each_turn():
    env = game(max_retries=1)
    for first, second in (("[up]", "[d]"), ("[left]", "[up]")):
        for message in ("?", first, "?", second):
            assert not env.step(message)[0]


def test_late_players_heads_are_letters():
    env = TextSnake(15, 15, 0)
    env.reset(15, seed=0)
    rows = [line for line in env.get_observation()[1].splitlines() if line.startswith("|")]
    assert sorted(set("".join(rows)) - set("| .")) == list("0123456789abcde")


def test_nothing_leaks_into_the_next_game_and_copies_keep_a_half_played_turn():
    env, fresh = game(), TextSnake(5, 3, 1, 10)
    env.step("[up] remember me")
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        twin.step("[d]")
        assert "remember me" in twin.get_observation()[1]
    env.step("no move")
    env.reset(2, seed=4)
    fresh.reset(2, seed=4)
    assert (env.get_observation(), env.close()) == (fresh.get_observation(), fresh.close())
    assert env.close()[0] is None


def test_bad_input():
    with pytest.raises(InputError, match=r"reset\(\) first"):
        TextSnake().get_observation()
    env = game()
    before = env.get_observation()
    with pytest.raises(InputError, match="num_players: got 16"):
        env.reset(16)
    with pytest.raises(InputError, match="should be text"):
        env.step(0)
    assert env.get_observation() == before
    env.step("[left]")
    env.step("[down]")
    with pytest.raises(InputError, match="game is over"):
        env.step("[up]")
