"""Each method's agent steps a second, beside PPO's. Prints its rows as JSON."""

import json
import sys

from benchmarks.common import LoneLearner
from benchmarks.overheads import speeds_in_turn

METHODS = ("algo=ppo", "algo.critic=central", "algo=pqn", "algo=vdn", "algo=qmix", "model=gru")

if __name__ == "__main__":
    speeds = speeds_in_turn([LoneLearner(method) for method in METHODS], 60 * float(sys.argv[1]))
    rows = [
        {"method": method, "agent steps/s": f"{speed:,.0f}", "of PPO's": f"{speed / speeds[0]:.0%}"}
        for method, speed in zip(METHODS, speeds, strict=True)
    ]
    print(json.dumps(rows))
