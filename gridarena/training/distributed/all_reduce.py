"""Summing tensors over all Learners: through shared memory within a node, Gloo between nodes, and NCCL on GPUs."""

import contextlib
import datetime
import socket
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gridarena.cluster.group import PeerLostError
from gridarena.process import environment
from gridarena.training.distributed.shared_memory import MeetingPlace, SharedMemoryGroup

_DISTRIBUTED: Any = torch.distributed


class Address(NamedTuple):
    """Where a Learner can be met."""

    node: str
    path: str  # by the others of its node
    host: str  # by those of other nodes
    port: int


class ProcessGroup:
    """It is alone until it joins others. torch's default group is left to the user's own program."""

    def __init__(self, node: str, host: str, device: torch.device, patience_seconds: float) -> None:
        self._node, self._host, self._is_gpu, self._patience = node, host, device.type == "cuda", patience_seconds
        self._within_node: SharedMemoryGroup | None = None
        self._between_nodes: Any = None  # only the first Learner of each node has it
        self._spans_nodes = False
        self.rank, self.size = 0, 1
        self.seconds = 0.0
        """Spent in `all_reduce`, the wait for slower Learners included."""

    def listen(self) -> Address:
        """Left to itself, torch would listen on every interface."""
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        self._place, self._door = MeetingPlace(), socket.create_server((self._host, 0), family=family)
        return Address(self._node, self._place.path, self._host, self._door.getsockname()[1])

    def join(self, rank: int, addresses: Sequence[Address]) -> None:
        """`addresses` are what each Learner's `listen` gave."""
        self.leave()
        nodes = [index if self._is_gpu else address.node for index, address in enumerate(addresses)]
        here = [index for index, node in enumerate(nodes) if node == nodes[rank]]
        firsts = sorted({nodes.index(node) for node in nodes})
        with self._needing_peers(), contextlib.closing(self._place), self._door:
            if len(here) > 1:
                first = addresses[here[0]].path
                self._within_node = SharedMemoryGroup(here.index(rank), len(here), self._place, first, self._patience)
            if len(firsts) > 1 and rank in firsts:
                self._between_nodes = self._connect(firsts.index(rank), len(firsts), addresses[0])
        self.rank, self.size, self._spans_nodes = rank, len(addresses), len(firsts) > 1

    def leave(self) -> None:
        """Any other Learner that is waiting for this one then gives up."""
        if self._within_node:
            self._within_node.close()
        if self._between_nodes and self._is_gpu:
            self._between_nodes.abort()
        self._within_node, self._between_nodes, self.rank, self.size = None, None, 0, 1

    def all_reduce(self, tensor: Tensor) -> Tensor:
        if self.size == 1:
            return tensor
        started = time.perf_counter()
        with self._needing_peers():
            if self._within_node:
                self._within_node.all_reduce(tensor)
            if self._between_nodes:
                self._between_nodes.allreduce([tensor]).wait()
            if self._within_node and self._spans_nodes:  # the node's first Learner passes the sum on
                self._within_node.all_reduce(tensor if self._between_nodes else tensor.zero_())
        self.seconds += time.perf_counter() - started
        return tensor

    def _connect(self, rank: int, size: int, first: Address) -> Any:
        timeout, door = datetime.timedelta(seconds=self._patience), None if rank else self._door.detach()
        store = _DISTRIBUTED.TCPStore(first.host, first.port, size, not rank, timeout, master_listen_fd=door)
        if self._is_gpu:
            # Otherwise `wait` returns at once, and when a peer has gone, torch's watchdog kills this process.
            with environment(TORCH_NCCL_BLOCKING_WAIT="1"):
                return _DISTRIBUTED.ProcessGroupNCCL(store, rank, size, timeout)
        gloo = _DISTRIBUTED.ProcessGroupGloo
        options = gloo._Options()  # for the address that Ray knows; Gloo would take what the host's name resolves to
        options._devices, options._timeout, options._threads = [gloo.create_device(self._host)], timeout, 1
        return gloo(store, rank, size, options)

    @contextlib.contextmanager
    def _needing_peers(self) -> Iterator[None]:
        """When another Learner has gone, torch raises a plain RuntimeError."""
        try:
            yield
        except (RuntimeError, OSError) as error:
            self.leave()
            raise PeerLostError(str(error).partition("\n")[0][:300]) from None
