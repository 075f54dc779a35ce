"""Summing tensors over the Learners: with Gloo on CPUs, and with NCCL on GPUs."""

import contextlib
import datetime
import socket
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gridarena.cluster.group import PeerLostError

_DISTRIBUTED: Any = torch.distributed


class ProcessGroup:
    """It is alone until it joins others. torch's default group is left to the user's own program."""

    def __init__(self, host: str, device: torch.device, patience_seconds: float) -> None:
        self._host, self._device, self._timeout = host, device, datetime.timedelta(seconds=patience_seconds)
        self._backend: Any = None
        self.rank, self.size = 0, 1
        self.seconds = 0.0
        """Spent in `all_reduce`, the wait for slower Learners included."""

    def listen(self) -> tuple[str, int]:
        """Open the place to meet. Left to itself, torch would listen on every interface."""
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        self._door = socket.create_server((self._host, 0), family=family)
        return self._host, self._door.getsockname()[1]

    def join(self, rank: int, size: int, meeting: tuple[str, int]) -> None:
        self.leave()
        door = None if rank else self._door.detach()
        with _needing_peers():
            store = _DISTRIBUTED.TCPStore(*meeting, size, not rank, self._timeout, master_listen_fd=door)
            self._backend = (self._nccl if self._device.type == "cuda" else self._gloo)(store, rank, size)
        self.rank, self.size = rank, size

    def leave(self) -> None:
        """Any other Learner that is waiting for this one then gives up."""
        if self._backend is not None and self._device.type == "cuda":
            self._backend.abort()
        self._backend, self.rank, self.size = None, 0, 1

    def all_reduce(self, tensor: Tensor) -> Tensor:
        if self._backend is not None:
            started = time.perf_counter()
            with _needing_peers():
                self._backend.allreduce([tensor]).wait()
            self.seconds += time.perf_counter() - started
        return tensor

    def _gloo(self, store: Any, rank: int, size: int) -> Any:
        """On the address that Ray knows the node by. Gloo would take whatever the host's name resolves to."""
        gloo = _DISTRIBUTED.ProcessGroupGloo
        options = gloo._Options()
        options._devices, options._timeout, options._threads = [gloo.create_device(self._host)], self._timeout, 1
        return gloo(store, rank, size, options)

    def _nccl(self, store: Any, rank: int, size: int) -> Any:
        return _DISTRIBUTED.ProcessGroupNCCL(store, rank, size, self._timeout)


@contextlib.contextmanager
def _needing_peers() -> Iterator[None]:
    """When another Learner has gone, torch raises a plain RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise PeerLostError(str(error).partition("\n")[0][:300]) from None
