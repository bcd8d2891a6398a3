"""For PyTorch 2.11 to 2.15: the back end as a whole process group."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from .._errors import UnsupportedError
from ._collectives import Collectives
from ._group import Group

_OPTIONS = {
    c10d.AllreduceOptions: ["allreduce"],
    c10d.AllreduceCoalescedOptions: ["allreduce_coalesced"],
    c10d.ReduceOptions: ["reduce"],
    c10d.BroadcastOptions: ["broadcast"],
    c10d.GatherOptions: ["gather", "gather_single"],
    c10d.ScatterOptions: ["scatter"],
    c10d.BarrierOptions: ["barrier"],
    c10d.AllToAllOptions: ["alltoall", "alltoall_base", "all_to_all_single"],
    c10d.AllgatherOptions: [
        "allgather",
        "allgather_coalesced",
        "_allgather_base",
        "all_gather_single",
        "allgather_into_tensor_coalesced",
        "all_gather_single_coalesced",
    ],
    c10d.ReduceScatterOptions: [
        "reduce_scatter",
        "_reduce_scatter_base",
        "reduce_scatter_single",
        "reduce_scatter_tensor_coalesced",
        "reduce_scatter_single_coalesced",
    ],
    int: ["send", "recv", "recv_anysource"],
}
# The base class turns short forms of these, such as allreduce(tensor), into calls of the full one.
_OVERLOADED = (
    "allreduce",
    "broadcast",
    "allgather",
    "reduce_scatter",
    "alltoall_base",
    "barrier",
)


class ProcessGroup(Collectives, dist.ProcessGroup):
    supports_splitting = supports_coalescing = supports_shrinking = False

    def __init__(
        self,
        name: str,
        group: Group,
        options: Any,
        caller: Mapping[str, Any],
    ) -> None:
        dist.ProcessGroup.__init__(self, group.rank, group.size)
        self._name = name
        self._group_name = self._group_desc = ""
        self._group = group
        self._store = options.store
        self._others: dist.ProcessGroup | None = None
        config = caller.get("backend_config")
        names = (
            config.get_device_backend_map() if config else {"cpu": name, "cuda": name}
        )
        self._ours = [device for device in names if names[device] == name]
        for device in names:
            if device not in self._ours:
                self._add(torch.device(device), names[device], options, caller)

    def _add(self, device: torch.device, name: str, options: Any, caller: Any) -> None:
        others = self._others = caller["pg"]
        if device not in others._device_types:
            store = dist.PrefixStore(f"{device}/", caller["prefix_store"])
            ranks = (options.group_rank, options.group_size)
            if name == "nccl":
                settings = caller["backend_options"] or dist.ProcessGroupNCCL.Options()
                settings._timeout = options.timeout
                settings.group_name = options.group_id
                settings.global_ranks_in_group = options.global_ranks_in_group
                made = dist.ProcessGroupNCCL(store, *ranks, settings)
            elif name == "gloo":
                made = dist.ProcessGroupGloo(store, *ranks, timeout=options.timeout)
            else:
                raise UnsupportedError(
                    f"before PyTorch 2.16, sidewire combines only with nccl and gloo, not {name}"
                )
            others._register_backend(device, dist.Backend.backend_type_map[name], made)
        kind = dist.Backend.backend_type_map[name]
        self._register_backend(device, kind, others._get_backend(device))

    def getBackendName(self) -> str:
        return self._name

    # The base class keeps these two in its back ends, of which there may be none.
    def getGroupName(self) -> str:
        return self._group_name

    def setGroupName(self, name: str) -> None:
        self._group_name = name
        if self._others:
            self._others._set_group_name(name)

    def getGroupDesc(self) -> str:
        return self._group_desc

    def setGroupDesc(self, description: str) -> None:
        self._group_desc = description
        if self._others:
            self._others._set_group_desc(description)

    def get_group_store(self) -> dist.Store:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        others = self._others._device_types if self._others else []
        return [*map(torch.device, self._ours), *others]

    def _get_backend(self, device: torch.device) -> Any:
        if torch.device(device).type not in self._ours:
            return dist.ProcessGroup._get_backend(self, device)
        return self

    def _start_coalescing(self, device: torch.device) -> None:
        if self._others and device.type not in self._ours:
            self._others._start_coalescing(device)
        else:
            self.start_coalescing()

    def _end_coalescing(self, device: torch.device) -> Any:
        if self._others and device.type not in self._ours:
            return self._others._end_coalescing(device)
        return self.end_coalescing()

    def monitored_barrier(
        self, timeout: timedelta | None = None, wait_all_ranks: bool = False
    ) -> None:
        self.monitor(timeout, wait_all_ranks)

    def shutdown(self) -> None:
        super().shutdown()
        if self._others:
            self._others.shutdown()

    def abort(self) -> None:
        super().abort()
        if self._others:
            self._others.abort()


def _device_type(arguments: Any) -> str | None:
    """Where the first tensor is, or None if there is none."""
    for item in arguments:
        if isinstance(item, Tensor):
            return "cpu" if item.is_cpu else str(item.device.type)
        if isinstance(item, list) and (found := _device_type(item)):
            return found
    return None


def _entry(name: str, options: type) -> Callable[..., Any]:
    full_form = getattr(Collectives, name)

    def call(self: ProcessGroup, *arguments: Any, **keywords: Any) -> Any:
        if self._others and _device_type(arguments) not in (*self._ours, None):
            return getattr(self._others, name)(*arguments, **keywords)
        if (
            options is int
            or "opts" in keywords
            or (arguments and type(arguments[-1]) is options)
        ):
            return full_form(self, *arguments, **keywords)
        if name in _OVERLOADED:
            return getattr(dist.ProcessGroup, name)(self, *arguments, **keywords)
        return full_form(self, *arguments, options())

    return call


for _options, _names in _OPTIONS.items():
    for _name in _names:
        setattr(ProcessGroup, _name, _entry(_name, _options))
