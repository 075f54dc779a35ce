"""Summing tensors over the Learners of one node, through memory that they share.

Gloo hands each message from thread to thread, and with every core busy that takes ten times as long.
"""

import socket
import tempfile
from pathlib import Path

import torch
from torch import Tensor

from gridarena.machine import folder_for_sockets

SLOT_BYTES = 2**20  # a larger tensor goes in pieces
_MEMORY, _SOCKET = "memory", "socket"


class MeetingPlace:
    """A private folder in which the first Learner of a node waits for the others."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(dir=folder_for_sockets())
        self.path = self._folder.name
        self.door = socket.create_server(f"{self.path}/{_SOCKET}", family=socket.AF_UNIX, backlog=socket.SOMAXCONN)

    def close(self) -> None:
        self.door.close()
        self._folder.cleanup()


class SharedMemoryGroup:
    """The sockets carry only a byte for each barrier. They also tell at once when a member has died."""

    def __init__(self, rank: int, size: int, own: MeetingPlace, first: str, patience_seconds: float) -> None:
        """`first` is the path of the first member's meeting place."""
        self._rank, self._turn, file = rank, 0, Path(first, _MEMORY)
        if rank:
            self._peers = [socket.socket(socket.AF_UNIX)]
            self._peers[0].connect(f"{first}/{_SOCKET}")
        else:
            file.write_bytes(bytes(2 * size * SLOT_BYTES))
            own.door.settimeout(patience_seconds)
            self._peers = [own.door.accept()[0] for _ in range(size - 1)]
        for peer in self._peers:
            peer.settimeout(patience_seconds)
        self._barrier()
        # Two sets of slots take turns, so that a quick member's next piece cannot overwrite what a slow one reads.
        memory = torch.from_file(str(file), shared=True, size=2 * size * SLOT_BYTES, dtype=torch.uint8)
        self._slots = memory.view(2, size, SLOT_BYTES)
        self._barrier()

    def all_reduce(self, tensor: Tensor) -> None:
        """Every member adds in the same order, and so gets the same bits."""
        for piece in tensor.view(-1).split(SLOT_BYTES // tensor.element_size()):
            self._turn = 1 - self._turn
            slots = self._slots[self._turn].view(piece.dtype)[:, : len(piece)].unbind()
            slots[self._rank].copy_(piece)
            self._barrier()
            torch.add(slots[0], slots[1], out=piece)
            for slot in slots[2:]:
                piece += slot

    def close(self) -> None:
        for peer in self._peers:
            peer.close()

    def _barrier(self) -> None:
        """The first member answers the others once it has heard from all. Of two, neither needs to wait for that."""
        speaks_first = len(self._peers) == 1
        if speaks_first:
            self._peers[0].sendall(b".")
        if not all(peer.recv(1) for peer in self._peers):
            raise ConnectionError("another Learner of this node has gone")
        if not speaks_first:
            for peer in self._peers:
                peer.sendall(b".")
