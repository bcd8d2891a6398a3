"""Stands pinned tensors of the shared heap in for CUDA tensors.

The GPU's copy engines fill and empty them, and the ranks of a host read each other's where they lie.
"""

import weakref
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from .. import _core
from .._backlog import Wait
from .._cuda import refuse_capture

_PAGE = 4096
_PORTABLE = 1  # cudaHostRegisterPortable


class Staging:
    """One GPU's. Copies have their own streams, so they run beside the program's kernels."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._to_host = torch.cuda.Stream(device, priority=-1)
        # A copy back must not queue behind a copy out that waits for the program's stream.
        self._to_gpu = torch.cuda.Stream(device, priority=-1)
        self._free: defaultdict[int, list[_core.HeapBlock]] = defaultdict(list)

    def stand_in(self, like: Tensor, count: int, read: bool) -> Tensor:
        """`count` elements, with those of `like` if it is `read`, once waits() have returned."""
        refuse_capture(torch)
        stand_in = self._allocate(count, like.dtype)
        self._to_host.wait_stream(torch.cuda.current_stream(self._device))
        if read:
            stand_in = stand_in.view(like.shape)
            with torch.cuda.stream(self._to_host):
                stand_in.copy_(like.detach(), non_blocking=True)
        # The allocator must not reuse the tensor's memory before the copy has read it.
        stand_in.sidewire_staged = (self._to_host.record_event(), like)
        return stand_in

    def copy_back(self, tensor: Tensor, stand_in: Tensor) -> None:
        with torch.cuda.stream(self._to_gpu):
            tensor.copy_(stand_in, non_blocking=True)

    def finish(self) -> None:
        """Afterwards every stream sees what was copied back, and the stand-ins may be reused."""
        self._to_gpu.synchronize()

    def _allocate(self, count: int, dtype: torch.dtype) -> Tensor:
        if count == 0:
            return torch.empty(0, dtype=dtype, device="cpu")
        size = max(_PAGE, 1 << (count * dtype.itemsize - 1).bit_length())
        try:
            block = self._free[size].pop()
        except IndexError:
            block = self._pin(size)
        loan = memoryview(block)  # which the tensor's storage holds
        weakref.finalize(loan, self._free[size].append, block)
        return torch.frombuffer(loan, dtype=dtype, count=count)

    def _pin(self, size: int) -> _core.HeapBlock:
        """For good, as PyTorch's own pinned memory is: unpinning waits for every kernel."""
        block = _core.HeapBlock(size)
        address = _core.Buffer(block, True).address
        with torch.cuda.device(self._device):
            cudart = torch.cuda.cudart()
            torch.cuda.check_error(cudart.cudaHostRegister(address, size, _PORTABLE))
        return block


in_use: dict[torch.device, Staging] = {}


def of(device: torch.device) -> Staging:
    return in_use.get(device) or in_use.setdefault(device, Staging(device))


def waits(tensors: Iterable[object]) -> list[Wait]:
    """What a command must wait for before it uses these, of which some may be stand-ins."""
    staged = (getattr(tensor, "sidewire_staged", None) for tensor in tensors)
    return [event.synchronize for event, _ in filter(None, staged)]
