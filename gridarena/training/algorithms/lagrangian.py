"""The price that PPO pays for cost, raised while episodes cost more than it aims for and lowered while they do not."""

from gridarena.training.config import Safety


def next_multiplier(multiplier: float, episode_cost: float | None, safety: Safety) -> float:
    """`episode_cost` is None if no episode has ended. The cap keeps it finite when the budget cannot be met."""
    if safety.method != "lagrangian" or episode_cost is None:
        return multiplier
    change = safety.multiplier_lr * (episode_cost - (1 - safety.margin) * safety.budget)
    if safety.multiplier_rise is not None:
        change = min(change, safety.multiplier_rise)
    return min(safety.multiplier_max, max(0.0, multiplier + change))
