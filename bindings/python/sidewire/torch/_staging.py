"""Stands pinned tensors of the shared heap in for CUDA tensors.

The GPU's copy engines fill and empty them, and the ranks of a host read each other's where they lie.
"""

import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _core
from .._backlog import Wait
from .._cuda import refuse_capture

_PAGE = 4096
_PORTABLE = 1  # cudaHostRegisterPortable


class _Block(NamedTuple):
    memory: _core.HeapBlock
    ready: (
        torch.cuda.Event
    )  # follows the program's work before its present use, and the copy into it


class Staging:
    """One GPU's."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        # By the time of a copy back, the program's stream may hold any amount of later work.
        self._to_gpu = torch.cuda.Stream(device, priority=-1)
        self._free: defaultdict[int, list[_Block]] = defaultdict(list)

    def stand_in(self, like: Tensor, count: int, read: bool) -> Tensor:
        """`count` elements, with those of `like` if it is `read`, once waits() have returned."""
        refuse_capture(torch)
        if count == 0:
            return torch.empty(0, dtype=like.dtype, device="cpu")
        size = max(_PAGE, 1 << (count * like.element_size() - 1).bit_length())
        block = self._take(size)
        loan = memoryview(block.memory)  # which the tensor's storage holds
        weakref.finalize(loan, self._free[size].append, block)
        stand_in = torch.frombuffer(loan, dtype=like.dtype, count=count)
        if read:
            stand_in.view(like.shape).copy_(like.detach(), non_blocking=True)
        block.ready.record(torch.cuda.current_stream(self._device))
        stand_in.sidewire_ready = block.ready
        return stand_in

    def copy_back(self, tensor: Tensor, stand_in: Tensor) -> None:
        with torch.cuda.stream(self._to_gpu):
            tensor.copy_(stand_in, non_blocking=True)

    def finish(self) -> None:
        """Afterwards every stream sees what was copied back, and the stand-ins may be reused."""
        self._to_gpu.synchronize()

    def _take(self, size: int) -> _Block:
        try:
            block = self._free[size].pop()
        except IndexError:
            return _Block(self._pin(size), torch.cuda.Event())
        block.ready.synchronize()  # a call that failed early may have left a copy under way
        return block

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
    events = (getattr(tensor, "sidewire_ready", None) for tensor in tensors)
    return [event.synchronize for event in events if event is not None]
