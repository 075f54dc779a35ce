"""`gridarena solve`: exact risks and returns, for a game that has an exact model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
from rich.console import Console

from gridarena.arrays import Array
from gridarena.envs.exact import ExactModel
from gridarena.envs.sim.array_simulator import ArraySimulator
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.players.optimal import Optimal
from gridarena.evaluation.players.player import Player, Trained
from gridarena.evaluation.players.roster import seat_players
from gridarena.evaluation.report.digits import written
from gridarena.evaluation.report.files import write_results
from gridarena.evaluation.report.tables import Table, print_table
from gridarena.options import Name, Names, Options, Share
from gridarena.safety.chain import outlook_of
from gridarena.safety.optimal import Outlook, solve
from gridarena.safety.risk import least_risk
from gridarena.safety.shield import exact_model_of
from gridarena.safety.shielded import Shielded

STATES_AT_ONCE = 2048


class _Safety(Options):
    bound: Share | None


class SolveConfig(Options):
    env: dict[str, Any]
    safety: _Safety
    players: Names
    sample: bool | None
    shield: bool
    out: Name | None


def solve_command(given: Mapping[str, Any]) -> None:
    config = SolveConfig.parse(given)
    source, players = seat_players(config.players, config.env, config.sample, config.shield)
    model = exact_model_of(source, "solve")
    lower, upper = least_risk(model)
    safety = {
        "states": len(upper),
        "safe_states": int((upper == 0).sum()),
        "least_risk": [lower[model.start], upper[model.start]],
    }
    print(f"{source.name} has {len(upper):,} states; from {safety['safe_states']:,}, one need never collide.")
    print(f"The least probability of ever colliding lies in [{lower[model.start]:.6g}, {upper[model.start]:.6g}].")

    outlooks: dict[str, Outlook] = {}
    if model.rewards is None and config.players == ["random"] and config.safety.bound is None:
        print("Its model leaves out what the rewards depend on, so it has no exact returns.")
    else:
        outlooks = {player.name: exact_outlook(source, model, player) for player in players}
        asked = {0.0} if upper[model.start] == 0 else set()
        for bound in sorted(asked if config.safety.bound is None else asked | {config.safety.bound}):
            outlooks[f"optimal:{bound:g}"] = solve(model, bound).outlook
        outlooks["optimal"] = solve(model).outlook
        cells = [[name, written(each.mean_return, 4), written(each.risk, 4)] for name, each in outlooks.items()]
        title = f"\nExactly, within {model.horizon:,} moves"
        print_table(Console(highlight=False), Table(title, ["policy", "return", "collision probability"], cells))
    if config.out:
        rows = [{"name": name, "return": each.mean_return, "risk": each.risk} for name, each in outlooks.items()]
        write_results(Path(config.out).expanduser() / "solution.json", env=source.config(), **safety, players=rows)


def exact_outlook(source: Source, model: ExactModel, player: Player) -> Outlook:
    if isinstance(player, Optimal):
        return player.optimum.outlook
    if not isinstance(player, Trained):
        if player.name != "random":
            raise InputError(f"players: of the scripted players only random has exact figures, not {player.name}")
        moves = len(model.transitions)
        return outlook_of(model, lambda states, _: np.full((len(states), moves), 1 / moves))
    if player.frames > 1 or player.policy.networks[0].memory_width:
        raise InputError(
            f"players: {player.name} has a frame stack or a memory, so its moves depend on more than the state"
        )
    game = player.equip(source)
    simulator, games = cast(ArraySimulator, game.simulator(STATES_AT_ONCE)), np.arange(STATES_AT_ONCE)
    from gridarena.models.inference import Inference  # the other players need no torch

    observer = simulator.observer(view=player.policy.description.view)
    inference = Inference(player.policy.networks, game.teams, observer.observation)
    simulator.reset(games, games)

    def chances(states: Array, budgets: Array) -> Array:
        out = np.zeros((len(states), len(model.transitions)))
        for rows in np.array_split(np.arange(len(states)), -(-len(states) // STATES_AT_ONCE)):
            here, state = games[: len(rows)], simulator.state
            if isinstance(game, Shielded):
                state.guard.budget[here], state = budgets[rows], state.inner
            model.place(state, np.resize(states[rows], STATES_AT_ONCE))
            simulator.restore(here, simulator.snapshot(here))  # which brings the observations up to date
            inference.run(games[:, None] < len(rows))
            by_action = inference.outputs["probabilities"][here, 0]
            if not player.sample:
                by_action = np.eye(by_action.shape[1])[by_action.argmax(axis=1)]
            np.add.at(out, (rows[:, None], observer.moves[here, 0]), by_action)
        out /= out.sum(axis=1, keepdims=True)  # in double precision
        return out

    return outlook_of(model, chances, game.shield if isinstance(game, Shielded) else None)
