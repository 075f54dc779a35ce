"""The frame stack, which is that of SuperSuit's `frame_stack_v1`: oldest first, starting from zeros."""

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel


def push_frames(which: Array, frames: Array, stacks: Array) -> None:
    """Add a frame to the stacks of some seats. All three begin with (games, seats)."""
    _push(which, frames.reshape(*which.shape, -1), stacks.reshape(*which.shape, -1))


@kernel
def _push(g: int, which: Array, frames: Array, stacks: Array) -> None:
    size = np.uint64(frames.shape[2])
    kept = np.uint64(stacks.shape[2] - frames.shape[2])
    for seat in range(which.shape[1]):
        if which[g, seat]:
            stack, frame = stacks[g, seat], frames[g, seat]
            for index in range(kept):
                stack[index] = stack[index + size]
            for index in range(size):
                stack[kept + index] = frame[index]
