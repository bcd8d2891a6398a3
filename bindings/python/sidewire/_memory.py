"""Arrays in the shared heap, memory that peers may name, and lists of blocks."""

from __future__ import annotations

import math
import operator
import struct
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy

from . import _core
from ._buffers import pin
from ._errors import InvalidArgumentError, in_range
from ._resource import Resource

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from ._worker import Worker


def empty(shape: int | Sequence[int], dtype: DTypeLike = float) -> NDArray[Any]:
    """As numpy.empty(), but in the shared heap, which peers on this host copy from directly."""
    sizes = tuple(map(operator.index, numpy.atleast_1d(shape)))
    element = numpy.dtype(dtype)
    if element.hasobject or any(size < 0 for size in sizes):
        raise InvalidArgumentError(f"the heap holds no array of {sizes} {element}")
    block = _core.HeapBlock(math.prod(sizes) * element.itemsize)
    return numpy.ndarray(sizes, element, block)


def zeros(shape: int | Sequence[int], dtype: DTypeLike = float) -> NDArray[Any]:
    """As empty(), and filled with zeros."""
    array = empty(shape, dtype)
    array.reshape(-1).view(numpy.uint8).fill(0)
    return array


_REMOTE = struct.Struct("<QQ")


@dataclass(frozen=True, slots=True)
class Remote:
    """A place in a peer's region. `remote + n` is n bytes further on. Send it as bytes(remote)."""

    key: int
    offset: int

    SIZE = _REMOTE.size

    def __post_init__(self) -> None:
        # Keys that were gathered in an array are NumPy's integers.
        object.__setattr__(self, "key", operator.index(self.key))
        object.__setattr__(self, "offset", operator.index(self.offset))

    def __add__(self, count: int) -> Remote:
        return Remote(
            self.key, in_range("the offset", self.offset + operator.index(count))
        )

    def __bytes__(self) -> bytes:
        return _REMOTE.pack(self.key, self.offset)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Remote:
        if len(data) != cls.SIZE:
            raise InvalidArgumentError(f"a Remote is {cls.SIZE} bytes, not {len(data)}")
        return cls(*_REMOTE.unpack(data))


class Region(Resource):
    """Memory that peers may name, from Worker.register(). It lasts until it or its worker is closed."""

    def __init__(self, worker: Worker, buffer: _core.Buffer, access: int) -> None:
        self._worker = worker
        self._lock = threading.Lock()
        self._handle, key, offset = worker._core.register(buffer, access)
        self.remote = Remote(key, offset)
        """Its start. A peer that has this has the region's access."""

    def close(self) -> None:
        """Once this returns, no peer touches the memory again. If it raises, the region stays."""
        with self._lock:
            if self._handle and not self._worker.closed:
                self._worker._core.unregister(self._handle)
            self._handle = 0


class Blocks:
    """A list of transfers for Peer.put_list() or Peer.get_list(), which may be used many times.

    Block i is `lengths[i]` bytes, at `local_offsets[i]` in `buffer` and at `remote +
    remote_offsets[i]`. A single number stands for every block. `a + b` joins two lists.
    """

    __slots__ = ("_buffers", "_table")

    def __init__(
        self,
        buffer: object,
        remote: Remote,
        local_offsets: ArrayLike,
        remote_offsets: ArrayLike,
        lengths: ArrayLike,
    ) -> None:
        pinned = pin(buffer, False)
        starts, places, sizes = numpy.broadcast_arrays(
            _column("local offsets", local_offsets),
            _column("remote offsets", remote_offsets),
            _column("lengths", lengths),
        )
        # Each is below 2**63, so no sum wraps.
        outside = starts + sizes > pinned.size
        if outside.any():
            i = int(outside.argmax())
            raise InvalidArgumentError(
                f"block {i}, {sizes[i]} bytes at {starts[i]}, ends outside the buffer of {pinned.size}"
            )
        self._buffers = [pinned]
        self._table: NDArray[numpy.uint64] = numpy.empty((len(starts), 4), numpy.uint64)
        self._table[:, 0] = starts + numpy.uint64(pinned.address)
        self._table[:, 1] = remote.key
        self._table[:, 2] = places + numpy.uint64(
            in_range("the offset", remote.offset, 2**63)
        )
        self._table[:, 3] = sizes

    @classmethod
    def whole(cls, pairs: Iterable[tuple[object, Remote]]) -> Blocks:
        """A block for each buffer, such as a model's tensors."""
        pinned = [(pin(buffer, False), remote) for buffer, remote in pairs]
        rows = [(b.address, remote.key, remote.offset, b.size) for b, remote in pinned]
        table = numpy.array(rows, numpy.uint64).reshape(-1, 4)
        return cls._of([buffer for buffer, _ in pinned], table)

    @classmethod
    def _of(cls, buffers: list[_core.Buffer], table: NDArray[numpy.uint64]) -> Blocks:
        blocks = cls.__new__(cls)
        blocks._buffers, blocks._table = buffers, table
        return blocks

    def __add__(self, other: Blocks) -> Blocks:
        table = numpy.concatenate([self._table, other._table])
        return self._of(self._buffers + other._buffers, table)

    def __len__(self) -> int:
        return len(self._table)


def _column(name: str, values: ArrayLike) -> NDArray[numpy.uint64]:
    column = numpy.atleast_1d(numpy.asarray(values))
    if column.ndim != 1 or (column.size and column.dtype.kind not in "iu"):
        raise InvalidArgumentError(f"the {name} must be an integer or a list of them")
    if column.size and (column.min() < 0 or int(column.max()) >= 2**63):
        raise InvalidArgumentError(f"the {name} must be 0 to 2**63 - 1")
    return column.astype(numpy.uint64)
