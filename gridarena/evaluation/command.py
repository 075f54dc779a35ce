"""`gridarena evaluate`."""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from gridarena.errors import InputError
from gridarena.evaluation.config import EvaluateConfig
from gridarena.evaluation.film import gif
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.report import findings as report
from gridarena.evaluation.report.files import RESULTS, write_results
from gridarena.evaluation.report.page.build import write_tournament_page
from gridarena.evaluation.report.tables import print_table
from gridarena.evaluation.tournament.matches import Records, Watcher
from gridarena.evaluation.tournament.tournament import Tournament
from gridarena.files import locked, write_atomically
from gridarena.machine import one_torch_thread
from gridarena.multirun import Job, current_job, new_stamp

UNFINISHED_STATUS = 3
_BESIDE_THE_RESULTS = (
    "players.csv",
    "games.csv",
    "matrix.csv",
    "cross_play.csv",
    "seeds.csv",
    "improvements.csv",
    "report.html",
    "game.gif",
)


def evaluate(given: Mapping[str, Any]) -> float | None:
    """For a multirun's sweeper, it returns the first player's win rate, or where nobody wins its mean return."""
    results = run(given, current_job())
    if results["unfinished"]:
        sys.exit(UNFINISHED_STATUS)
    figure: float | None = (first := results["players"][0]).get("win_rate", first.get("return_mean"))
    return figure


def run(given: Mapping[str, Any], job: Job | None = None) -> dict[str, Any]:
    """Returns the content of RESULTS."""
    config = EvaluateConfig.parse(given)
    tournament = Tournament(*seat_players(config.players, config.env, config.sample, config.shield, config.llm), config)
    new, number = (job.new_folder, job.number) if job else (f"reports/{new_stamp()}", "")
    out = Path(config.out or new).expanduser() / number
    _require_room(out)
    console = Console(highlight=False, markup=False, soft_wrap=True, force_jupyter=False)
    with locked(out, "out", "evaluating"):
        try:
            with _progress(len(tournament.plan.numbers)) as watch:
                records = tournament.play(out, watch)
        except KeyboardInterrupt:
            console.print(f"Stopped. To go on, give the same command with out={out}")
            raise
        findings = report.findings_of(tournament, records)
        for stale in _earlier_report(out):
            stale.unlink()
        write_results(out / RESULTS, **findings)
        report.write_tables(out, tournament, findings, records)
        with one_torch_thread():
            filmed = _write_games(out, tournament, findings, records)
        tournament.forget_parts(out)
    # Nothing is printed before every file is written: the reader may have gone.
    for table in report.tables_of(findings, tournament.source).values():
        print_table(Console(force_jupyter=False), table)
    if filmed:
        cast = (f"{agent} is {name}" for agent, name in zip(filmed.game.agents, filmed.players, strict=True))
        console.print(f"In game.gif, {', '.join(cast)}.")
    warm = (each.name for each in tournament.speakers if "temperature" in each.speaker.refused)
    refusals = (f"{name} refused llm.temperature, and has played at its own" for name in warm)
    for warning in (*tournament.source.warnings.values(), *refusals):
        print(f"warning: {warning}", file=sys.stderr)
    if config.html:
        console.print(f"Wrote {out / 'report.html'}, with results.json and CSV files beside it")
    else:
        console.print(f"Wrote {out}, with results.json and CSV files")
    if unfinished := findings["unfinished"]:
        troubles = "; ".join(f"{each.name}: {each.trouble}" for each in tournament.speakers if each.trouble)
        print(
            f"warning: {len(unfinished)} games are unfinished and count for nobody ({troubles}). "
            f"To finish them, give the same command with out={out}",
            file=sys.stderr,
        )
    return dict(json.loads((out / RESULTS).read_bytes()))


@contextlib.contextmanager
def _progress(games: int) -> Iterator[Watcher]:
    """A bar, on a terminal."""
    console = Console(stderr=True, force_jupyter=False)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task("games", total=games)

        def watch(ended: int) -> bool:
            bar.advance(task, ended)
            return False

        yield watch


def _earlier_report(out: Path) -> list[Path]:
    """Less its RESULTS, which show whose the rest is, and so stay until they are replaced."""
    replays = [path for path in out.glob("replays/*.json") if path.stem.isdecimal()]
    return [path for path in (*replays, *(out / name for name in _BESIDE_THE_RESULTS)) if path.exists()]


def _require_room(out: Path) -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        if json.loads((out / RESULTS).read_bytes()).keys() >= {"format", "game", "players"}:
            return
    if taken := [*out.glob(RESULTS), *_earlier_report(out)]:
        raise InputError(f"out: {taken[0]} is not from an earlier evaluation, and would be replaced; choose another")


def _write_games(out: Path, tournament: Tournament, findings: report.Findings, records: Records) -> Replay | None:
    """Returns the game of the GIF."""
    replays = {number: tournament.replay(records, number) for number in tournament.games_to_keep(records)}
    for number, replay in replays.items():
        replay.save(out / "replays" / f"{number}.json")
    if tournament.config.html:
        write_tournament_page(out / "report.html", tournament, findings, records, replays)
    recorded = np.flatnonzero(tournament.plan.is_recorded & records.finished)[:1].tolist()
    if not (tournament.config.gif and recorded and tournament.source.has_pictures):
        return None
    filmed = replays.get(recorded[0]) or tournament.replay(records, recorded[0])
    write_atomically(out / "game.gif", gif(filmed))
    return filmed
