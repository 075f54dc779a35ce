"""Global random generators of its own for each copy of an env, since many envs draw from them or seed them.

A game's seed then fixes the game whatever else is being played, and the rest of the program's draws are left alone.
"""

import contextlib
import ctypes
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_NUMPY: Any = np.random
_MT_BYTES = 4 * (624 + 1)  # the Mersenne Twister's words, and its place among them


class Generators:
    """Python's, NumPy's, and torch's if something has imported that."""

    def __init__(self, numpy: Any = None) -> None:
        self._numpy = numpy or np.random.MT19937(0)
        self._torch = getattr(sys.modules.get("torch"), "default_generator", None)
        self._python: Any  # None from `seed` until they are put away
        self.put_away()

    def seed(self, seed: int) -> None:
        """In the place of `take_out`."""
        _NUMPY.set_bit_generator(self._numpy)
        np.random.seed(seed)
        random.seed(seed)
        if self._torch is not None:
            self._torch.manual_seed(seed)
        self._python = None

    def take_out(self) -> None:
        _NUMPY.set_bit_generator(self._numpy)
        random.setstate(self._python)
        if self._torch is not None:
            self._torch.set_state(self._torch_state)

    def put_away(self) -> None:
        self._python = random.getstate()
        self._torch_state: Any = None if self._torch is None else self._torch.get_state()

    def fingerprint(self) -> tuple[Any, ...]:
        """Of the state in which they were put away or seeded."""
        if self._python is None:
            self.put_away()
        numpy = ctypes.string_at(self._numpy.ctypes.state_address, _MT_BYTES)  # far quicker than its `state`
        return self._python, numpy, b"" if self._torch is None else self._torch_state.numpy().tobytes()


@contextlib.contextmanager
def lent() -> Iterator[None]:
    """The program gets its own generators back afterwards."""
    own = Generators(_NUMPY.get_bit_generator())
    try:
        yield
    finally:
        own.take_out()
