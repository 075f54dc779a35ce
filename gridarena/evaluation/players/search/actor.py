"""Growing a search tree on a simulator of its own: a batch of new nodes is one step of it, and one forward pass."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.game import Game
from gridarena.envs.sim import rng
from gridarena.envs.sim.array_simulator import NEVER, ONCE, ArraySimulator
from gridarena.envs.sim.search_actor import Budget, SearchActor
from gridarena.envs.sim.snapshots import NOWHERE
from gridarena.evaluation.players.search.tree import MOST_CHILDREN, Evaluations, Style, Tree, back_up, grow, plant
from gridarena.models.actor import NetworkActor
from gridarena.models.policy import Policy

MOST_NODES, MOST_BYTES = 50_000, 2**26
LEAST_BATCH, MOST_BATCH = 81, 256
STYLE = Style()


class PolicySearchActor(SearchActor):
    usual_budget = Budget(nodes=500)

    def __init__(
        self,
        simulator: ArraySimulator,
        game: Game[Any, Any],
        policy: Policy,
        discount: float,
        reward_scale: float,
        sample: bool,
        budget: Budget | None,
    ) -> None:
        """`game` has the simulator's rules, with the rewards that the policy learnt from."""
        super().__init__(budget)
        self._real, self._game, self._sample = simulator, game, sample
        self._discount, self._reward_scale = discount, reward_scale
        copies = self._copies = ArraySimulator(game, MOST_BATCH, dead=ONCE if game.late_rewards else NEVER)
        actors = []
        for each, source in ((simulator, None), (copies, game)):
            observer = each.observer(policy.frame_stack, policy.description.view)
            actors.append(NetworkActor(each, observer, policy.networks, game.teams, learns_in=source))
        self._at_root, self._at_leaves = actors
        stack = simulator.observer(policy.frame_stack, policy.description.view).observation.planes
        self._games = simulator.rows_like(copies, {"stack.0": stack, "gru.0": self._at_root.memory})
        size = sum(array[0].nbytes for array in self._games.arrays.values())
        nodes = max(1 + MOST_CHILDREN, min(MOST_NODES, MOST_BYTES // size))
        self._positions, self.tree = (
            copies.blank_snapshots(nodes),
            Tree.blank(nodes, *self._at_root.observer.moves.shape[1:]),
        )
        self._parents, self._moves = np.zeros(MOST_BATCH, np.int64), copies.blank_moves()
        self.size = 0
        """Of the last tree."""

    def search(self, game: int, seats: Array, moves: Array, budget: Budget) -> Iterator[None]:
        tree, real, left = self.tree, self._real, budget.start()
        acting = real.acting & (np.arange(len(real.over)) == game)[:, None]
        self._at_root.act(acting, real.blank_moves())
        self._positions.copy_from(self._games, np.array([game]), np.zeros(1, np.int64))
        plant(tree, _evaluations(self._at_root, acting), game, seats)
        noise, self.size = real.noise()[game].copy(), 1
        while True:
            strategies = tree.strategy[0] * (np.arange(tree.move.shape[2]) < tree.options[0, :, None])
            picks = strategies.argmax(axis=1)
            if self._sample:
                rng.choose_where(seats[None], strategies[None], noise[None], picks[None])
            moves[seats] = tree.move[0, seats, picks[seats]]
            yield
            room = min(left(self.size - 1), len(tree.depth) - self.size, MOST_BATCH, max(LEAST_BATCH, self.size // 2))
            if room <= 0 or (tree.options[0, seats] == 1).all() or not self._grow(room, seats, noise[0]):
                return

    def _grow(self, room: int, seats: Array, noise: float) -> int:
        tree, copies, rows = self.tree, self._copies, np.arange(MOST_BATCH)
        self._parents[:] = NOWHERE
        if not (count := grow(tree, self.size, room, STYLE, self._parents, self._moves)):
            return 0
        # The copies forget the game's own generator. Those at one depth share a seed, so that luck favours no move.
        seeds = np.uint64(noise * 2**53) + (tree.depth[self._parents].astype(np.uint64) << np.uint64(53))
        copies.load(self._positions, self._parents, seeds)
        copies.truncate(rows >= count)
        outcome = copies.advance(self._moves)
        copies.observe()
        has_future = copies.acting | outcome.truncated
        if self._game.late_rewards:
            has_future |= outcome.failed & ~copies.over[:, None]
        self._at_leaves.act(has_future, self._moves)
        new = slice(self.size, self.size + count)
        tree.reward[new] = outcome.rewards[:count] * self._reward_scale
        tree.value[new] = self._at_leaves.outputs["values"][:count, :, 0] * has_future[:count]
        if self._game.has_winner and self._game.team_count == len(seats) == 2 and seats.sum() == 1:
            # A duel is taken as zero-sum. Otherwise it would count on its rival to shun a draw, and so get many.
            signs = np.where(seats, 1, -1)
            tree.reward[new] = tree.reward[new, seats] * signs
            tree.value[new] = (tree.value[new] @ signs)[:, None] * signs / 2
        copies.save(self._positions, np.where(rows < count, self.size + rows, NOWHERE))
        back_up(tree, self.size, count, _evaluations(self._at_leaves, copies.acting), seats, self._discount, STYLE)
        self.size += count
        return count


def _evaluations(actor: NetworkActor, acting: Array) -> Evaluations:
    """With one action for each different move."""
    choices = actor.choices(acting)
    return Evaluations(acting, choices.mask, choices.moves, choices.chances)
