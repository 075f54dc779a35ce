"""A tournament's results: as a dict, as tables to show, and as CSV files."""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np

from gridarena.envs.source import Source
from gridarena.evaluation.players.language.player import LanguagePlayer
from gridarena.evaluation.players.player import Trained, members_in
from gridarena.evaluation.report.files import write_csv, write_csv_lines
from gridarena.evaluation.report.tables import Table, cell, figures_table
from gridarena.evaluation.statistics.figures import (
    FEW_GAMES,
    FEW_GAMES_NOTE,
    causes_of_death,
    has_lost,
    headline,
    summarize,
)
from gridarena.evaluation.statistics.methods import SEEDS_NOTE, across_seeds
from gridarena.evaluation.statistics.ratings import standings
from gridarena.evaluation.tournament.matches import Records
from gridarena.evaluation.tournament.tournament import Tournament

Findings = dict[str, Any]
ON_SCORE = "behind on score"
RATING_NOTE = (
    "A rating is a strength on the Elo scale, fitted to these games alone, with a mean of 0. A lead of 200 means "
    "finishing ahead three times in four, and one of 400 ten times in eleven."
)
GAP_NOTE = "The intervals are those of these players, over their games. Other runs of their methods may differ."


def findings_of(tournament: Tournament, records: Records) -> Findings:
    """The content of `results.json`."""
    source, players, config = tournament.source, tournament.players, tournament.config
    rows = [{"name": player.name, **summarize(source, records, index)} for index, player in enumerate(players)]
    findings: Findings = {
        "game": source.name,
        "env": source.config(),
        "seed": config.seed,
        "games": config.games,
        "sample": any(isinstance(player, Trained) and player.sample for player in members_in(players))
        or bool(config.sample),
        "players": rows,
    }
    if tournament.pairings:
        findings |= {"cross_play": tournament.pairings.findings(source, records)} if records.finished.all() else {}
    elif source.has_winner and source.team_count > 1 and len(players) > 1 and records.finished.any():
        table = standings(records.part(records.finished), source.teams, len(players))
        findings["matrix"] = table.matrix()
        for row, rating, interval in zip(rows, table.ratings.tolist(), table.rating_intervals.tolist(), strict=True):
            row |= {"rating": rating, "rating_ci": interval} if row["games"] else {}
    for index, (row, player) in enumerate(zip(rows, players, strict=True)):
        row["deaths"] = causes_of_death(source, records, index)
        if source.has_winner and source.team_count > 1:
            own = (records.lineups == index) & records.finished[:, None]
            is_alive = (own & (records.fates == 0)).any(axis=1) & (len(source.fate_names) > 1)
            row["losses_on_score"] = int((has_lost(source, records, own) & is_alive).sum())
        if isinstance(player, Trained):
            row["sample"] = player.sample
        if source.has_costs:
            row["shield"] = player.policy.description.shield if isinstance(player, Trained) and config.shield else None
        if isinstance(player, LanguagePlayer):
            row["replies"] = player.journal.figures(player.name)
            row |= {"refused_fields": sorted(player.speaker.refused)} if player.speaker.refused else {}
    if tournament.speakers:
        findings["llm"] = config.llm.model_dump(include={"temperature", "max_tokens", "extra", "move_retries"})
    unfinished = records.numbers[~records.finished].tolist()
    findings |= {"across_seeds": [], "improvements": [], "unfinished": unfinished}
    for opponent in tournament.yardsticks:
        games_of = functools.partial(tournament.duels, records, opponent=opponent)
        methods, pairs = across_seeds(source, players, opponent.name if opponent else None, games_of)
        findings["across_seeds"] += methods
        findings["improvements"] += pairs
    return findings


def tables_of(findings: Findings, source: Source) -> dict[str, Table]:
    """What the terminal and the page both show, best first."""
    rows = findings["players"]
    order = sorted(range(len(rows)), key=lambda index: _merit(rows[index]), reverse=True)
    ranked, notes = [rows[index] for index in order], _how_they_played(rows)
    if "matrix" in findings:
        notes.append(RATING_NOTE)
    if findings["games"] < FEW_GAMES:
        notes.append(f"These games share {findings['games']} seeds. {FEW_GAMES_NOTE}")
    tables = {"leaderboard": figures_table(ranked, f"{findings['game']}, with 95% intervals")._replace(notes=notes)}
    if matrix := findings.get("matrix"):
        pairs = [[{"_rate": matrix["score"][i][j], "_rate_ci": matrix["score_ci"][i][j]} for j in order] for i in order]
        tables["matrix"] = Table(
            "How often the row finished ahead of the column, ties half",
            ["player", *(str(place + 1) for place in range(len(rows)))],
            [
                [f"{place}. {row['name']}", *(cell(pair, "_rate") for pair in line)]
                for place, (row, line) in enumerate(zip(ranked, pairs, strict=True), start=1)
            ],
        )
    on_score = any(row.get("losses_on_score") for row in rows)
    deaths = [
        {source.fate_words.get(fate, fate): count for fate, count in row["deaths"].items()}
        | ({ON_SCORE: row["losses_on_score"]} if on_score else {})
        for row in ranked
    ]
    replies = [{name.replace("_", " "): count for name, count in row.get("replies", {}).items()} for row in ranked]
    for key, title, counts in (
        ("deaths", "Deaths by cause, and games lost alive" if on_score else "Deaths by cause", deaths),
        ("replies", "Replies of language models", replies),
    ):
        if counted := [(row["name"], each) for row, each in zip(ranked, counts, strict=True) if each]:
            cells = [[name, *(f"{count:,}" for count in each.values())] for name, each in counted]
            tables[key] = Table(title, ["player", *counted[0][1]], cells)
    tables |= _method_tables(findings["across_seeds"], findings["improvements"])
    return tables | (_cross_play_tables(findings["cross_play"]) if "cross_play" in findings else {})


def _merit(row: dict[str, Any]) -> list[float]:
    return [row.get(key, -np.inf) for key in ("rating", headline(row), "score_mean")]


def _how_they_played(rows: list[dict[str, Any]]) -> list[str]:
    notes = [
        f"{row['name']} played inside a shield, which keeps its risk at or below {row['shield']:g}."
        for row in rows
        if row.get("shield") is not None
    ]
    for sample, way in ((True, "sampled from the policy"), (False, "the policy's likeliest")):
        if names := [row["name"] for row in rows if row.get("sample") is sample]:
            is_all = len(names) == sum("sample" in row for row in rows)
            notes.append(f"Actions{'' if is_all else ' of ' + ', '.join(names)} were {way}.")
    return notes


def _cross_play_tables(found: dict[str, Any]) -> dict[str, Table]:
    def figure(value: float, interval: Any) -> str:
        return cell({found["figure"]: value, f"{found['figure']}_ci": interval}, found["figure"])

    what = "Wins" if found["figure"] == "win_rate" else "Return"
    against = f" against {', '.join(found['against'])}" if found["against"] else ""
    lines = zip(found["players"], found["matrix"], found["matrix_ci"], strict=True)
    rows = [[f"{place}. {name}", *map(figure, *line)] for place, (name, *line) in enumerate(lines, start=1)]
    headings = ["first seat", *(str(place + 1) for place in range(len(rows)))]
    means = [what.lower(), *(figure(found[key], found[f"{key}_ci"]) for key in ("own", "strange", "gap"))]
    return {
        "cross_play": Table(f"{what} of the row and the column as teammates{against}", headings, rows),
        "gap": Table("Own and strange partners", ["", "with itself", "with another", "gap"], [means], [GAP_NOTE]),
    }


def _method_tables(methods: list[dict[str, Any]], pairs: list[dict[str, Any]]) -> dict[str, Table]:
    def named(row: dict[str, Any]) -> str:
        return str(row["name"]) + (f", against {row['against']}" if "against" in row else "")

    tables = {}
    if methods:
        best_first = sorted(sorted(methods, key=_merit, reverse=True), key=lambda row: row.get("against", ""))
        rows = [row | {"name": named(row)} for row in best_first]
        title = "Interquartile means across training seeds"
        tables["seeds"] = figures_table(rows, title, "runs", count="seeds")._replace(notes=[SEEDS_NOTE])
    if pairs:
        cells = [[named(pair), pair["over"], cell(pair, "improvement_rate")] for pair in pairs]
        note = (
            f"It is the chance that a run of the first method has the higher {pairs[0]['figure']}, with ties as half."
        )
        tables["improvements"] = Table("Probability of improvement", ["runs", "over", "probability"], cells, [note])
    return tables


def write_tables(out: Path, tournament: Tournament, findings: Findings, records: Records) -> None:
    names, source = [player.name for player in tournament.players], tournament.source
    write_csv(out / "players.csv", findings["players"])
    if matrix := findings.get("matrix"):
        pairs = [
            {
                "player": names[ours],
                "opponent": names[theirs],
                "score": score,
                "score_ci": matrix["score_ci"][ours][theirs],
            }
            for ours, line in enumerate(matrix["score"])
            for theirs, score in enumerate(line)
            if score is not None
        ]
        write_csv(out / "matrix.csv", pairs)
    if found := findings.get("cross_play"):
        cells = itertools.product(enumerate(found["players"]), repeat=2)
        figure, matrix, intervals = found["figure"], found["matrix"], found["matrix_ci"]
        pairs = [
            {"player": first, "teammate": second, figure: matrix[i][j], f"{figure}_ci": intervals[i][j]}
            for (i, first), (j, second) in cells
        ]
        write_csv(out / "cross_play.csv", pairs)
    if sets := findings["across_seeds"]:
        write_csv(out / "seeds.csv", [{key: value for key, value in row.items() if key != "players"} for row in sets])
    if improvements := findings["improvements"]:
        write_csv(out / "improvements.csv", improvements)
    done = records.part(records.finished)
    columns = {"game": done.numbers, "turns": done.turns, "truncated": done.truncated}
    for seat, agent in enumerate(source.agents):
        members = [player.at(source, seat).name for player in tournament.players]
        columns[f"{agent}.player"] = np.array(members, object)[done.lineups[:, seat]]
        columns |= {f"{agent}.rank": done.place[:, seat] + 1, f"{agent}.score": done.score[:, seat]}
        columns[f"{agent}.fate"] = np.array(source.fate_names, object)[done.fates[:, seat]]
    write_csv_lines(out / "games.csv", list(columns), zip(*(each.tolist() for each in columns.values()), strict=True))
