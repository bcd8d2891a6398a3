"""The calls of a c10d back end, under the names that each PyTorch since 2.11 uses."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _constants as c
from .._core import Command
from .._errors import InvalidArgumentError, UnsupportedError, in_range
from .._team import extents
from ._group import Group
from ._tensors import Copies, is_usable, joined_source, joined_target, source, target
from ._work import Work, complete

_OPS = {
    "SUM": "sum",
    "AVG": "average",
    "PRODUCT": "product",
    "MIN": "min",
    "MAX": "max",
    "BAND": "and",
    "BOR": "or",
    "BXOR": "xor",
}
_BOOLEAN_OPS = {"sum": "max", "product": "min"}
_MONITOR_TAG = -1  # programs' tags are not negative

_known: dict[tuple[torch.dtype, int], tuple[int, int, int]] = {}


def _reduction(dtype: torch.dtype, op: Any) -> tuple[int, int, int]:
    # A ReduceOp's hash is the number of its kind, and much the fastest way to read that.
    key = (dtype, hash(op))
    if known := _known.get(key):
        return known
    name = _OPS.get(op.op.name)
    element = str(dtype).removeprefix("torch.")
    if name and dtype is torch.bool:
        element, name = "uint8", _BOOLEAN_OPS.get(name, name)
    if not name or element not in c.TYPES:
        raise UnsupportedError(
            f"the sidewire back end cannot reduce {dtype} by {op.op.name}"
        )
    _known[key] = (c.TYPES[element], c.REDUCTIONS[name], c.FIXED_ORDER)
    return _known[key]


def _only(items: Sequence[Any]) -> Any:
    if len(items) != 1:
        raise InvalidArgumentError(
            f"the call takes one tensor for each rank, not {len(items)}"
        )
    return items[0]


def _expect(name: str, tensor: Tensor, like: Tensor, count: int) -> None:
    if tensor.dtype != like.dtype or tensor.numel() != count:
        raise InvalidArgumentError(
            f"invalid tensor size or type: {name} has {tensor.numel()} elements of "
            f"{tensor.dtype}, but needs {count} of {like.dtype}"
        )


class Collectives:
    _group: Group

    # ---- Reductions ----

    def allreduce(self, tensors: list[Tensor], opts: Any) -> Work | None:
        if len(tensors) != 1:
            raise InvalidArgumentError(
                f"allreduce takes one tensor, not {len(tensors)}"
            )
        group, data = self._group, tensors[0]
        copies: Copies = []
        if not is_usable(data):
            data = target(data, copies, True)
        how = _reduction(data.dtype, opts.reduceOp)
        command = group.collective(c.ALLREDUCE, data, data, data.numel(), how)
        return group.run(opts, (command,), copies, tensors)

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any) -> Work | None:
        group, op = self._group, opts.reduceOp
        copies: Copies = []
        # Nothing is posted until all are known to be good.
        parts = [(target(t, copies, True), _reduction(t.dtype, op)) for t in tensors]
        commands = [
            group.collective(c.ALLREDUCE, t, t, t.numel(), how) for t, how in parts
        ]
        return group.run(opts, commands, copies, tensors)

    def reduce(self, tensors: list[Tensor], opts: Any) -> Work | None:
        group, root = self._group, self._rank("the root", opts.rootRank)
        copies: Copies = []
        tensor = _only(tensors)
        data = target(tensor, copies, True) if root == group.rank else source(tensor)
        how = _reduction(data.dtype, opts.reduceOp)
        command = group.collective(c.REDUCE, data, data, data.numel(), how, root)
        return group.run(opts, (command,), copies, tensors)

    def reduce_scatter(
        self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any
    ) -> Work | None:
        group, output = self._group, _only(outputs)
        blocks = self._one_each(_only(inputs))
        _expect("the output", output, blocks[0], blocks[group.rank].numel())
        counts = [block.numel() for block in blocks]
        if len(set(counts)) == 1:
            return self.reduce_scatter_single(output, joined_source(blocks), opts)
        copies: Copies = []
        how = _reduction(output.dtype, opts.reduceOp)
        send, recv = joined_source(blocks), target(output, copies)
        command = group.collective(
            c.REDUCE_SCATTERV, send, recv, 0, how, table=extents(counts)
        )
        return group.run(opts, (command,), copies, outputs)

    def reduce_scatter_single(
        self, output: Tensor, input: Tensor, opts: Any
    ) -> Work | None:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        group = self._group
        copies: Copies = []
        parts = []
        for output, input in zip(outputs, inputs, strict=True):
            _expect("the input", input, output, output.numel() * group.size)
            how = _reduction(output.dtype, opts.reduceOp)
            parts.append((source(input), target(output, copies), output.numel(), how))
        commands = [group.collective(c.REDUCE_SCATTER, *part) for part in parts]
        return group.run(opts, commands, copies, outputs)

    # ---- Moving data, of any type ----

    def broadcast(self, tensors: list[Tensor], opts: Any) -> Work | None:
        group, root = self._group, self._rank("the root", opts.rootRank)
        copies: Copies = []
        tensor = _only(tensors)
        data = source(tensor) if root == group.rank else target(tensor, copies)
        command = group.collective(c.BROADCAST, None, data, data.nbytes, root=root)
        return group.run(opts, (command,), copies, tensors)

    def allgather(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        blocks = self._one_each(_only(outputs))
        return self._allgather_lists([blocks], [_only(inputs)], opts)

    def allgather_coalesced(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        """`outputs` has a list like `inputs` for each rank."""
        if any(len(row) != len(inputs) for row in self._one_each(outputs)):
            raise InvalidArgumentError(
                f"each rank's outputs must be {len(inputs)} tensors"
            )
        return self._allgather_lists([list(row) for row in zip(*outputs)], inputs, opts)

    def _allgather_lists(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        group = self._group
        copies: Copies = []
        parts = []
        for blocks, input in zip(outputs, inputs, strict=True):
            _expect("this rank's output", blocks[group.rank], input, input.numel())
            parts.append((source(input), joined_target(blocks, copies), blocks))
        commands = []
        for send, recv, blocks in parts:
            sizes = [block.nbytes for block in blocks]
            commands.append(
                group.collective(c.ALLGATHER, send, recv, send.nbytes)
                if len(set(sizes)) == 1
                else group.collective(c.ALLGATHERV, send, recv, 0, table=extents(sizes))
            )
        return group.run(
            opts, commands, copies, [t for blocks in outputs for t in blocks]
        )

    def all_gather_single(
        self, output: Tensor, input: Tensor, opts: Any
    ) -> Work | None:
        return self.all_gather_single_coalesced([output], [input], opts)

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        group = self._group
        copies: Copies = []
        parts = []
        for output, input in zip(outputs, inputs, strict=True):
            _expect("the output", output, input, input.numel() * group.size)
            parts.append((source(input), target(output, copies), input.nbytes))
        commands = [group.collective(c.ALLGATHER, *part) for part in parts]
        return group.run(opts, commands, copies, outputs)

    def gather(
        self, outputs: list[list[Tensor]], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        input: Tensor = _only(inputs)
        copies: Copies = []
        if opts.rootRank != self._group.rank:
            return self._gather(None, input, opts, copies, [])
        blocks = self._one_each(_only(outputs))
        for block in blocks:
            _expect("an output", block, input, input.numel())
        return self._gather(joined_target(blocks, copies), input, opts, copies, blocks)

    def gather_single(self, output: Tensor, input: Tensor, opts: Any) -> Work | None:
        copies: Copies = []
        if opts.rootRank != self._group.rank:
            return self._gather(None, input, opts, copies, [])
        _expect("the output", output, input, input.numel() * self._group.size)
        return self._gather(target(output, copies), input, opts, copies, [output])

    def _gather(
        self,
        recv: Tensor | None,
        input: Tensor,
        opts: Any,
        copies: Copies,
        result: list[Tensor],
    ) -> Work | None:
        group, root = self._group, self._rank("the root", opts.rootRank)
        command = group.collective(
            c.GATHER, source(input), recv, input.nbytes, root=root
        )
        return group.run(opts, (command,), copies, result)

    def scatter(
        self, outputs: list[Tensor], inputs: list[list[Tensor]], opts: Any
    ) -> Work | None:
        group, root = self._group, self._rank("the root", opts.rootRank)
        output, send = _only(outputs), None
        if root == group.rank:
            for block in self._one_each(_only(inputs)):
                _expect("an input", block, output, output.numel())
            send = joined_source(inputs[0])
        copies: Copies = []
        recv = target(output, copies)
        command = group.collective(c.SCATTER, send, recv, recv.nbytes, root=root)
        return group.run(opts, (command,), copies, outputs)

    def alltoall(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        copies: Copies = []
        send = joined_source(self._one_each(inputs))
        recv = joined_target(self._one_each(outputs), copies)
        table = extents([t.nbytes for t in inputs], [t.nbytes for t in outputs])
        command = self._group.collective(c.ALLTOALLV, send, recv, 0, table=table)
        return self._group.run(opts, (command,), copies, outputs)

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_splits: list[int],
        input_splits: list[int],
        opts: Any,
    ) -> Work | None:
        group = self._group
        copies: Copies = []
        send, recv = source(input), target(output, copies)
        sent = self._split(input, input_splits)
        received = self._split(output, output_splits)
        # Always the uneven form: one rank may give splits where another gives none.
        command = group.collective(
            c.ALLTOALLV, send, recv, 0, table=extents(sent, received)
        )
        return group.run(opts, (command,), copies, [output])

    # ---- Waiting for each other ----

    def barrier(self, opts: Any) -> Work | None:
        """As Gloo's, it also completes the collectives that were posted before it."""
        group = self._group
        earlier = group.collectives_in_flight()
        command = group.collective(c.BARRIER, None, None, 0)
        if not earlier:
            return group.run(opts, (command,), [], [])
        work = group.start((command,), [], [], group.limit(opts))
        work.include(earlier)
        if opts.asyncOp:
            return work
        work.wait()
        return None

    def monitor(self, timeout: timedelta | None, wait_all_ranks: bool) -> None:
        """A barrier whose rank 0 names the ranks that did not come."""
        group, nothing = self._group, torch.empty(0, device="cpu")
        seconds = -1 if timeout is None else timeout.total_seconds()
        seconds = seconds if seconds >= 0 else group.timeout
        if group.rank != 0:
            answer = group.recv(nothing, 0, _MONITOR_TAG)
            return complete([group.send(nothing, 0, _MONITOR_TAG), answer], 2 * seconds)
        deadline = time.monotonic() + seconds
        others = range(1, group.size)
        missing = []
        for rank in others:
            try:
                arrival = group.recv(nothing, rank, _MONITOR_TAG)
                complete([arrival], deadline - time.monotonic())
            except dist.DistBackendError:
                missing.append(rank)
                if not wait_all_ranks:
                    break
        if missing:
            raise dist.DistBackendError(
                f"sidewire: ranks {missing} did not reach the monitored barrier in {seconds:g} s"
            )
        return complete(
            [group.send(nothing, rank, _MONITOR_TAG) for rank in others], group.timeout
        )

    # ---- Messages ----

    def send(self, tensors: list[Tensor], rank: int, tag: int = 0) -> Work:
        rank, tag = self._rank("the destination", rank), in_range("the tag", tag, 2**31)
        return self._message(
            self._group.send(source(_only(tensors)), rank, tag), [], tensors
        )

    def recv(self, tensors: list[Tensor], rank: int, tag: int = 0) -> Work:
        return self._recv(tensors, self._rank("the source", rank), tag)

    def recv_anysource(self, tensors: list[Tensor], tag: int = 0) -> Work:
        return self._recv(tensors, None, tag)

    def _recv(self, tensors: list[Tensor], rank: int | None, tag: int) -> Work:
        copies: Copies = []
        data = target(_only(tensors), copies, True)
        command = self._group.recv(data, rank, in_range("the tag", tag, 2**31))
        return self._message(command, copies, tensors)

    def _message(self, command: Command, copies: Copies, result: list[Tensor]) -> Work:
        group = self._group
        return group.start((command,), copies, result, group.timeout, collective=False)

    # ---- The rest ----

    def start_coalescing(self, device: object = None) -> None:
        self._group.batch = []

    def end_coalescing(self, device: object = None) -> Work:
        group = self._group
        batch, group.batch = group.batch or [], None
        work = group.start([], [], [], group.timeout, collective=False)
        work.include(batch)
        return work

    def set_timeout(self, timeout: timedelta) -> None:
        self._group.timeout = timeout.total_seconds()

    def shutdown(self) -> None:
        self._group.close()

    def abort(self) -> None:
        self._group.close(abort=True)

    def _rank(self, name: str, rank: int) -> int:
        return in_range(name, rank, self._group.size)

    def _one_each(self, items: list[Any]) -> list[Any]:
        if len(items) != self._group.size:
            raise InvalidArgumentError(
                f"the list has {len(items)} entries for {self._group.size} ranks"
            )
        return items

    def _split(self, tensor: Tensor, splits: list[int]) -> list[int]:
        """The bytes for each rank, of a tensor that is split along its first dimension."""
        rows, size = tensor.shape[0] if tensor.dim() else 1, self._group.size
        counts = self._one_each(list(splits)) if len(splits) else [rows // size] * size
        if sum(counts) != rows or min(counts) < 0:
            raise InvalidArgumentError(
                f"a tensor of {rows} rows cannot be split into {counts}"
            )
        row = math.prod(tensor.shape[1:]) * tensor.element_size()
        return [int(count) * row for count in counts]

    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
