"""Value decomposition (Sunehag et al., 2018), on PQN: a team learns as one agent, whose Q is the sum of its members'.

The team's reward is the mean of its members'. A dead member adds nothing, and the team's episode ends with its last.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.training.algorithms.algorithm import Samples, Schedule
from gridarena.training.algorithms.batch import Batch, lambda_returns
from gridarena.training.algorithms.pqn import PQN
from gridarena.training.collect.trajectory import REWARD, Steps

if TYPE_CHECKING:
    from gridarena.training.task import Task

MOST_SEATS = 63


class VDN(PQN):
    def blueprint(self, task: "Task") -> dict[str, Any]:
        source = task.source
        self.refuse_if(source.team_count == len(source.agents), source.name, "no team has two members; use algo=pqn")
        self.refuse_if(source.is_turn_based, source.name, "a team's members have to move at the same time")
        self.refuse_if(len(source.agents) > MOST_SEATS, source.name, f"it takes up to {MOST_SEATS} seats")
        teams = [team for role in source.roles for team in {source.teams[seat] for seat in role.seats}]
        self.refuse_if(len(set(teams)) < len(teams), "roles within a team", "its members have to share a network")
        return super().blueprint(task)

    def mix(self, batch: Batch, q: Tensor, rows: Tensor) -> Tensor:
        """The team's Q. `q` and `rows` are (samples, members)."""
        return q.sum(dim=1)

    def samples(self, batch: Batch, schedule: Schedule) -> Samples:
        """A sample is one turn of one team."""
        steps, members, rows = team_steps(batch)
        places = steps.observed.flatten().nonzero()[:, 0]
        members, rows = batch.at(members, places), batch.at(rows, places)
        best = batch.at(batch.trajectory.outputs["values"], rows.flatten()).view(rows.shape) * members
        values = best.new_zeros((*steps.observed.shape, 1))
        if len(places):
            values.view(-1)[places] = self.mix(batch, best, rows)
        targets = batch.at(lambda_returns(steps, values, self.config), places)[:, 0]
        columns, is_learnt = {"rows": rows, "members": members, "targets": targets}, ~batch.at(steps.truncated, places)
        return Samples({name: column[is_learnt] for name, column in columns.items()}, self.explore(batch, schedule))

    def loss(
        self, batch: Batch, minibatch: Mapping[str, Tensor], schedule: Schedule
    ) -> tuple[Tensor, dict[str, Tensor]]:
        rows, members = minibatch["rows"], minibatch["members"]
        each = torch.zeros(rows.shape, device=rows.device).masked_scatter(members, self.q_taken(batch, rows[members]))
        return self.regression(batch, self.mix(batch, each, rows), minibatch["targets"], schedule)


def team_steps(batch: Batch) -> tuple[Any, Tensor, Tensor]:
    """`Steps` with teams for seats; and as (turns + 1, games, teams, members), who counts, and their rows."""
    own, plays = batch.trajectory.steps, batch.seats.tolist()
    teams = [[seat for seat, its in enumerate(batch.teams) if its == team and plays[seat]] for team in set(batch.teams)]
    size = max(map(len, teams))
    seats: Any = torch.tensor([team + [-1] * (size - len(team)) for team in teams if team], device=batch.seats.device)
    turns, games, count = own.acted.shape
    steps = Steps(*(part.new_zeros((turns, games, len(seats), *part.shape[3:])) for part in own))
    members = own.acted.new_zeros((turns, games, *seats.shape))
    _join_members(own.acted[0], own, seats, steps, members)
    firsts = torch.arange(turns * games, device=seats.device).view(turns, games, 1, 1) * count
    return steps, members, firsts + seats.clamp(min=0)


@kernel
def _join_members(g: int, games: Array, own: Steps, seats: Array, out: Steps, members: Array) -> None:
    """Those who move count; if none does, those who are cut off alive; and else those who wait for a late reward."""
    for team in range(len(seats)):
        size = still_open = 0  # the second has a bit for each member
        for seat in seats[team]:
            size += seat >= 0
        for turn in range(len(own.acted)):
            acts = lives = is_seen = ends = False
            for member in range(size):
                seat = seats[team, member]
                acts, is_seen = acts | own.acted[turn, g, seat], is_seen | own.observed[turn, g, seat]
                lives |= own.observed[turn, g, seat] and not own.waiting[turn, g, seat]
                ends |= own.terminated[turn, g, seat]
                still_open |= own.observed[turn, g, seat] << member
                still_open &= ~((own.terminated[turn, g, seat] | own.truncated[turn, g, seat]) << member)
                out.rewards[turn, g, team, REWARD] += own.rewards[turn, g, seat, REWARD] / size
            out.observed[turn, g, team], out.acted[turn, g, team] = is_seen, acts
            out.waiting[turn, g, team], out.terminated[turn, g, team] = is_seen and not lives, ends and not still_open
            for member in range(size):
                seat = seats[team, member]
                counts = own.observed[turn, g, seat] and not (lives and own.waiting[turn, g, seat])
                members[turn, g, team, member] = own.acted[turn, g, seat] if acts else counts
                out.truncated[turn, g, team] |= members[turn, g, team, member] and own.truncated[turn, g, seat]
