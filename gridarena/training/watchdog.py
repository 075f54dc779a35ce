"""Ending a call into an env that does not return. It looks at the stack once a second, and so costs a step nothing."""

import contextlib
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType

from gridarena import signals
from gridarena.errors import InputError
from gridarena.training.config import TrainConfig

SECONDS_AFTER_A_SIGNAL = 10
_NUDGE = signal.SIGVTALRM  # which nothing else is likely to use
_MAY_TAKE_LONG = ("numba", "importlib")  # compiling and importing are no hang


class _Hung(BaseException):
    """An env's own `except Exception` must not catch it."""


@contextlib.contextmanager
def watchdog(config: TrainConfig) -> Iterator[None]:
    patience, is_over = config.cluster.patience_seconds, threading.Event()
    hung: list[FrameType] = []

    def watch(thread: int) -> None:
        call, since = None, 0.0
        while not is_over.wait(1):
            if (now := _call_into_env(sys._current_frames()[thread])) is not call:
                call, since = now, time.monotonic()
            elif call and time.monotonic() - since > (SECONDS_AFTER_A_SIGNAL if signals.PUT_OFF else patience):
                hung[:] = [call]
                signal.pthread_kill(thread, _NUDGE)

    def interrupt(_: int, frame: FrameType) -> None:
        frames = list(traceback.walk_stack(frame))
        if depths := [depth for depth, (each, _) in enumerate(frames) if each in hung]:
            raise _Hung("".join(traceback.StackSummary.extract(frames[depths[0] :: -1]).format()).rstrip())

    try:
        with signals.handled(_NUDGE, interrupt) as can_interrupt, contextlib.ExitStack() as stack:
            if can_interrupt:
                (watcher := threading.Thread(target=watch, args=[threading.get_ident()], daemon=True)).start()
                stack.callback(watcher.join)
                stack.callback(is_over.set)
            yield
    except _Hung as place:
        if signals.PUT_OFF:
            signals.stop(signals.PUT_OFF[0])
        name = config.env.get("id") or config.env.get("_target_") or config.env.get("name")
        raise InputError(
            f"env: {name} has not returned from a call within cluster.patience_seconds={patience:g}. "
            f"Any checkpoint of the run is whole. It stands at:\n{place}"
        ) from None


def _call_into_env(innermost: FrameType) -> FrameType | None:
    """The outermost frame that gridarena.envs has called in someone else's code."""
    call, is_in_envs = None, False
    for frame, _ in reversed(list(traceback.walk_stack(innermost))):
        module = str(frame.f_globals.get("__name__"))
        if call is None and is_in_envs and not module.startswith("gridarena."):
            call = frame
        if call and module.partition(".")[0] in _MAY_TAKE_LONG:
            return None
        is_in_envs = module.startswith("gridarena.envs.")
    return call
