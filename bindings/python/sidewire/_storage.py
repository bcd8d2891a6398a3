"""Keeps share_memory_() from moving a tensor's memory while it is pinned.

PyTorch moves it whoever else refers to it, also when the tensor is put in a multiprocessing queue,
and has no lock against that. So the two methods that do it are wrapped, once a tensor is pinned.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from ._core import Buffer


class _TensorBuffer(Buffer):
    pass


_pinned: dict[weakref.ref[Buffer], int] = {}  # the address of each


def pin(torch: Any, array: object, writable: bool, format: str | None = None) -> Buffer:
    _guard(torch.UntypedStorage)
    buffer = _TensorBuffer(array, writable, format)
    if buffer.size:
        _pinned[weakref.ref(buffer, _pinned.pop)] = buffer.address
    return buffer


@functools.cache
def _guard(storage_type: type) -> None:
    for name in ("_share_fd_cpu_", "_share_filename_cpu_"):
        setattr(storage_type, name, _refusing(getattr(storage_type, name)))


def _refusing(share: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(share)
    def guarded(storage: Any, *arguments: object, **options: object) -> object:
        moved = range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())
        if not storage.is_shared() and any(a in moved for a in _pinned.copy().values()):
            raise BufferError(
                "the tensor cannot move to shared memory while a Sidewire transfer or region uses it"
            )
        return share(storage, *arguments, **options)

    return guarded
