"""The tables of docs/benchmarks.md, from the defaults, on one core. It goes on from the runs that OUT holds.

python -m benchmarks.published OUT poker|league|tic_tac_toe|entities|foraging_ppo|foraging_q [--seeds 0 1 2]
"""

import argparse
import functools
import itertools
import json
import random
from pathlib import Path

import gymnasium
import numpy as np

import gridarena
from benchmarks.common import metrics_of
from benchmarks.defaults import python
from gridarena.models.places import EVALUATION_FILE

POKER_STEPS = {"kuhn_poker": 5_000_000, "leduc_poker": 25_000_000, "liars_dice": 5_000_000}
LEAGUE = "opponents.self_play=0.3", "opponents.past_policies=6"
PLAIN = "algo.regularisation=0"
ORCHARD = "env=custom", "env._target_=examples.orchard.Orchard"
GAMES = 1000
FORAGING = {"Foraging-8x8-2p-2f-coop-v3": 8, "Foraging-2s-8x8-2p-2f-coop-v3": 2}  # and how far each sees
FORAGING_TURNS, FORAGING_GAMES = 2_000_000, 300


def trained(run, steps, seed, *keys):
    """Its final evaluation, and the seconds of its training."""
    if not (run / EVALUATION_FILE).exists():
        budget = f"stop.steps={steps}", f"evaluation.every_steps={steps // 5}", "cluster.learners=1"
        python("gridarena", "train", *keys, *budget, f"seed={seed}", f"run_dir={run}", "wandb.mode=disabled")
    return json.loads((run / EVALUATION_FILE).read_bytes()) | {"seconds": metrics_of(run)[-1]["seconds"]}


def exploitabilities(out, name, steps, seeds, *keys):
    runs = [trained(out / f"{name}-{seed}", steps, seed, "env=open_spiel", *keys) for seed in seeds]
    return {"run": name, "steps": steps} | {key: [run[key] for run in runs] for key in ("exploitability", "seconds")}


def poker(out, seeds):
    for game, steps in POKER_STEPS.items():
        yield exploitabilities(out, game, steps, seeds, f"env.game={game}")


def league(out, seeds):
    for name, keys in {"plain": [PLAIN], "regularised": [], "league": [PLAIN, *LEAGUE], "both": LEAGUE}.items():
        yield exploitabilities(out, name, 3_000_000, seeds, "env.game=leduc_poker", *keys)


def tic_tac_toe(out, seeds):
    for seed in seeds:
        run = trained(folder := out / f"tic_tac_toe-{seed}", 8_000_000, seed, "env=open_spiel", "env.game=tic_tac_toe")
        policy = gridarena.load_policy(folder)
        losses = {f"losses to {name}": _losses(policy, name == "perfect play") for name in ("random", "perfect play")}
        yield {"seed": seed, **losses, "exploitability": run["exploitability"], "seconds": run["seconds"]}


def _losses(policy, is_perfect):
    """With half the games in each seat. The perfect opponent draws among all of its best moves."""
    env, generator, losses = policy.make_env(), random.Random(0), 0

    @functools.cache
    def worth(moves):
        """To the player who made the last."""
        state = env.game.new_initial_state()
        for move in moves:
            state.apply_action(move)
        if state.is_terminal():
            return state.returns()[(len(moves) - 1) % 2]
        return -max(worth((*moves, move)) for move in state.legal_actions())

    for game in range(GAMES):
        env.reset(seed=game)
        policy.reset(seed=game)
        while not (state := env.position.state).is_terminal():
            if state.current_player() == game % 2:
                env.step(policy.act(env.observe(env.agent_selection), agent=env.agent_selection))
                continue
            worths = {move: is_perfect and worth((*state.history(), move)) for move in state.legal_actions()}
            env.step(generator.choice([move for move in worths if worths[move] == max(worths.values())]))
        losses += state.returns()[game % 2] < 0
    return losses


def entities(out, seeds):
    """The MLP has room for the 12 that it will be judged on, and no more."""
    padded = "model=mlp", "env._entities_=12"
    for name, steps, keys in (("attention", 40_000, ()), ("mlp", 200_000, padded)):
        rows = []
        for seed in seeds:
            run = trained(folder := out / f"{name}-{seed}", steps, seed, *ORCHARD, *keys)
            twice = "env.fewest=6", "env.most=12", "replays=0", f"games={GAMES}", f"out={folder}/twice"
            if not (results := folder / "twice/results.json").exists():
                python("gridarena", "evaluate", f"players=[{folder},random]", *twice)
            players = *run["players"], *json.loads(results.read_bytes())["players"]
            rows.append([*(player["return_mean"] for player in players), run["seconds"]])
        columns = "return", "of random", "with twice the fruit", "of random there", "seconds"
        yield {"model": name, "steps": steps, **dict(zip(columns, np.transpose(rows).tolist(), strict=True))}


def foraging_ppo(out, seeds):
    return _foraging(out, seeds, {"IPPO": "algo=ppo", "MAPPO": "algo.critic=central"})


def foraging_q(out, seeds):
    return _foraging(out, seeds, {"VDN": "algo=vdn", "QMIX": "algo=qmix"})


def _foraging(out, seeds, methods):
    """It trains on the example, which is several times as quick as lbforaging, and is judged in lbforaging itself."""
    for seed in seeds:
        for (task, sight), (method, key) in itertools.product(FORAGING.items(), methods.items()):
            keys = "env=custom", "env._target_=examples.foraging.Foraging", f"env.sight={sight}", key
            run = trained(folder := out / f"{task}-{method}-{seed}", 2 * FORAGING_TURNS, seed, *keys)
            if not (judged := folder / "lbforaging.json").exists():
                judged.write_text(json.dumps(_foraged(gridarena.load_policy(folder), task)))
            figures = {"return": [json.loads(judged.read_bytes())], "seconds": [run["seconds"]]}
            yield {"task": task, "method": method, "seed": seed, **figures}


def _foraged(policy, task):
    """The team's mean return."""
    env, total = gymnasium.make(f"lbforaging:{task}", disable_env_checker=True), 0
    for game in range(FORAGING_GAMES):
        (observations, _), is_over = env.reset(seed=game), False
        policy.reset(seed=game)
        while not is_over:
            actions = policy.act({f"agent_{seat}": each for seat, each in enumerate(observations)})
            observations, rewards, is_over, _, _ = env.step(list(actions.values()))
            total += sum(rewards)
    return total / FORAGING_GAMES


def main():
    tables = {table.__name__: table for table in (poker, league, tic_tac_toe, entities, foraging_ppo, foraging_q)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    for row in tables[given.table](given.out, given.seeds):
        cells = {key: ", ".join(f"{x:.3g}" for x in cell) if type(cell) is list else cell for key, cell in row.items()}
        print(" | ".join(f"{key}: {cell}" for key, cell in cells.items()), flush=True)


if __name__ == "__main__":
    main()
