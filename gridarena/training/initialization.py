"""What a new run starts from."""

from typing import Any

import torch

from gridarena.errors import InputError
from gridarena.machine import one_torch_thread
from gridarena.models.network import Network, Weights, frozen
from gridarena.models.places import CHECKPOINT_FORMAT
from gridarena.models.policy import check_fit
from gridarena.models.storage import load_policy
from gridarena.models.symmetry import Symmetry
from gridarena.training.collect.initial_pool import initial_pool
from gridarena.training.seeds import Stream
from gridarena.training.task import Task


def first_checkpoint(task: Task) -> dict[str, Any]:
    """It has all that a new run reads from `init_from` and `replay.files`, and as yet no counters."""
    own = {"weights": initial_weights(task), "collectors": [], "first_pool": initial_pool(task)}
    return {"format": CHECKPOINT_FORMAT, "config": task.config.plain(), "ledger": {}, "algorithm": own}


def initial_weights(task: Task) -> list[Weights]:
    """Those of `init_from`, or new ones."""
    with one_torch_thread():  # so that they do not depend on the cores
        torch.manual_seed(Stream.WEIGHTS.for_torch(task.config.seed))
        new = [_new_weights(Network(blueprint), task) for blueprint in task.description.blueprints]
    if not task.config.init_from:
        return new
    return [_merged(ours, theirs) for ours, theirs in zip(new, _inherited(task, task.config.init_from), strict=True)]


def are_symmetric(task: Task, weights: list[Weights]) -> bool:
    networks = map(frozen, task.description.blueprints, weights)
    return all((symmetry := Symmetry.of(network, task.reflection)) and symmetry.holds() for network in networks)


def _new_weights(network: Network, task: Task) -> Weights:
    if symmetry := Symmetry.of(network, task.reflection):
        symmetry.tie_weights(gain=2**0.5)  # the mean of two random weights is smaller than one
    return network.weights()


def _merged(new: Weights, inherited: Weights) -> Weights:
    """A critic or a mixer that is of another kind, or for another number of seats, begins anew."""
    if {name: each.shape for name, each in new.items()} == {name: each.shape for name, each in inherited.items()}:
        return inherited
    of_the_state = ("critic.", "state_encoder.", "state_normaliser.", "seat_attention.", "mixer.")
    return {name: each if name.startswith(of_the_state) else inherited[name] for name, each in new.items()}


def _inherited(task: Task, path: str) -> list[Weights]:
    try:
        policy = load_policy(path)
        check_fit(policy, task.unshielded, path)
    except InputError as error:
        raise InputError(f"init_from: {error}") from None
    theirs, ours = policy.description, task.description
    for what, there, here in (
        ("the view", task.unshielded.with_view(theirs.view).view_config(), ours.view),
        ("the roles", list(theirs.roles), list(ours.roles) if theirs.roles else []),
        ("frame_stack", theirs.frame_stack, ours.frame_stack),
        ("model", theirs.network.model, ours.network.model),
        ("Q-learning", theirs.network.q_values, ours.network.q_values),
        ("algo.normalise_observations", theirs.network.normalises_inputs, ours.network.normalises_inputs),
        ("algo.normalise_returns", theirs.network.normalises_returns, ours.network.normalises_returns),
        ("safety=lagrangian", theirs.network.cost_critic, ours.network.cost_critic),
        ("safety=shield", theirs.shield is not None, ours.shield is not None),
    ):
        if there != here:
            raise InputError(f"init_from: {what} should be as in {path}, {there}, but is {here}")
    return [policy.weights[index % len(policy.weights)] for index in range(task.networks)]
