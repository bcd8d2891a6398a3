"""A process group's team, and what it has in flight."""

from __future__ import annotations

import contextlib
import weakref
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from torch import Tensor

from .. import _constants as c
from .. import _core
from .._core import Command
from .._errors import Error
from .._team import Team
from .._worker import Worker
from . import _staging
from ._rendezvous import StoreAllgather
from ._tensors import Copies, copy_back
from ._work import Work, complete

_DEPTH = 65536  # commands in flight, in a group and its subgroups together
_CALLBACK_THREADS = 256


class Group:
    def __init__(
        self, team: Team, context: int, timeout: float, owns_worker: bool
    ) -> None:
        self.team = team
        self.rank = team.rank
        self.size = team.size
        self.timeout = timeout
        self.pending: dict[Work, None] = {}
        self.batch: list[Work] | None = None  # while coalescing
        self._context = context  # the upper half of its messages' tags
        self._owns_worker = owns_worker
        self._owns_team = not owns_worker
        self._subgroups: weakref.WeakSet[Group] = weakref.WeakSet()
        self._prune_at = 1
        self._callbacks = ThreadPoolExecutor(_CALLBACK_THREADS, "sidewire-futures")
        self._handle = team._handle
        self._backlog = team.worker._backlog
        self._post: Callable[..., Command] = team.worker._core.post

    @classmethod
    def join(cls, store: dist.Store, rank: int, size: int, timeout: float) -> Group:
        allgather = StoreAllgather(store, rank, size, timeout)
        worker = Worker(depth=_DEPTH)
        worker._core.patience = timeout
        try:
            domain = worker.join(allgather, rank, size)
            # The rank that hosts the store must not exit while others still read it.
            complete([domain.barrier()._command], timeout)
        except BaseException:
            worker.close()
            raise
        return cls(domain, 0, timeout, owns_worker=True)

    def subgroup(self, ranks: Sequence[int], name: str, timeout: float) -> Group:
        context = self._derive(name)
        team = self.team.subset(ranks, channel=context)
        group = Group(team, context, timeout, owns_worker=False)
        self._subgroups.add(group)
        return group

    def shrink(self) -> tuple[Group, list[int]]:
        """The survivors' group, which takes the worker over, and their ranks in this one."""
        for subgroup in list(self._subgroups):
            subgroup.close(abort=True)
        request = self.team.shrink()
        complete([request._command], self.timeout)
        team = request.wait()
        survivors = Group(team, self._derive("shrunk"), self.timeout, owns_worker=True)
        self._owns_worker = False
        return survivors, [self.rank_of(peer._number) for peer in team.peers]

    def _derive(self, name: str) -> int:
        return zlib.crc32(name.encode(), self._context)

    @property
    def time_limit(self) -> timedelta:
        return timedelta(seconds=self.timeout)

    def rank_of(self, peer: int) -> int:
        return [member._number for member in self.team.peers].index(peer)

    def collective(
        self,
        kind: int,
        send: Tensor | None,
        recv: Tensor | None,
        count: int,
        how: tuple[int, int, int] = (c.BYTE, 0, 0),
        root: int = 0,
        table: bytes | int = 0,
    ) -> Command:
        """`how` is the type, the reduction and the flags."""
        element, reduction, flags = how
        address = 0 if send is None else send.data_ptr()
        # No CUDA tensor has come this way in most programs, whose calls are spared the search.
        post = self._post_in_order if _staging.in_use else self._post
        return post(
            _core.COLLECTIVE,
            self._handle,
            kind,
            address,
            address if recv is send else 0 if recv is None else recv.data_ptr(),
            count,
            element,
            reduction,
            root,
            flags,
            table,
            send,
            recv,
        )

    def send(self, tensor: Tensor, rank: int, tag: int) -> Command:
        peer, tag = self.team.peers[rank]._number, self._tag(tag)
        return self._post_message(
            _core.SEND, peer, tag, tensor.data_ptr(), tensor.nbytes, tensor
        )

    def recv(self, tensor: Tensor, rank: int | None, tag: int) -> Command:
        peer = c.ANY_PEER if rank is None else self.team.peers[rank]._number
        match = (peer, self._tag(tag), c.WHOLE_TAG)
        return self._post_message(
            _core.RECV, *match, tensor.data_ptr(), tensor.nbytes, tensor
        )

    def _post_message(self, number: int, *words: object) -> Command:
        command = self._post_in_order(number, *words)
        self._backlog.drain_soon()
        return command

    def _post_in_order(self, number: int, *words: object) -> Command:
        """The tensors are among the last two words."""
        if self._post is _refuse:
            _refuse()
        return self._backlog.post(_staging.waits(words[-2:]), number, *words)

    def _tag(self, tag: int) -> int:
        return self._context << 32 | tag & 0xFFFFFFFF

    def run(
        self,
        options: Any,
        commands: Sequence[Command],
        copies: Copies,
        result: list[Tensor],
    ) -> Work | None:
        """A blocking call waits here, since making a Work takes as long as a small collective."""
        if options.asyncOp:
            return self.start(commands, copies, result, self.limit(options))
        if self._backlog.entries:
            self._backlog.drain()
        # The options' timeout is slow to read, and almost never set.
        if len(commands) != 1 or not (
            commands[0].wait(0.001) and commands[0].succeeded
        ):
            complete(commands, self.limit(options))
        if copies:
            copy_back(copies)
        return None

    def limit(self, options: Any) -> float:
        seconds: float = options.timeout.total_seconds()
        return seconds if seconds > 0 else self.timeout

    def start(
        self,
        commands: Sequence[Command],
        copies: Copies,
        result: list[Tensor],
        timeout: float,
        collective: bool = True,
    ) -> Work:
        self._backlog.drain_soon()
        # Programs drop works without waiting, and their tensors must not pile up here.
        if len(self.pending) >= self._prune_at:
            for earlier in list(self.pending):
                earlier.is_completed()
            self._prune_at = 2 * len(self.pending) + 1
        work = Work(self, commands, copies, result, timeout, collective)
        self.pending[work] = None
        if self.batch is not None:
            self.batch.append(work)
        return work

    def run_callback(self, callback: Callable[[], None]) -> None:
        """On an idle thread or a new one, since a future's callback may wait for another future."""
        try:
            self._callbacks.submit(callback)
        except RuntimeError:  # the interpreter is exiting
            callback()

    def collectives_in_flight(self) -> list[Work]:
        return [work for work in list(self.pending) if work.collective]

    def close(self, abort: bool = False) -> None:
        """Finishes the collectives in flight, which the other ranks may need, unless it aborts."""
        if self._post is _refuse:
            return
        self._post = _refuse
        if not abort:
            self._backlog.drain()
        for work in list(self.pending):
            if work.collective and not abort:
                work.settle()
            elif not self._owns_worker:
                for command in work.commands:
                    command.cancel()
        if self._owns_worker:
            self.team.worker.close()
        elif self._owns_team and not abort:
            with contextlib.suppress(
                Error
            ):  # it is freed with the domain at the latest
                self.team.close()


def _refuse(*_: object) -> Command:
    raise dist.DistBackendError("sidewire: the process group has been destroyed")
