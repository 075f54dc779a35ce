"""Measuring the learner against other players, since its return in self-play says nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gridarena.errors import InputError
from gridarena.evaluation.exploitability import exploitability
from gridarena.evaluation.film import gif
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.statistics.figures import summarize
from gridarena.evaluation.statistics.intervals import Interval
from gridarena.evaluation.tournament.matches import Watcher, play, schedule
from gridarena.models.policy import Policy
from gridarena.training.seeds import Stream
from gridarena.training.strength import Scale
from gridarena.training.task import Task
from gridarena.training.watchdog import watchdog

Row = dict[str, Any]
LEARNER, ALONE = "policy", ", with no policy"


class Assessment(NamedTuple):
    sample: bool
    rows: list[Row]
    """With several teams, the policy's figures against each opponent. With one team, its own."""
    strength: float | None = None
    """With several teams its rating, if it has had opponents. With one team, its mean return."""
    interval: Interval | None = None
    exploitability: float | None = None


def assess(
    task: Task, scale: Scale, policies: Sequence[Policy], updates: int, games: int, seed: Sequence[int], watch: Watcher
) -> Assessment:
    """Of the strongest of these ways to play one policy, and in a tie of the first."""
    players = [Trained(LEARNER, policy, policy.description.sample) for policy in policies]
    if task.judged_on.team_count == 1:
        rows = [_alone(task, player, games, seed, watch) for player in players]
        player, row = max(zip(players, rows, strict=True), key=lambda each: each[1]["return_mean"])
        return Assessment(player.sample, [row], row["return_mean"], row["return_mean_ci"])
    if not scale.exists:
        return Assessment(players[-1].sample, [], exploitability=exploitability(task.judged_on, players[-1]))
    with watchdog(task.config):
        showings = scale.rate(players, updates, games, seed, watch)
    player, best = max(zip(players, showings, strict=True), key=lambda each: each[1].rating.value)
    scale.nominate(player.policy, updates, best)
    met = zip(task.yardsticks, best.against_anchors, strict=True)
    rows = [{"name": name, **summarize(task.judged_on, records, player=0)} for name, records in met]
    return Assessment(
        player.sample, rows, best.rating.value, best.rating.interval, exploitability(task.judged_on, player)
    )


def baselines(task: Task, games: int, seed: Sequence[int], watch: Watcher) -> list[Row]:
    """Where nobody wins, a return says nothing by itself. So the scripted players play those seeds alone too."""
    source = task.judged_on
    if source.team_count == 1:
        return [_alone(task, task.players[name], games, seed, watch) for name in task.yardsticks]
    names = () if source.has_winner else task.yardsticks
    return [_alone(task, task.players[name], games, seed, watch) | {"name": name + ALONE} for name in names]


def _alone(task: Task, player: Player, games: int, seed: Sequence[int], watch: Watcher) -> Row:
    with watchdog(task.config):
        records = play(task.judged_on, [player], schedule(task.judged_on, 1, games, seed), watch)
    return {"name": player.name, **summarize(task.judged_on, records, player=0)}


def ways_to_play(task: Task) -> list[bool]:
    """The values of `sample` that an interim evaluation tries."""
    sample = task.config.evaluation.sample
    return [sample] if isinstance(sample, bool) else [False, True]


def games_to_assess(task: Task, scale: Scale, final: bool) -> int:
    settings, source, opponents = task.config.evaluation, task.judged_on, len(task.yardsticks)
    games, ways = (settings.games, 1) if final else (settings.interim_games, len(ways_to_play(task)))
    if source.team_count == 1:
        return games * (1 + opponents if final else ways)
    with_baselines = 2 if final and not source.has_winner else 1
    return ways * (games * opponents * with_baselines + min(games, settings.interim_games) * scale.milestone_count)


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


def as_metrics(task: Task, assessment: Assessment, prefix: str) -> dict[str, float]:
    metrics = {
        f"{prefix}/{row['name']}/{key}" if task.judged_on.team_count > 1 else f"{prefix}/{key}": value
        for row in assessment.rows
        for key, value in row.items()
        if key.endswith(("_rate", "_mean"))
    }
    if assessment.strength is not None:
        metrics[f"{prefix}/strength"] = assessment.strength
    if assessment.interval:
        metrics[f"{prefix}/strength_low"], metrics[f"{prefix}/strength_high"] = assessment.interval
    if assessment.exploitability is not None:
        metrics[f"{prefix}/exploitability"] = assessment.exploitability
    return metrics
