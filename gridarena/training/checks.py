"""A config against its game and this machine. Plain mistakes are found before torch is imported."""

from pathlib import Path
from typing import Any

from gridarena.envs import trust
from gridarena.envs.game import Game
from gridarena.errors import InputError
from gridarena.evaluation.players.own import Own
from gridarena.evaluation.players.player import Trained
from gridarena.evaluation.players.roster import expanded
from gridarena.evaluation.players.team import largest_team
from gridarena.keys import flatten, shown
from gridarena.machine import available_cpus
from gridarena.models.places import ATTENTION, MEMORY
from gridarena.training.config import AUTO, MLP, PPO, Cluster, TrainConfig
from gridarena.training.memory_guard import within_memory
from gridarena.training.planning import placed, planned
from gridarena.training.task import Task
from gridarena.training.watchdog import watchdog

# What only our own trainer does, each key with the values that ask for none of it
_NOT_RLLIBS: dict[str, list[Any]] = {
    "opponents.self_play": [1],
    "opponents.teammates": [[]],
    "safety.method": ["none", "shield"],
    "algo.critic": ["independent"],
    "algo.optimizer": ["adam"],
    "algo.precision": [AUTO, "float32"],
    "algo.regularisation": [AUTO, 0],
    "algo.momentum": [AUTO, 0.9],
    "algo.symmetric": [False],
    "algo.teacher": [None],
    "algo.team_credit": [0],
    "cluster.overlap": [False],
    "curriculum": [[]],
    "env_mix": [[]],
    "replay.files": [[]],
}


def checked_task(config: TrainConfig, copies: Path | None = None) -> Task:
    """It is planned, and on one machine so is the number of Learners. `copies` are as for a `Task`."""
    given = config.opponents.model_dump(include={"players", "teammates"})
    names = {key: [each for name in typed for each in expanded(name)] for key, typed in given.items()}
    config = config.model_copy(update={"opponents": config.opponents.model_copy(update=names)})
    with watchdog(config):
        task = _checked(Task(config, copies))
    trust.remember(task.config.targets)
    return task


def _checked(task: Task) -> Task:
    config = task.config
    task = planned(task, config.cluster.learners) if config.cluster.address else placed(task)
    _check_against_game(task)
    _check_processors(task.config.cluster)
    task.sources()
    task.players  # noqa: B018 (reading them checks them)
    for key in config.opponents.named:
        _check_players(task, key)
    _check_teacher(task)
    if config.algo.is_rllibs:
        _check_for_rllib(task)
    elif config.algo.target != PPO:
        task.network_needs()
    return within_memory(task, may_lower_learners=config.cluster.learners == AUTO)


def _check_processors(cluster: Cluster) -> None:
    """Those of a cluster are checked when its workers are placed."""
    if cluster.gpus > 1:
        raise InputError(
            f"cluster.gpus: got {cluster.gpus}, but a Learner takes 0 or 1; for more, add cluster.learners"
        )
    if cluster.address and cluster.learners and not (cluster.learners == AUTO and cluster.gpus):
        return
    for key in ("cpus",) if cluster.address else ("cpus", "runners", "learners"):
        if (count := getattr(cluster, key) or 0) > available_cpus():
            raise InputError(f"cluster.{key}: got {count}, but this machine allows 1 to {available_cpus()}")
    if needed := cluster.gpus * cluster.learner_count:
        from gridarena.models.gpu_check import require_gpus

        require_gpus(needed)


def _check_against_game(task: Task) -> None:
    config, source = task.config, task.source
    if unknown := [name for name in config.opponents.scripted if name not in source.player_names]:
        allowed = ", ".join(source.player_names)
        raise InputError(f"opponents.scripted: {source.name} has no {unknown[0]!r}; allowed: {allowed}")
    if (config.opponents.scripted or config.opponents.players) and source.team_count == 1:
        raise InputError(f"opponents: {source.name} has one team here, so only opponents=self_play is allowed")
    if config.opponents.teammates and largest_team(source) == 1:
        raise InputError(f"opponents.teammates: no team of {source.name} has a second seat here")
    if config.safety.method == "lagrangian" and not source.has_costs:
        raise InputError(f"safety=lagrangian needs a game with costs, such as Pacman, and {source.name} has none")
    if config.replay.fraction and not source.has_snapshots:
        raise InputError(
            f"replay.fraction: {source.name} has no snapshot() and restore() methods, so only 0 is allowed"
        )
    if isinstance(source, Game) and source.view.widths_in_search and "search_nodes" not in task.network_needs():
        raise InputError(
            "env.view: this one tells no action from another, so only algo=expert_iteration learns from it"
        )
    if source.layout_doubt and config.model["_target_"] != MLP:  # to which the order of its inputs is all the same
        raise InputError(source.layout_doubt)
    if config.model["_target_"] == ATTENTION and not (task.has_entities or task.needs_state):
        raise InputError(
            f"model=attention: {source.name} shows no set of entities, as a Sequence or as the rows of a Box. "
            "With algo.critic=central, the critic would attend to the seats"
        )
    if task.has_entities and config.frame_stack > 1:
        raise InputError("frame_stack: a set of entities has no order to tell its frames by; use model=[attention,gru]")
    if config.evaluation.games or config.evaluation.has_interims:
        task.judged_on.require_an_end()


def _check_for_rllib(task: Task) -> None:
    asked, source = flatten(task.asked.plain()), task.source
    for key, allowed in _NOT_RLLIBS.items():
        if asked[key] not in allowed:
            values = " or ".join(map(shown, allowed))
            raise InputError(f"{key}: got {shown(asked[key])}, but RLlib's algorithms take {values}; use algo=ppo")
    if task.config.algo.epsilon:
        if any(each.choices or each.ranges for each in map(source.inputs_of, range(len(source.agents)))):
            raise InputError(f"algo: DQN does not go with {source.name}: it needs Discrete actions")
        if task.config.model.get(MEMORY):
            raise InputError("model=gru: RLlib's replay buffer for several agents gives DQN no sequences")


def _check_players(task: Task, key: str) -> None:
    config, is_ours = task.config, isinstance(task.source, Game)
    seeing = {each.name: each for each in task.playing(key) if isinstance(each, Trained | Own)}
    if config.replay.files and (seeing or config.model.get(MEMORY)):
        raise InputError(f"replay.files: they hold no memory and no other view; leave out model=gru and {key}")
    for name, player in seeing.items():
        if is_ours and config.runner == "pettingzoo":
            raise InputError(f"{key}: {name} has a view of its own, which needs runner=batched")
        if isinstance(player, Own) and not is_ours and config.replay.fraction:
            raise InputError(f"{key}: {name} cannot be shown a restored env; set replay.fraction=0")
        if isinstance(player, Trained):
            from gridarena.models.policy import check_fit

            for source in task.sources()[:-1]:
                check_fit(player.policy, source, f"curriculum, env_mix: {name}")


def _check_teacher(task: Task) -> None:
    config = task.config
    if not (name := config.algo.teacher):
        return
    if not isinstance(teacher := task.players[name], Trained):
        raise InputError(f"algo.teacher: {name} has no probabilities to imitate; name a run, a policy or a champion")
    teacher.policy.require_actions(f"algo.teacher: {name}")
    theirs = teacher.policy.description
    if config.runner != "batched" or config.replay.files or {config.safety.shield, theirs.shield} != {None}:
        raise InputError("algo.teacher: it needs a game with runner=batched, no shield and no replay.files")
    from gridarena.models.policy import check_fit

    for source in task.sources()[:-1]:
        check_fit(teacher.policy, source, f"curriculum, env_mix: {name}")
