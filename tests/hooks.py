"""Hooks whose every result depends on their state."""

import torch


class Novelty:
    """A bonus for actions that have been rare, with some noise."""

    def __init__(self, weight=0.1):
        self.weight, self.state = weight, {"counts": torch.ones(8)}

    def shape_rewards(self, rollout):
        counts = self.state["counts"]
        counts += torch.bincount(rollout.actions[rollout.acted], minlength=len(counts))
        bonus = counts.rsqrt()[rollout.actions] + torch.rand(rollout.rewards.shape) / 100
        return rollout.rewards + self.weight * bonus * rollout.acted


class Moves:
    def __init__(self):
        self.state = {"rollouts": 0}

    def measure(self, rollout):
        self.state["rollouts"] += 1
        return {"rollouts": self.state["rollouts"], "first_action": rollout.actions[rollout.acted] == 0}


class Diary:
    def __init__(self, stop_after=None):
        self.stop_after, self.state, self.events = stop_after, {"iterations": 0}, []

    def on_train_result(self, *, algorithm, result, **_):
        self.state["iterations"] += 1
        result["iterations"] = self.state["iterations"]
        if self.state["iterations"] == self.stop_after:
            algorithm.request_stop()

    def on_evaluate_end(self, *, evaluation_metrics, **_):
        self.events.append(next(iter(evaluation_metrics["gridarena"])).partition("/")[0])

    def on_checkpoint_saved(self, *, path, **_):
        self.events.append(path.stem if path.exists() else "missing")


class Prefer:
    """Only one action is rewarded, and richly."""

    def __init__(self, action):
        self.action = action

    def shape_rewards(self, rollout):
        return 100.0 * (rollout.actions == self.action) * rollout.acted


OF_EACH_KIND = "hooks=[{_target_:tests.hooks.Novelty},{_target_:tests.hooks.Moves},{_target_:tests.hooks.Diary}]"


class Crash:
    def on_train_result(self, *, result, **_):
        if result["training_iteration"] == 4:
            raise RuntimeError("planted")
