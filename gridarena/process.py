"""Leaving the process as it was found, for a program that calls us."""

import contextlib
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator

from gridarena.signals import StoppedBySignal


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
    """What others set meanwhile stays, as Ray's token must."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


@contextlib.contextmanager
def undisturbed(torch: bool = False) -> Iterator[None]:
    """Undo what Ray, W&B, torch and we ourselves set. A signal that was put off then reaches the caller's handler."""
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(_restore_environment, dict(os.environ))
            stack.callback(setattr, sys, "excepthook", sys.excepthook)
            stack.callback(_restore_signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
            stack.callback(logging.setLogRecordFactory, logging.getLogRecordFactory())
            for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
                if isinstance(logger, logging.Logger):
                    stack.callback(_restore_logger, logger, logger.level, list(logger.handlers), logger.propagate)
            if not gc.get_freeze_count():
                stack.callback(gc.unfreeze)
            if torch:
                stack.enter_context(_torch_undisturbed())
            yield
    except StoppedBySignal as stop:
        signal.raise_signal(stop.number)
        raise


@contextlib.contextmanager
def _torch_undisturbed() -> Iterator[None]:
    import torch

    with contextlib.ExitStack() as stack, torch.random.fork_rng(devices=[]):
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        yield


def _restore_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _restore_signal(number: int, handler: "signal._HANDLER") -> None:
    if signal.getsignal(number) != handler:
        signal.signal(number, handler)


def _restore_logger(logger: logging.Logger, level: int, handlers: list[logging.Handler], propagate: bool) -> None:
    logger.handlers, logger.propagate = handlers, propagate
    if logger.level != level:
        logger.setLevel(level)
