"""Domains, their teams, and collectives."""

from __future__ import annotations

import array
import itertools
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from . import _constants as c
from . import _core, _request
from ._buffers import element_type, pin
from ._core import Buffer
from ._errors import InvalidArgumentError, choose, in_range
from ._memory import Region, Remote
from ._peer import Peer
from ._request import Request
from ._resource import Resource

if TYPE_CHECKING:
    from ._worker import Worker

Reduction = Literal["sum", "product", "min", "max", "average", "and", "or", "xor"]


class Team(Resource):
    """Ranks of a domain, which all post the team's collectives in the same order.

    A collective works in place unless it is given `out`. A reduction gives the bits of a plain
    loop over the ranks. If the ranks disagree or one is lost, it fails on all that wait for it.
    """

    def __init__(self, domain: Domain, handle: bytes, members: Sequence[int]) -> None:
        self._domain = domain
        self._handle = handle
        self._freed = False
        self.worker: Worker = domain.worker
        self.peers: tuple[Peer, ...] = tuple(domain._ranks[rank] for rank in members)
        """By rank in this team, with the caller. Each one's `rank` is that in the domain."""
        self.size = len(members)
        self.rank = members.index(domain._rank)

    def barrier(self) -> Request[None]:
        return self._post(c.BARRIER, 0, 0, 0)

    def broadcast(self, buffer: object, root: int = 0) -> Request[None]:
        pinned = pin(buffer, self.rank != root)
        return self._post(c.BROADCAST, 0, pinned, pinned.size, root=root)

    def allreduce(
        self, buffer: object, op: Reduction = "sum", *, out: object = None
    ) -> Request[None]:
        send = pin(buffer, out is None)
        recv = send if out is None else pin(out, True)
        return self._reduce(c.ALLREDUCE, send, recv, 1, op)

    def reduce(
        self,
        buffer: object,
        op: Reduction = "sum",
        *,
        root: int = 0,
        out: object = None,
    ) -> Request[None]:
        """Only the root gets the result."""
        send = pin(buffer, out is None and self.rank == root)
        recv = send if out is None or self.rank != root else pin(out, True)
        return self._reduce(c.REDUCE, send, recv, 1, op, root)

    def reduce_scatter(
        self, buffer: object, op: Reduction = "sum", *, out: object
    ) -> Request[None]:
        """`buffer` has a block for each rank, and `out` gets the reduction of this rank's."""
        send, recv = pin(buffer, False), pin(out, True)
        return self._reduce(c.REDUCE_SCATTER, send, recv, self.size, op)

    def allgather(
        self, buffer: object, *, out: object, counts: Sequence[int] | None = None
    ) -> Request[None]:
        """`out` gets every rank's buffer. `counts` gives their elements if those differ."""
        send, recv = pin(buffer, False), pin(out, True)
        if counts is None:
            _expect("out", recv, send.size * self.size)
            return self._post(c.ALLGATHER, send, recv, send.size)
        sizes = self._block_sizes("out", recv, counts)
        _expect("the buffer", send, sizes[self.rank])
        return self._post(c.ALLGATHERV, send, recv, 0, table=extents(sizes))

    def gather(
        self, buffer: object, *, root: int = 0, out: object = None
    ) -> Request[None]:
        """The root's `out` gets every rank's buffer."""
        send = pin(buffer, False)
        if self.rank != root:
            return self._post(c.GATHER, send, 0, send.size, root=root)
        recv = _expect("out", pin(out, True), send.size * self.size)
        return self._post(c.GATHER, send, recv, send.size, root=root)

    def scatter(
        self, buffer: object = None, *, root: int = 0, out: object
    ) -> Request[None]:
        """The root's `buffer` has a block for each rank's `out`."""
        recv = pin(out, True)
        if self.rank != root:
            return self._post(c.SCATTER, 0, recv, recv.size, root=root)
        send = _expect("the buffer", pin(buffer, False), recv.size * self.size)
        return self._post(c.SCATTER, send, recv, recv.size, root=root)

    def alltoall(
        self,
        buffer: object,
        *,
        out: object = None,
        counts: Sequence[int] | None = None,
        out_counts: Sequence[int] | None = None,
    ) -> Request[None]:
        """Block r of `buffer` goes to rank r. The counts give the elements of uneven blocks."""
        send = pin(buffer, out is None)
        recv = send if out is None else pin(out, True)
        sent = self._block_sizes("the buffer", send, counts)
        received = self._block_sizes("out", recv, out_counts)
        if counts is None and out_counts is None:
            _expect("out", recv, send.size)
            return self._post(c.ALLTOALL, send, recv, sent[0])
        return self._post(c.ALLTOALLV, send, recv, 0, table=extents(sent, received))

    def share(self, region: Region) -> Request[list[Remote]]:
        """A collective that gives the start of every rank's region."""
        starts = bytearray(Remote.SIZE * self.size)
        gathered = self.allgather(bytes(region.remote), out=starts)

        def split(command: _core.Command) -> list[Remote]:
            command.check()
            at = range(0, len(starts), Remote.SIZE)
            return [Remote.from_bytes(starts[i : i + Remote.SIZE]) for i in at]

        return Request(self.worker, gathered._command, split)

    def subset(self, ranks: Sequence[int], *, channel: int = 0) -> Team:
        """A team of these of this team's ranks, each of which makes the same call without waiting.

        Teams of the same ranks are ordered apart if their channels differ: say, one for each thread.
        """
        chosen = (self.peers[in_range("a rank", rank, self.size)] for rank in ranks)
        members = array.array("I", (peer.rank or 0 for peer in chosen))
        channel = in_range("the channel", channel, 2**32)
        return Team(self._domain, self._domain._create(members, channel), members)

    def shrink(self) -> Request[Team]:
        """Gives a team of the ranks that are left, on which all of them agree.

        Every survivor calls it once, and this team's other collectives fail from then on. A rank
        that dies meanwhile may still be in the new team, so be ready to shrink that too.
        """
        handle = bytearray(len(self._handle))
        members = array.array("I", [0]) * self.size

        def adopt(command: _core.Command) -> Team:
            command.check()
            size = array.array("I", handle)[2]
            return Team(self._domain, bytes(handle), members[:size])

        outputs = (pin(handle, True), pin(members, True))
        return self.worker._post(
            _request.once(adopt), _core.SHRINK, self._open(), *outputs
        )

    def close(self) -> None:
        """Frees what the worker keeps for the team, whose collectives must have completed."""
        if not self._freed:
            self._domain._free(self._handle)
            self._freed = True

    def _open(self) -> bytes:
        if self._freed:
            raise InvalidArgumentError("the team is closed")
        return self._handle

    def _block_sizes(
        self, name: str, buffer: Buffer, counts: Sequence[int] | None
    ) -> list[int]:
        if counts is None:
            if buffer.size % (self.size * buffer.item_size or 1):
                raise InvalidArgumentError(
                    f"{name} has {buffer.size // buffer.item_size} elements, "
                    f"which {self.size} ranks cannot share evenly"
                )
            return [buffer.size // self.size] * self.size
        if len(counts) != self.size:
            raise InvalidArgumentError(
                f"there are {len(counts)} counts for {self.size} ranks"
            )
        sizes = [in_range("a count", count) * buffer.item_size for count in counts]
        _expect(name, buffer, sum(sizes))
        return sizes

    def _reduce(
        self, kind: int, send: Buffer, recv: Buffer, blocks: int, op: str, root: int = 0
    ) -> Request[None]:
        element = element_type(send)
        if recv is not send and element_type(recv) != element:
            raise InvalidArgumentError("the buffer and out hold different types")
        _expect("the buffer", send, recv.size * blocks)
        how = (element, choose("op", op, c.REDUCTIONS))
        return self._post(kind, send, recv, recv.size // recv.item_size, how, root)

    def _post(
        self,
        kind: int,
        send: Buffer | int,
        recv: Buffer | int,
        count: int,
        how: tuple[int, int] = (c.BYTE, 0),
        root: int = 0,
        table: bytes | int = 0,
    ) -> Request[None]:
        root = in_range("the root", root, self.size)
        words = (self._open(), kind, send, recv, count, *how, root, 0, table)
        return self.worker._post(_request.nothing, _core.COLLECTIVE, *words)


class Domain(Team):
    """All the ranks of a job, from join(). It is also their team."""

    def __init__(
        self, worker: Worker, joined: tuple[int, int, int, int, bytes]
    ) -> None:
        self._pointer, self._rank, size, first, handle = joined
        self._lock = threading.Lock()
        self._owns_worker = False
        self._ranks = [Peer(worker, first + rank, rank) for rank in range(size)]
        self.worker = worker
        worker._domains.append(range(first, first + size))
        super().__init__(self, handle, range(size))

    def close(self) -> None:
        """Finishes the posted transfers and leaves, without waiting for the other ranks."""
        with self._lock:
            pointer, self._pointer, self._freed = self._pointer, 0, True
        if self._owns_worker:
            self.worker.close()
        elif pointer and not self.worker.closed:
            self.worker._backlog.drain()
            self.worker._core.leave(pointer)

    def _create(self, members: array.array[int], channel: int) -> bytes:
        with self._lock:
            self._open()
            return self.worker._core.create_team(
                self._pointer, members.tobytes(), channel
            )

    def _free(self, handle: bytes) -> None:
        with self._lock:
            if self._pointer and not self.worker.closed:
                self.worker._core.free_team(self._pointer, handle)


def extents(*sides: Sequence[int]) -> bytes:
    """For blocks that lie end to end: each rank's offset and count, in each side's buffer."""
    columns = [
        column
        for sizes in sides
        for column in (itertools.accumulate(sizes, initial=0), sizes)
    ]
    return array.array("Q", itertools.chain(*zip(*columns))).tobytes()


def _expect(name: str, buffer: Buffer, size: int) -> Buffer:
    if buffer.size != size:
        raise InvalidArgumentError(f"{name} has {buffer.size} bytes, but needs {size}")
    return buffer
