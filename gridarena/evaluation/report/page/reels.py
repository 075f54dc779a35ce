"""A replay, turn by turn, as the viewer shows it: the picture, and what each seat could and did do."""

import base64
import contextlib
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.game import Game
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.players.searching import PolicySearch
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report.page.endings import Ending
from gridarena.evaluation.report.page.expectations import Expectations
from gridarena.safety.shielded import Shielded

if TYPE_CHECKING:
    from gridarena.evaluation.report.page.opinions import Opinions

MOST_TURNS, TURNS_AROUND_A_LOSS = 300, 30
MOST_MOVES_LISTED = 32


def reel(
    replay: Replay, label: str, seated: Sequence[Player], lineup: list[int], names: Sequence[str]
) -> dict[str, Any]:
    """Of a long game it holds `MOST_TURNS`, and more only as far as is needed to show every loss.

    `lineup` has each seat's index among the page's players, whose `names` those are.
    """
    ending = Ending(replay, [names[player] for player in lineup])
    losses = {player: loss for player in set(lineup) if (loss := ending.loss_of(np.array(lineup) == player))}
    turns = [loss["turn"] for loss in losses.values()] or [replay.turns]
    last = min(replay.turns, max(MOST_TURNS, max(turns) + TURNS_AROUND_A_LOSS))
    first = max(0, min(last - MOST_TURNS, min(turns) - TURNS_AROUND_A_LOSS))
    with contextlib.closing(replay.game.drawn_simulator()) as simulator:
        return _reel(replay, seated, simulator, first, last) | {
            "label": label,
            "lineup": lineup,
            "verdict": ending.verdict(),
            "losses": losses,
            "endings": [ending.words_for(seat) for seat in range(len(lineup))],
            "results": [ending.result_of(seat) for seat in range(len(lineup))],
            "ways": [_way_of(player, replay.game) for player in seated],
            "colors": replay.game.seat_colors() if isinstance(replay.game, Game) else [],
        }


def _way_of(player: Player, game: Source) -> list[str]:
    """What has to be known to read a seat's probabilities."""
    ways = {
        "sampled": isinstance(player, Trained) and player.sample,
        "the network's odds, before its search": isinstance(player, PolicySearch),
        "searched again for this page": player.uses_games_search,
        "inside a shield": isinstance(game, Shielded) and game.enforced,
    }
    return [words for words, holds in ways.items() if holds]


def _reel(replay: Replay, seated: Sequence[Player], simulator: Simulator, first: int, last: int) -> dict[str, Any]:
    game = replay.game
    allowed = simulator.allowed if isinstance(simulator, ArraySimulator) else simulator.observer().observation.mask
    names = [game.move_name(move) if isinstance(game, Game) else str(move) for move in range(allowed.shape[2])]
    is_listed = simulator.parts is None and len(names) <= MOST_MOVES_LISTED
    thinkers = {id(player): player for player in seated if isinstance(player, Trained) or player.uses_games_search}
    opinions = {key: _opinions(player, game, simulator, len(names)) for key, player in thinkers.items()}
    failures = []
    frames: list[dict[str, Any]] = []
    for turn, outcome in zip(range(last + 1), replay.play_back(simulator), strict=False):
        seats: dict[int, dict[str, Any]] = {seat: {} for seat in np.flatnonzero(simulator.acting[0]).tolist()}
        for key, each in opinions.items():
            if turn >= first or each.has_memory:
                each.add(simulator.acting & [id(player) == key for player in seated], seats)
        if turn < first:
            continue
        if outcome is not None and frames:
            failures += [{"turn": turn - 1, "seat": seat} for seat in np.flatnonzero(outcome.failed[0]).tolist()]
        for seat, shown in seats.items():
            shown |= _move(simulator, seat, replay.moves[turn, seat]) | _options(simulator, allowed, seat)
        frames.append({"seats": seats, **_picture(simulator)})
    for each in opinions.values():
        each.finish()
    return {
        "turns": replay.turns,
        "first": first,
        "agents": list(game.agents),
        "players": replay.players,
        "moves": names if is_listed else [],
        "backdrop": _take_backdrop(frames),
        "frames": frames,
        "failures": failures,
        "transcript": [exchange._asdict() for exchange in replay.transcript],
    }


def _move(simulator: Simulator, seat: int, move: Array) -> dict[str, Any]:
    """The one that was `asked` for, and the `move` that was made."""
    asked = _effect(simulator, seat, move).round(2).tolist()
    made = simulator.game.went(simulator.state, 0, seat, asked) if isinstance(simulator, ArraySimulator) else asked
    return {"move": made} | ({"asked": asked} if asked != made else {})


def _options(simulator: Simulator, allowed: Array, seat: int) -> dict[str, Any]:
    """Its `mask`, how many different `choices` it really has, and which moves a shield has `removed`."""
    game, safe, mask = getattr(simulator, "game", None), None, allowed[0, seat]
    removed = np.zeros_like(allowed)
    if isinstance(simulator, ArraySimulator):
        safe = simulator.game.safe_moves(simulator.state, 0, seat)
        mask = np.bincount(_effect(simulator, seat, np.flatnonzero(mask)), minlength=len(mask)) > 0
        if isinstance(game, Shielded):
            game.inner.mask(simulator.state.inner, simulator.acting, removed)
    return {
        "mask": (mask & (safe != [])).astype(int).tolist(),
        "choices": int(mask.sum()) if safe is None else len(safe),
        "removed": np.flatnonzero(removed[0, seat] & ~mask).tolist(),
    }


def _effect(simulator: Simulator, seat: int, moves: Array) -> Array:
    """What they amount to. Of the moves that do the same, only that one is shown as allowed or as taken."""
    if isinstance(simulator, ArraySimulator) and (effects := simulator.game.effects(simulator.state)):
        moves = effects.table[effects.situations[0, seat], moves]
    return moves


def _opinions(player: Player, game: Source, simulator: Simulator, move_count: int) -> "Opinions | Expectations":
    if player.uses_games_search:
        return Expectations(player, game, simulator)
    from gridarena.evaluation.report.page.opinions import Opinions  # scripted players need no torch

    return Opinions(cast(Trained, player).policy, simulator, game.teams, move_count)


def _picture(simulator: Simulator) -> dict[str, Any]:
    if isinstance(simulator, ArraySimulator) and (canvas := simulator.game.sketch(simulator.state, 0)) is not None:
        panel = [line for line in canvas.lines.values() if line[0] != "turn"]  # which the viewer has beside its slider
        return {"size": canvas.board_size, "shapes": canvas.shapes, "panel": panel}
    image, content = simulator.picture(0), io.BytesIO()
    image.save(content, "PNG")
    return {"size": image.size, "shapes": [], "png": base64.b64encode(content.getvalue()).decode()}


def _take_backdrop(frames: list[dict[str, Any]]) -> list[Any]:
    """Remove the shapes that every frame begins with, and return them."""
    count = 0
    for shapes in zip(*(frame["shapes"] for frame in frames), strict=False):
        if shapes.count(shapes[0]) < len(shapes):
            break
        count += 1
    backdrop: list[Any] = frames[0]["shapes"][:count]
    for frame in frames:
        del frame["shapes"][:count]
    return backdrop
