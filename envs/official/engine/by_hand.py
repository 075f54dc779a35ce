"""The hand-written evaluation: territory, length, food, and the dangers of being shut in and of starving."""

import numpy as np

from gridarena.envs.official.engine.survey import HAZARDS, Survey
from gridarena.envs.official.engine.vectors import Vector, count, load, stretched
from gridarena.envs.official.grid import X, Y
from gridarena.envs.official.rules import Rules
from gridarena.envs.official.state import Board, head, longest_rival
from gridarena.envs.sim.kernels import rule, unsigned

# In cells of territory. All but the last two were tuned by SPSA, in duels between variants.
LENGTH, LONGER = 200.0, 15.0
FOOD, FOOD_NEARNESS, EDGE = 1.5, 55.0, 0.2
TRAPPED, STARVING = 320.0, 150.0
HAZARD, RIVAL = 0.7, 300.0
CELLS_A_LOGIT = 300.0


@rule
def judge_by_hand(
    s: Board, g: int, seat: int, rules: Rules, survey: Survey, living: int, moves: int, inside: Vector
) -> float:
    """On about the scale of a network's logits."""
    merit, rivals = 0.0, living - 1
    for place in range(living):
        each = unsigned(survey.order[unsigned(place)])
        weight = 1.0 if each == unsigned(seat) else -1 / rivals
        merit += weight * _merit(s, g, each, rules, survey, survey.reached[unsigned(moves), each], inside)
    if rivals:
        lead = s.length[g, seat] - longest_rival(s, g, seat)
        merit += LENGTH * 8 * lead / (abs(lead) + 8) + LONGER * np.sign(lead) - RIVAL * (rivals - 1)
    return merit * (1 / CELLS_A_LOGIT)


@rule
def _merit(s: Board, g: int, seat: int, rules: Rules, survey: Survey, cells: int, inside: Vector) -> float:
    grid, area, to_food = rules.grid, load(survey.areas[seat], inside), survey.to_food[seat]
    here = grid.cells[unsigned(head(s, g, seat))]
    to_edge = 0 if grid.wraps else min(here[X], grid.width - 1 - here[X]) + min(here[Y], grid.height - 1 - here[Y])
    need = 0 if rules.constricts else min(to_food, 24) + 2
    return float(
        cells
        - HAZARD * count(area & load(survey.sets[HAZARDS], inside))
        + FOOD * count(area & stretched(s.food[g], inside))
        + FOOD_NEARNESS * 4 / (3 + to_food)
        + EDGE * to_edge
        - TRAPPED * max(0.0, 1 - cells / s.length[g, seat])
        - STARVING * max(0.0, 1 - s.health[g, seat] / (need + 1))
    )
