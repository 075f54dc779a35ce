"""From a game's frames to a replay. Each turn is played again by our rules, and has to end as it was recorded."""

import itertools
from typing import Any

import numpy as np

from gridarena.envs.adapters.single import ONLY
from gridarena.envs.official.api import SnakeInfo
from gridarena.envs.official.game import OfficialBattlesnake
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.snakes.board import REVERSE
from gridarena.errors import InputError
from gridarena.evaluation.records.reading import Frame
from gridarena.evaluation.replays import Replay

MOST_GUESSES = 4**5


def replay_of(frames: list[Frame]) -> Replay:
    first, snakes = frames[0].request, frames[0].living
    if not snakes:
        raise InputError("no snake lives on its first turn")
    game = OfficialBattlesnake.create({**first.options(), "num_snakes": len(snakes), "max_steps": None})
    ids, simulator = [snake.id for snake in snakes], game.simulator(1)
    simulator.reset(ONLY, ONLY, {"position": first.position(ids, snakes).model_dump()})
    positions, moves = [game.dump(simulator.state, 0)], []
    for frame in frames[1:]:
        if simulator.over[0]:  # the CLI notices a turn late
            break
        if (found := _step_to(frame, game, simulator, ids)) is not None:
            moves.append(found)
            positions.append(game.dump(simulator.state, 0))
        elif not frame.is_end:
            raise InputError(
                f"turn {frame.request.turn} does not follow from the one before by the rules that it names"
            )
    if not moves:
        raise InputError("it holds no move")
    names = [snake.name or snake.id for snake in snakes]
    ends = {snake.id: snake.body for frame in frames for snake in frame.dead}
    guessed = [
        seat
        for seat, snake in enumerate(positions[-1]["snakes"])
        if "fate" in snake and ends.get(ids[seat]) != list(map(tuple, snake["body"]))
    ]
    return Replay.of(game, 0, np.array(moves), names, positions=positions, guessed=guessed)


def _step_to(frame: Frame, game: OfficialBattlesnake, simulator: ArraySimulator, ids: list[str]) -> list[int] | None:
    """Play the moves that lead to a frame, and return them. None if there are none."""
    before, saved = game.dump(simulator.state, 0)["snakes"], simulator.snapshot(ONLY)
    acting = np.flatnonzero(simulator.acting[0]).tolist()
    living, dead = ({each.id: each for each in group} for group in (frame.living, frame.dead))
    options = [[0]] * len(ids)
    for seat in acting:
        options[seat] = _moves_of(game, simulator, seat, before[seat]["body"][0], {**dead, **living}.get(ids[seat]))
    is_next = not frame.is_end or all(len(options[seat]) == 1 for seat in acting if ids[seat] in living)
    is_next &= not frame.is_end or frame.request.turn <= simulator.state.turn[0] + 2
    checked = [seat for seat in acting if is_next or ids[seat] == frame.request.you.id]
    if frame.is_end and not any(len(options[seat]) == 1 for seat in checked):
        return None
    for moves in itertools.islice(itertools.product(*options), MOST_GUESSES):
        simulator.step(np.array([moves]))
        after = game.dump(simulator.state, 0)
        if all(_agrees(after["snakes"][seat], living.get(ids[seat])) for seat in checked):
            board = frame.request.board
            simulator.overwrite(0, after | {"food": board.food, "hazards": board.hazards} if is_next else after)
            simulator.observe()
            return list(moves)
        simulator.restore(ONLY, saved)
    return None


def _moves_of(
    game: OfficialBattlesnake, simulator: ArraySimulator, seat: int, head: list[int], after: SnakeInfo | None
) -> list[int]:
    """The move that its head shows; if it shows none, all of them, with those first that a snake would choose."""
    start, heading = (head[0], head[1]), simulator.state.heading[0, seat]
    if after and after.body[1:2] == [start] and (move := game.grid.direction(start, after.body[0])) is not None:
        return [move]
    allowed = simulator.allowed[0, seat]
    return sorted(range(4), key=lambda move: (not allowed[move], move != heading, move == REVERSE[heading]))


def _agrees(ours: dict[str, Any], living: SnakeInfo | None) -> bool:
    if living is None:
        return "fate" in ours
    return "fate" not in ours and (list(map(tuple, ours["body"])), ours["health"]) == (living.body, living.health)
