"""A tournament's results: as a dict, as tables to show, and as CSV files."""

from pathlib import Path
from typing import Any

import numpy as np

from gridarena.evaluation.players.language.player import LanguagePlayer
from gridarena.evaluation.players.player import Trained
from gridarena.evaluation.report.files import write_csv, write_csv_lines
from gridarena.evaluation.report.tables import Table, figures_table
from gridarena.evaluation.statistics.intervals import causes_of_death, summarize
from gridarena.evaluation.statistics.ratings import standings
from gridarena.evaluation.statistics.runs import across_seeds
from gridarena.evaluation.tournament.matches import Records
from gridarena.evaluation.tournament.tournament import Tournament

Findings = dict[str, Any]


def findings_of(tournament: Tournament, records: Records) -> Findings:
    """The content of `results.json`."""
    source, players, config = tournament.source, tournament.players, tournament.config
    rows = [{"name": player.name, **summarize(source, records, index)} for index, player in enumerate(players)]
    findings: Findings = {
        "game": source.name,
        "env": source.config(),
        "seed": config.seed,
        "sample": any(isinstance(player, Trained) and player.sample for player in players) or bool(config.sample),
        "players": rows,
    }
    if source.has_winner and source.team_count > 1 and len(players) > 1 and records.finished.any():
        table = standings(records.part(records.finished), source.teams, len(players))
        findings["matrix"] = table.matrix()
        for row, rating, interval in zip(rows, table.ratings.tolist(), table.rating_intervals.tolist(), strict=True):
            row |= {"rating": rating, "rating_ci": interval} if row["games"] else {}
    for index, (row, player) in enumerate(zip(rows, players, strict=True)):
        row["deaths"] = causes_of_death(source, records, index)
        if isinstance(player, Trained):
            row["sample"] = player.sample
        if source.has_costs:
            row["shield"] = player.policy.description.shield if isinstance(player, Trained) and config.shield else None
        if isinstance(player, LanguagePlayer):
            row["replies"] = player.journal.figures(player.name)
    if tournament.speakers:
        findings["llm"] = config.llm.model_dump(include={"temperature", "max_tokens", "extra", "move_retries"})
    unfinished = records.numbers[~records.finished].tolist()
    return findings | {"across_seeds": across_seeds(source, players, records), "unfinished": unfinished}


def tables_of(findings: Findings) -> dict[str, Table]:
    """What the terminal and the page both show, best player first."""
    rows = findings["players"]
    order = sorted(range(len(rows)), key=lambda index: -rows[index].get("rating", -np.inf))
    ranked = [rows[index] for index in order]
    tables = {"leaderboard": figures_table(ranked, f"{findings['game']}, with 95% intervals")}
    if matrix := findings.get("matrix"):
        scores = [[matrix["score"][ours][theirs] for theirs in order] for ours in order]
        tables["matrix"] = Table(
            "How often the row finished ahead of the column, ties half",
            ["player", *(str(place + 1) for place in range(len(rows)))],
            [
                [f"{place}. {row['name']}", *("" if score is None else f"{score:.1%}" for score in line)]
                for place, (row, line) in enumerate(zip(ranked, scores, strict=True), start=1)
            ],
        )
    for key, title in (("deaths", "Deaths by cause"), ("replies", "Replies of language models")):
        if counted := [row for row in ranked if row.get(key)]:
            headings = [name.replace("_", " ") for name in counted[0][key]]
            cells = [[row["name"], *(f"{count:,}" for count in row[key].values())] for row in counted]
            tables[key] = Table(title, ["player", *headings], cells)
    if sets := findings["across_seeds"]:
        tables["seeds"] = figures_table(sets, "Interquartile means across training seeds", "runs", count="seeds")
    return tables


def write_tables(out: Path, tournament: Tournament, findings: Findings, records: Records) -> None:
    names, agents = [player.name for player in tournament.players], tournament.source.agents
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
    if sets := findings["across_seeds"]:
        write_csv(out / "seeds.csv", [{key: value for key, value in row.items() if key != "players"} for row in sets])
    done = records.part(records.finished)
    columns = {"game": done.numbers, "turns": done.turns, "truncated": done.truncated}
    for seat, agent in enumerate(agents):
        columns[f"{agent}.player"] = np.array(names, object)[done.lineups[:, seat]]
        columns |= {f"{agent}.rank": done.place[:, seat] + 1, f"{agent}.score": done.score[:, seat]}
        columns[f"{agent}.fate"] = np.array(tournament.source.fate_names, object)[done.fates[:, seat]]
    write_csv_lines(out / "games.csv", list(columns), zip(*(each.tolist() for each in columns.values()), strict=True))
