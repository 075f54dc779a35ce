"""`gridarena evaluate`."""

import datetime
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from gridarena.evaluation import report
from gridarena.evaluation.config import EvaluateConfig
from gridarena.evaluation.film import gif
from gridarena.evaluation.matches import Records
from gridarena.evaluation.page.build import write_page
from gridarena.evaluation.result_files import write_results
from gridarena.evaluation.roster import seat_players
from gridarena.evaluation.tables import print_table
from gridarena.evaluation.tournament import Tournament
from gridarena.files import locked, write_atomically

UNFINISHED_STATUS = 3
_SOMETIMES_WRITTEN = ("matrix.csv", "seeds.csv", "report.html", "game.gif", "replays/[0-9]*.json")


def evaluate(given: Mapping[str, Any]) -> None:
    config = EvaluateConfig.parse(given)
    tournament = Tournament(*seat_players(config.players, config.env, config.sample, config.shield, config.llm), config)
    out = Path(config.out or f"reports/{datetime.datetime.now():%Y%m%d-%H%M%S}").expanduser()
    console = Console(highlight=False, markup=False, soft_wrap=True)
    with locked(out, "out", "evaluating"):
        try:
            records = tournament.play(out)
        except KeyboardInterrupt:
            console.print(f"Stopped. To go on, give the same command with out={out}")
            raise
        findings = report.findings_of(tournament, records)
        for stale in (path for pattern in _SOMETIMES_WRITTEN for path in out.glob(pattern)):
            stale.unlink()
        write_results(out / "results.json", **findings)
        report.write_tables(out, tournament, findings, records)
        for table in report.tables_of(findings).values():
            print_table(Console(), table)
        _write_games(out, tournament, findings, records, console)
        tournament.forget_parts(out)
    console.print(
        f"Wrote {out / 'report.html' if config.html else out}, with results.json and CSV files"
        + " beside it" * config.html
    )
    if unfinished := findings["unfinished"]:
        troubles = "; ".join(f"{each.name}: {each.trouble}" for each in tournament.speakers if each.trouble)
        print(
            f"warning: {len(unfinished)} games are unfinished and count for nobody ({troubles}). "
            f"To finish them, give the same command with out={out}",
            file=sys.stderr,
        )
        sys.exit(UNFINISHED_STATUS)


def _write_games(
    out: Path, tournament: Tournament, findings: report.Findings, records: Records, console: Console
) -> None:
    replays = {number: tournament.replay(records, number) for number in tournament.games_to_keep(records)}
    for number, replay in replays.items():
        replay.save(out / "replays" / f"{number}.json")
    if tournament.config.html:
        write_page(out / "report.html", tournament, findings, records, replays)
    recorded = np.flatnonzero(tournament.plan.is_recorded & records.finished)
    if tournament.config.gif and len(recorded):
        first = tournament.replay(records, int(recorded[0]))
        write_atomically(out / "game.gif", gif(first))
        cast = (f"{agent} is {name}" for agent, name in zip(first.game.agents, first.players, strict=True))
        console.print(f"In game.gif, {', '.join(cast)}.")
