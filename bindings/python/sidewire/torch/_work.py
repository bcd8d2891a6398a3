from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._core import Command
from .._errors import CanceledError, Error
from ._tensors import Copies, copy_back, gpus

if TYPE_CHECKING:
    from ._group import Group


def complete(commands: Sequence[Command], timeout: float) -> None:
    """Waits for them all. After the timeout it cancels them, so that the other ranks fail too."""
    try:
        for command in commands:
            if not command.wait(timeout):
                for unfinished in commands:
                    unfinished.cancel()
                raise _timed_out(timeout)
            command.check()
    except Error as error:
        raise dist.DistBackendError(f"sidewire: {error}") from error


def _timed_out(timeout: float) -> dist.DistBackendError:
    return dist.DistBackendError(f"sidewire: the timeout of {timeout:g} s has passed")


class Work(dist.Work):
    """The commands of one call, and the copies that follow them."""

    def __init__(
        self,
        group: Group,
        commands: Sequence[Command],
        copies: Copies,
        result: list[Tensor],
        timeout: float,
        collective: bool = True,
    ) -> None:
        super().__init__()
        self.commands = commands
        self._copies = copies
        self.collective = collective
        self._group = group
        self._result = result
        self._timeout = timeout
        self._parts: Sequence[Work] = ()
        self._lock = threading.Lock()
        self._failure: BaseException | None = None
        self._future: torch.futures.Future[list[Tensor]] | None = None

    def include(self, works: Sequence[Work]) -> None:
        """Makes this one complete only after those, and fail if one of them does."""
        self._parts = works
        self.commands = [*(c for work in works for c in work.commands), *self.commands]

    def wait(self, timeout: timedelta | None = None) -> bool:
        """A timeout given here leaves the work in flight, whereas the group's cancels it."""
        if timeout:
            seconds = timeout.total_seconds()
            deadline = time.monotonic() + seconds
            for command in self.commands:
                if not command.wait(deadline - time.monotonic()):
                    raise _timed_out(seconds)
        self.settle()
        if self._failure:
            raise self._failure
        return True

    def settle(self) -> None:
        if not self._failure:
            try:
                complete(self.commands, self._timeout)
                for part in self._parts:
                    part.wait()
                if self._copies:
                    with self._lock:
                        copy_back(self._copies)
                        self._copies.clear()
            except RuntimeError as error:
                self._failure = self._failure or error
        for work in (self, *self._parts):
            self._group.pending.pop(work, None)

    def is_completed(self) -> bool:
        done = all(command.wait(0) for command in self.commands)
        if done:
            self.settle()
        return done

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> BaseException | None:
        return self._failure if self.is_completed() else None

    def synchronize(self) -> None:
        self.wait()

    def result(self) -> list[Tensor]:
        self.wait()
        return self._result

    def source_rank(self) -> int:
        self.wait()
        return self._group.rank_of(self.commands[0].peer)

    _source_rank = source_rank

    def get_future(self) -> torch.futures.Future[list[Tensor]]:
        with self._lock:
            if self._future:
                return self._future
            # C++ sees a future as failed only if a callback has raised: set_exception() would
            # hand DistributedDataParallel the exception as if it were the gradients.
            completed: torch.futures.Future[None] = torch.futures.Future(
                devices=gpus(self._result)
            )
            outcome = _Outcome(self)
            future = self._future = completed.then(outcome)
        callbacks = self._group.team.worker._callbacks
        deadline = time.monotonic() + self._timeout

        def proceed() -> None:
            for command in self.commands:
                if not command.done:
                    callbacks.add(command, proceed, deadline)
                    return
            self._group.run_callback(finish)

        def finish() -> None:
            self.settle()
            cause = self._failure and self._failure.__cause__
            if isinstance(cause, CanceledError) and time.monotonic() >= deadline:
                self._failure = _timed_out(self._timeout)
            completed.set_result(None)

        if all(command.done for command in self.commands):
            finish()
        else:
            proceed()
        return future


class _Outcome:
    """Lets go of the work once it has run, since no collector sees a cycle through a future."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def __call__(self, _: Any) -> list[Tensor]:
        work = self._work
        del self._work
        return work.result()
