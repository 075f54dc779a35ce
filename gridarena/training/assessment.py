"""Measuring the learner against scripted players, since its return in self-play says nothing."""

from collections.abc import Sequence
from typing import Any

from gridarena.errors import InputError
from gridarena.evaluation.film import gif
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.statistics.figures import summarize
from gridarena.evaluation.tournament.matches import Watcher, play, schedule, unwatched
from gridarena.models.policy import Policy
from gridarena.training.seeds import Stream
from gridarena.training.task import Task
from gridarena.training.watchdog import watchdog

Row = dict[str, Any]
LEARNER, ALONE = "policy", ", with no policy"


def assess(
    task: Task, policy: Policy, games: int, seed: Sequence[int], baselines: bool, watch: Watcher = unwatched
) -> list[Row]:
    """With several teams, a row for each opponent, holding the policy's figures against it.

    With one team, the policy's own row, and with `baselines` a row for each scripted player on the same seeds.
    """
    source, learner = task.judged_on, Trained(LEARNER, policy, policy.description.sample)
    scripted = [task.players[name] for name in task.yardsticks]

    def row(name: str, *players: Player) -> Row:
        with watchdog(task.config):
            records = play(source, players, schedule(source, len(players), games, seed), watch)
        return {"name": name, **summarize(source, records, player=0)}

    if source.team_count > 1:
        alone = scripted if baselines and not source.has_winner else []  # returns by role say nothing by themselves
        return [row(each.name, learner, each) for each in scripted] + [row(each.name + ALONE, each) for each in alone]
    players: list[Player] = [learner, *scripted] if baselines else [learner]
    return [row(player.name, player) for player in players]


def ways_to_play(task: Task) -> list[bool]:
    """The values of `sample` that an interim evaluation tries."""
    sample = task.config.evaluation.sample
    return [sample] if isinstance(sample, bool) else [False, True]


def games_to_assess(task: Task, baselines: bool) -> int:
    """The final evaluation is the one with `baselines`."""
    settings, opponents = task.config.evaluation, len(task.yardsticks)
    games = settings.games if baselines else settings.interim_games * len(ways_to_play(task))
    if task.judged_on.team_count > 1:
        return games * (2 * opponents if baselines and not task.judged_on.has_winner else opponents)
    return games * (1 + opponents if baselines else 1)


def film(task: Task, policy: Policy, iteration: int) -> bytes | None:
    """A GIF of one game, with the strongest yardstick as any other team. None if it has no pictures or no end."""
    source, learner = task.judged_on, Trained(LEARNER, policy, policy.description.sample)
    try:
        source.require_an_end()
    except InputError:
        return None
    if not ((shown := learner.equip(source)).has_replays and shown.has_pictures):
        return None
    players: list[Player] = [learner, *(task.players[name] for name in task.yardsticks[-1:] if source.team_count > 1)]
    seed = Stream.VIDEOS.of(task.config.seed, iteration)
    with watchdog(task.config):
        game = play(source, players, schedule(source, len(players), 1, seed, record=True))
        return gif(Replay.of(shown, game.seeds[0], game.moves[0], [players[index].name for index in game.lineups[0]]))


def own_rows(task: Task, rows: Sequence[Row]) -> list[Row]:
    """Those of the policy: one, or one against each opponent."""
    return [row for row in rows if not row["name"].endswith(ALONE)] if task.judged_on.team_count > 1 else [rows[0]]


def as_metrics(task: Task, rows: Sequence[Row], prefix: str) -> dict[str, float]:
    """The policy's figures, and `strength`: its mean win rate against the opponents, or alone its return.

    Where the teams differ it is the mean of its returns in each role, which the opponents' returns have no part in.
    """
    if task.judged_on.team_count > 1:
        sections = {f"{prefix}/{row['name']}": row for row in own_rows(task, rows)}
        keys = (
            ["win_rate"] if task.judged_on.has_winner else [f"{role.name}/return_mean" for role in task.judged_on.roles]
        )
        strengths = [row[key] for row in sections.values() for key in keys if key in row]
    else:
        sections, strengths = {prefix: rows[0]}, [rows[0]["return_mean"]]
    metrics = {
        f"{section}/{key}": value
        for section, row in sections.items()
        for key, value in row.items()
        if key.endswith(("_rate", "_mean"))
    }
    return metrics | ({f"{prefix}/strength": sum(strengths) / len(strengths)} if strengths else {})
