"""Other ways to train on the default game, network and PPO settings. Each prints its agent steps a second."""

import time

from benchmarks.common import WARM_UP_ITERATIONS


def report_speed(iterate, seconds):
    """`iterate` does one iteration, and returns its agent steps."""
    for _ in range(WARM_UP_ITERATIONS):
        iterate()
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        steps += iterate()
    print("speed", steps / (time.perf_counter() - started))
