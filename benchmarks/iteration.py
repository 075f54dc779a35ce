"""Where the time of one Learner's iteration goes. Prints the seconds of each part as JSON.

python -m benchmarks.iteration SECONDS [key=value ...]
"""

import collections
import json
import sys
import time

import torch

from benchmarks.common import LoneLearner


def seconds_of(function):
    started = time.perf_counter()
    function()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def measure(seconds, *overrides):
    """The networks' part of a rollout is timed by having every actor act again, as often, on the last position."""
    side, spent = LoneLearner(*overrides), collections.Counter()
    collector, turns = side.learner.collector, side.learner.task.config.algo.rollout

    def act_again():
        for turn in range(turns + 1):
            collector._actor.act(collector.trajectory.steps.observed[turn], collector._moves)
            if turn < turns:
                collector.seating.move_others(collector._moves)

    for _ in range(6):  # by then the league has its slots, and the games are of all ages
        side.iterate()
    inference = collector.simulator.device.repeating(act_again)
    for _ in range(2):
        inference()
    while spent["rollout"] + spent["update"] < seconds:
        steps, figures = side.iterate()
        spent.update(steps=steps, rollout=figures["speed/sampling_seconds"], update=figures["speed/learning_seconds"])
        spent["inference"] += seconds_of(inference)
    return spent


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]), *sys.argv[2:])))
