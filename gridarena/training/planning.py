"""A value for each key that is `auto`, from the budget and the game. A run stores them at its first start.

Sizes are worked out for the run as a whole and then divided among its Learners, so more cores change only its speed.
"""

import math
from collections.abc import Mapping
from typing import Any

from gridarena.envs.custom.probe import VECTOR_GAMES
from gridarena.envs.game import Game
from gridarena.envs.registry import is_custom
from gridarena.errors import InputError
from gridarena.keys import flatten
from gridarena.models.places import MEMORY
from gridarena.training.config import AUTO, MLP, OPEN, PPO, TrainConfig
from gridarena.training.resources import learners_for
from gridarena.training.task import Task

# About the agent steps a second of one Learner. They turn a budget in seconds into one in steps.
COMPILED_SPEED, PYTHON_SPEED, GPU_SPEED, RLLIB_SPEED = 45_000, 5_000, 500_000, 2_000
CHEAP_SPEED, SLOW_TURN_SECONDS = 20_000, 0.003
LEAST_GAMES, MOST_GAMES, MOST_GAMES_ON_GPU = 8, 512, 16_384
SHORTEST_ROLLOUT, SHORTEST_REGULARISED_ROLLOUT, LONGEST_ROLLOUT = 32, 8, 64
SHORTEST_VECTOR_ROLLOUT = 16
LEAST_MINIBATCH, LEAST_RLLIB_MINIBATCH = 64, 256  # each of RLlib's gradient steps has a large fixed cost
SHORTEST_HORIZON, DENSE_HORIZON, LONGEST_HORIZON = 10, 25, 100
SHORT_HORIZONS_IN_AN_EPISODE = 5
REGULARISATION, MOMENTUM = 0.2, 0.9
MULTIPLIER_TRAVEL, LEAST_COST = 12, 0.01
FINAL_GAMES, INTERIM_GAMES = range(50, 1001), range(20, 129)


def placed(task: Task, cpus: int | None = None) -> Task:
    """Planned for this machine's cores, or a cluster's `cpus`. Under RLlib, runners get them: playing is slow."""
    config, count = task.config, learners_for(task.config, cpus)
    if not (config.algo.is_rllibs and config.cluster.learners == AUTO):
        return planned(task, count)
    runners = config.cluster.runners or (count if count > 1 or cpus else 0)
    task = task.with_config(config)
    task.asked = task.asked.with_values({"cluster.runners": runners})
    return planned(task, 0)


def planned(task: Task, learners: int | str) -> Task:
    """The task as it was asked for, with that many Learners. If they are still `auto`, it is planned for one."""
    task = task.with_config(task.asked.with_values({"cluster.learners": learners}))
    task, steps = _with(task, _regularisation(task)), _expected_steps(task)
    task = _with(task, _schedule(task.config) | _shape(task, steps) | _normalisation(task) | _evaluation(task, steps))
    task = _with(task, _discount(task) | _multiplier(task, steps))
    return task.with_config(task.config.with_values({"algo.symmetric": _is_symmetric(task)}))


def _with(task: Task, choices: Mapping[str, Any]) -> Task:
    given = flatten(task.config.plain())
    changes = {key: value for key, value in choices.items() if given.get(key) == AUTO}
    return task.with_config(task.config.with_values(changes))


def describe(task: Task) -> list[str]:
    """What a run prints of its plan."""
    algo, lines = task.config.algo, []
    keys = "games", "rollout", "minibatch", "epochs", "gamma"
    shape = " ".join(f"algo.{key}={getattr(algo, key):g}" for key in keys)
    spans = [f"{algo.anneal_steps:,} steps"] if algo.anneal_steps else []
    spans += [f"{algo.anneal_seconds:g} s"] if algo.anneal_seconds else []
    lines.append(shape + (f", with schedules over {' or '.join(spans)}" if spans else ""))
    if task.asked.algo.symmetric and not algo.symmetric:
        lines.append("algo.symmetric=false, since that needs a plain MLP and a view with a mirror image")
    return lines


def _expected_steps(task: Task) -> float:
    stop = task.config.stop
    in_time = stop.time_limit and stop.time_limit * _speed(task) * task.config.cluster.collector_count
    return min(stop.steps or math.inf, in_time or math.inf)


def _speed(task: Task) -> float:
    """Of one collector. It is so rough that one env's runs come to the same plan."""
    config, source = task.config, task.source
    speed: float = RLLIB_SPEED if config.algo.is_rllibs else PYTHON_SPEED
    if config.runner == "batched" and not config.algo.is_rllibs:
        speed = GPU_SPEED if config.cluster.gpus else COMPILED_SPEED
    if source.turn_seconds and (source.is_vector or source.turn_seconds > SLOW_TURN_SECONDS):
        speed = min(speed, moves_a_turn(task) / 10 ** round(math.log10(source.turn_seconds)))
    return speed


def moves_a_turn(task: Task) -> float:
    """Of learning seats, in one game."""
    source, others = task.source, task.config.opponents
    share = others.self_play + (1 - others.self_play) / source.team_count
    if others.teammates:
        share *= 1 - others.teammate_share * (1 - source.team_count / len(source.agents))
    return (1 if source.is_turn_based else len(source.agents)) * share


def _schedule(config: TrainConfig) -> dict[str, Any]:
    """Where one span is given, the other is none."""
    is_open = config.algo.anneal_steps in (OPEN, None) and config.algo.anneal_seconds in (OPEN, None)
    return {
        "algo.anneal_steps": config.stop.steps if is_open else None,
        "algo.anneal_seconds": config.stop.time_limit if is_open else None,
    }


def _regularisation(task: Task) -> dict[str, float]:
    """Momentum makes each side answer what the other did some steps ago, which keeps them going in circles."""
    algo, others = task.config.algo, task.config.opponents
    is_self_play, weight = algo.target == PPO and bool(others.self_play or others.past_policies), algo.regularisation
    if weight == OPEN:
        weight = REGULARISATION * (is_self_play and task.source.is_zero_sum)
    return {"algo.regularisation": weight, "algo.momentum": 0.0 if weight else MOMENTUM}


def _shape(task: Task, steps: float) -> dict[str, int]:
    """A larger budget gets both more updates and larger ones: 100 of 1,000 steps, or 400 of 50,000."""
    algo, cluster, moves = task.config.algo, task.config.cluster, moves_a_turn(task)
    minibatch = math.sqrt(steps) / 2 * (3 if algo.optimizer == "muon" else 1)  # whose steps take longer
    batch, shortest = steps**0.75 / 6, SHORTEST_ROLLOUT
    is_compiled = task.config.runner == "batched" and not task.source.is_vector
    if algo.regularisation:  # each step answers the rivals as they are now
        # An env in Python may pay seldom, and only a rollout with whole episodes can be seen to be barren.
        shortest = SHORTEST_REGULARISED_ROLLOUT if is_compiled else SHORTEST_ROLLOUT
        batch = min(batch, max(minibatch, LEAST_GAMES * shortest * moves))
    turns, rollout = batch / moves / cluster.collector_count, algo.rollout
    if rollout == OPEN:  # long episodes get fewer games, so that each of those comes to an end many times
        wanted = _within(task.source.episode_turns, shortest, LONGEST_ROLLOUT)
        if task.source.is_vector:  # a call may take as long for a few games as for a hundred
            wanted = _within(batch / moves / VECTOR_GAMES, SHORTEST_VECTOR_ROLLOUT, wanted)
        rollout = _within(batch / moves / LEAST_GAMES, 4, wanted)
    sharing = 1 if cluster.runners and not algo.is_rllibs else cluster.learner_count
    least = LEAST_RLLIB_MINIBATCH if algo.is_rllibs else LEAST_MINIBATCH
    # New games are then cheaper than more passes over the old.
    are_games_cheap = isinstance(task.source, Game) or (_speed(task) > CHEAP_SPEED and not task.config.stop.steps)
    epochs = 2 if are_games_cheap and not algo.is_rllibs else _within(math.sqrt(1e7 / steps), 4, 8)
    return {
        "algo.games": _within(turns / rollout, 2, MOST_GAMES_ON_GPU if cluster.gpus else MOST_GAMES),
        "algo.rollout": rollout,
        "algo.minibatch": math.ceil(max(minibatch, least) / sharing),
        "algo.epochs": 1 if algo.regularisation and is_compiled else epochs,
    }


def _discount(task: Task) -> dict[str, float]:
    """Values go on past a cut-off. A horizon far beyond it would drown the episode's own rewards in guesses."""
    source, moves = task.source, math.inf
    if source.turn_limit:
        moves = source.turn_limit / (len(source.agents) if source.is_turn_based else 1)
    if task.config.algo.epsilon:  # the values of a state's actions differ by about 1 - gamma, and must beat the noise
        moves /= SHORT_HORIZONS_IN_AN_EPISODE
    elif source.has_dense_rewards:  # so must the cost of a step back, whose reward is won again on the way forward
        moves = max(moves / SHORT_HORIZONS_IN_AN_EPISODE, min(moves, DENSE_HORIZON))
    return {"algo.gamma": 1 - 1 / _within(moves, SHORTEST_HORIZON, LONGEST_HORIZON)}


def _normalisation(task: Task) -> dict[str, bool]:
    """Our games' views and rewards are in scale already. A network that is taken over keeps its kind."""
    config, source, algo = task.config, task.source, task.config.algo
    inputs, returns = not isinstance(source, Game), is_custom(config.env)
    if config.init_from and AUTO in (algo.normalise_observations, algo.normalise_returns):
        from gridarena.models.storage import load_policy

        try:
            theirs = load_policy(config.init_from).description.network
        except InputError as error:
            raise InputError(f"init_from: {error}") from None
        inputs, returns = theirs.normalises_inputs, theirs.normalises_returns
    return {"algo.normalise_observations": inputs, "algo.normalise_returns": returns}


def _is_symmetric(task: Task) -> bool:
    """Only a plain MLP with its two heads can be tied."""
    config, algo = task.config, task.config.algo
    if not task.reflection or config.model["_target_"] != MLP or config.model.get(MEMORY):
        return False
    return algo.critic == "independent" and not (algo.normalise_observations or task.needs_state)


def _multiplier(task: Task, steps: float) -> dict[str, float]:
    """If cost became dear before any reward had been found, the policy would learn to do nothing.

    So the multiplier moves at a pace set by the whole run, and at that pace for any excess as large as the budget.
    """
    config = task.config
    batch = config.algo.games * config.algo.rollout * moves_a_turn(task) * config.cluster.collector_count
    pace = MULTIPLIER_TRAVEL * batch / steps
    return {"safety.multiplier_rise": pace, "safety.multiplier_lr": pace / max(config.safety.budget, LEAST_COST)}


def _evaluation(task: Task, steps: float) -> dict[str, Any]:
    """An env in Python is judged on about a quarter of the turns that it trains on."""
    source, games = task.judged_on, math.inf
    if not isinstance(source, Game):
        games = steps / moves_a_turn(task) / 4 / (source.turn_limit or source.episode_turns)
    return {
        "evaluation.games": _within(games, FINAL_GAMES[0], FINAL_GAMES[-1]),
        "evaluation.interim_games": _within(games / 4, INTERIM_GAMES[0], INTERIM_GAMES[-1]),
        "evaluation.sample": _sample(task),
    }


def _sample(task: Task) -> bool | str:
    algo, source = task.config.algo, task.judged_on
    if algo.epsilon:  # which is no part of what Q-learning has learnt
        return AUTO if _can_be_judged(task) else False
    # The best play under a budget for cost, or with something to hide, is a mixture that no yardstick would reward.
    if task.config.safety.method != "none" or source.hides_information or not _can_be_judged(task):
        return True
    # With nothing to hide, a drawn move is only ever a mistake, if one that a weak yardstick seldom punishes.
    return False if source.is_zero_sum else AUTO


def _can_be_judged(task: Task) -> bool:
    try:
        task.judged_on.require_an_end()
    except InputError:
        return False
    return True


def _within(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))
