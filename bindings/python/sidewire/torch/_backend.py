"""Creates what torch.distributed takes for a back end. Nothing here links with PyTorch."""

from __future__ import annotations

import sys
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ._collectives import Collectives
from ._group import Group
from ._tensors import empty

NAME = "sidewire"


class Backend(Collectives, torch._C._distributed_c10d.Backend):
    """For PyTorch 2.16 and later."""

    def __init__(self, group: Group) -> None:
        torch._C._distributed_c10d.Backend.__init__(self, group.rank, group.size)
        self._group = group

    def getBackendName(self) -> str:
        return NAME

    def monitored_barrier(self, opts: Any, wait_all_ranks: bool = False) -> None:
        self.monitor(opts.timeout, wait_all_ranks)

    def supports_tensor_alloc(self, device: object) -> bool:
        """DistributedDataParallel then keeps its buckets in the shared heap."""
        return True

    def allocate_tensor(
        self, size: int, *, dtype: torch.dtype, device: torch.device
    ) -> Tensor:
        if device.type == "cpu":
            return empty(size, dtype=dtype)
        return torch.empty(size, dtype=dtype, device=device)


def default_group() -> Group | None:
    """The default process group's, if its CPU back end is this one."""
    if not dist.is_initialized():
        return None
    try:
        backend = dist.group.WORLD._get_backend(torch.device("cpu"))
    except RuntimeError:
        return None
    return backend._group if isinstance(backend, Collectives) else None


def create(options: Any, given: object) -> object:
    timeout = options.timeout.total_seconds()
    ranks = options.global_ranks_in_group
    if isinstance(given, Group):
        group = given
    elif ranks and (parent := default_group()):
        group = parent.subgroup(ranks, options.group_id, timeout)
    else:
        group = Group.join(
            options.store, options.group_rank, options.group_size, timeout
        )

    # 2.14 takes a Backend too, but passes on too little of its works for dist.recv() from any rank.
    if torch.__version__ >= (2, 16):
        return Backend(group)
    from ._process_group import ProcessGroup

    # PyTorch stops at a ProcessGroup, and only its frame says which back ends remain to be made.
    return ProcessGroup(NAME, group, options, sys._getframe(1).f_locals)
