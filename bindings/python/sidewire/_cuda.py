"""Buffers in CUDA memory: their regions, and their order with the program's streams."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self

from . import _constants, _core
from ._backlog import Wait
from ._errors import Error, UnsupportedError

# Marks the present end of a library's current stream, and gives None if the stream is idle.
Mark = Callable[[], Wait | None]


class CudaBuffer(_core.Buffer):
    """Buffers with the same `stream` are of one library and GPU, so one's `mark` serves them all."""

    stream: Hashable
    mark: Mark
    _capsule: object
    _workers: set[_core.Worker]

    @classmethod
    def of(cls, capsule: object, writable: bool, stream: Hashable, mark: Mark) -> Self:
        buffer = cls(capsule, writable)
        buffer.stream, buffer.mark = stream, mark
        buffer._capsule, buffer._workers = capsule, set()
        return buffer

    def reach(self, worker: _core.Worker) -> None:
        """A worker reaches GPU memory only in a region. This one lasts as long as the buffer."""
        if worker in self._workers or self.size == 0:
            return
        memory = _core.Buffer(self._capsule, False)
        region = worker.register(memory, _constants.NO_ACCESS)[0]
        weakref.finalize(self, _unregister, worker, region).atexit = False
        self._workers.add(worker)


def _unregister(worker: _core.Worker, region: int) -> None:
    with contextlib.suppress(Error):  # the worker then keeps the memory until it closes
        worker.unregister(region)


def prepare(worker: _core.Worker, words: Iterable[object]) -> list[Wait]:
    """Readies the CUDA buffers among a command's words, and gives what the command must wait for."""
    buffers = [word for word in words if type(word) is CudaBuffer]
    marks = {buffer.stream: buffer.mark for buffer in buffers}
    waits = [wait for mark in marks.values() if (wait := mark())]
    for buffer in buffers:
        buffer.reach(worker)
    return waits


def refuse_capture(torch: Any) -> None:
    if torch.cuda.is_current_stream_capturing():
        raise UnsupportedError(
            "a transfer from Python cannot be captured into a CUDA graph"
        )


def pin_tensor(torch: Any, tensor: Any, writable: bool) -> CudaBuffer:
    device = tensor.device

    def mark() -> Wait | None:
        refuse_capture(torch)
        stream = torch.cuda.current_stream(device)
        return None if stream.query() else stream.record_event().synchronize

    capsule = torch.utils.dlpack.to_dlpack(tensor)
    return CudaBuffer.of(capsule, writable, device, mark)


def pin_array(
    export: Callable[..., object], kind: type, device: int, writable: bool
) -> CudaBuffer:
    """DLPack does not tell a library's stream. Each export makes ours wait for that one instead."""
    ours = _stream(device)

    def mark() -> Wait:
        export(stream=ours.handle)
        return ours.synchronize

    return CudaBuffer.of(export(stream=ours.handle), writable, (kind, device), mark)


class _Stream:
    def __init__(self, device: int) -> None:
        try:
            self._driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise UnsupportedError(
                f"CUDA memory needs NVIDIA's driver: {error}"
            ) from None
        self._context, handle, non_blocking = ctypes.c_void_p(), ctypes.c_void_p(), 1
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), device)
        self._call_on_gpu("cuStreamCreate", ctypes.byref(handle), non_blocking)
        self.handle = handle.value

    def synchronize(self) -> None:
        self._call_on_gpu("cuStreamSynchronize", ctypes.c_void_p(self.handle))

    def _call_on_gpu(self, name: str, *arguments: object) -> None:
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            self._call(name, *arguments)
        finally:
            self._driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))

    def _call(self, name: str, *arguments: object) -> None:
        if result := getattr(self._driver, name)(*arguments):
            raise Error(f"{name}() failed with CUDA's error {result}")


_stream = functools.cache(_Stream)
