"""Whether memory grows over a long run: that of all its processes, by tenths of its time.

Ray's object store is left out: its size is fixed, but its pages count only as each is first used.

python -m benchmarks.memory run_dir=runs/long cluster.runners=1 stop.seconds=1200
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.common import metrics_of, watch

if __name__ == "__main__":
    _, readings = watch("-m", "gridarena", "train", *sys.argv[1:], shared=False)
    run = next(Path(each.partition("=")[2]) for each in sys.argv if each.startswith("run_dir="))
    times = [line["time"] for line in metrics_of(run)]
    training = [size / 1e9 for time, size in readings.items() if times[0] <= time <= times[-1]]
    print(f"{len(times)} iterations in {times[-1] - times[0]:.0f} s. Median GB in each tenth:")
    print(*(f"{np.median(tenth):.2f}" for tenth in np.array_split(training, 10)))
