"""`gridarena evaluate`."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from rich.console import Console

from gridarena.envs.errors import InputError
from gridarena.envs.game import Game
from gridarena.envs.options import Integer, Name, Options, Seed
from gridarena.evaluation import report
from gridarena.evaluation.matches import play, schedule
from gridarena.evaluation.players import Trained, seat_players
from gridarena.evaluation.statistics import summarize
from gridarena.evaluation.terminal_tables import print_figures
from gridarena.files import write_atomically

MOST_GAMES = 1_000_000
Games = Annotated[Integer, Field(ge=1, le=MOST_GAMES)]


class EvaluateConfig(Options):
    players: Annotated[list[Name], Field(min_length=1, max_length=15)]
    env: dict[str, Any]
    games: Games
    seed: Seed
    sample: bool
    shield: bool
    gif: bool
    out: Name | None


def evaluate(given: Mapping[str, Any]) -> None:
    config = EvaluateConfig.parse(given)
    source, players = seat_players(config.players, config.env, config.sample, config.shield)
    source.require_an_end()
    out = Path(config.out or f"reports/{datetime.datetime.now():%Y%m%d-%H%M%S}").expanduser()
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"out: cannot make the folder {out}: {error.strerror}") from None

    plan = schedule(source, len(players), config.games, config.seed)
    records = play(source, players, plan)
    rows = [{"name": player.name, **summarize(source, records, index)} for index, player in enumerate(players)]
    if source.has_costs:
        for row, player in zip(rows, players, strict=True):
            row["shield"] = player.policy.description.shield if isinstance(player, Trained) and config.shield else None
    written = [out / "results.json"]
    report.write_results(written[0], env=source.config(), seed=config.seed, sample=config.sample, players=rows)
    console = Console(highlight=False, markup=False)
    print_figures(console, rows, f"{source.name}, with 95% intervals")
    if config.gif and isinstance(shown := players[0].equip(source), Game):
        written.append(out / "game.gif")
        write_atomically(written[1], report.gif(shown, players[: source.team_count], plan))
        cast = (
            f"{agent} is {players[index].name}" for agent, index in zip(source.agents, plan.lineups[0], strict=True)
        )
        console.print(f"In the GIF, {', '.join(cast)}.", soft_wrap=True)
    console.print(f"Wrote {' and '.join(map(str, written))}", soft_wrap=True)
