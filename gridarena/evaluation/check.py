"""`gridarena check`: how an env is read, and whether it keeps to its own spaces."""

import sys
from collections.abc import Mapping
from typing import Any

from gridarena.envs.custom.probe import probe
from gridarena.envs.registry import make_source
from gridarena.options import Options, Positive, Seed


class CheckConfig(Options):
    env: dict[str, Any]
    turns: Positive
    seed: Seed


def check(given: Mapping[str, Any]) -> None:
    config = CheckConfig.parse(given)
    source = make_source(config.env)
    seen = probe(source, config.turns, config.seed)
    print(*source.describe() or [f"{source.name} gives {source.inputs}"], sep="\n")
    games = "game" if seen.games == 1 else "games"
    print(f"Random play: {len(seen.rewards):,} turns, in which {seen.games:,} {games} finished")
    for name, seats in (source.groups or {"": range(len(source.agents))}).items():
        rewards = seen.rewards[:, list(seats)]
        total = f", and {rewards.sum(axis=0).mean() / seen.games:.3g} a game for an agent" if seen.games else ""
        whose = f" of {name}" if name else ""
        print(f"  rewards{whose}: from {rewards.min():.3g} to {rewards.max():.3g} a turn{total}")
    if source.late_rewards and not source.is_turn_based:
        print("  an agent that has died or left waits for rewards until its game ends")
    print("  a seed gives the same game again" if seen.is_repeatable else "  a seed does not fix the game: no replays")
    print("  failure replay and an exact resume " + ("work" if source.has_snapshots else "need snapshot and restore"))
    for warning in source.warnings.values():
        print(f"warning: {warning}", file=sys.stderr)
