from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _core
from ._errors import Error, TimedOutError

if TYPE_CHECKING:
    from ._worker import Worker

T = TypeVar("T")


class Request(Generic[T]):
    """A transfer in flight. Any thread may wait for it, and any event loop await it.

    Sidewire keeps the buffers alive until the transfer ends, even if the program drops both them
    and the request. The program must leave their contents alone until then.
    """

    __slots__ = ("_command", "_result", "_worker")

    def __init__(
        self,
        worker: Worker,
        command: _core.Command,
        result: Callable[[_core.Command], T],
    ) -> None:
        self._worker = worker
        self._command = command
        self._result = result

    def wait(self, timeout: float | None = None) -> T:
        """Returns the result, or raises the failure.

        After `timeout` seconds it raises TimedOutError, and the request stays in flight.
        """
        if not self._command.wait(timeout):
            raise TimedOutError(f"the request did not complete in {timeout} s")
        return self._result(self._command)

    def done(self) -> bool:
        """Whether wait() would return or raise at once."""
        return self._command.wait(0)

    def cancel(self) -> None:
        """Withdraws the request unless it is too far along. wait() then tells which it was."""
        self._command.cancel()

    def add_done_callback(self, callback: Callable[[Request[T]], object]) -> None:
        """Calls back from the worker's callback thread, or at once if the request is done."""

        def call() -> None:
            callback(self)

        self._worker._callbacks.add(self._command, call)

    def __await__(self) -> Generator[Any, None, T]:
        """Canceling the task cancels the request."""
        import asyncio  # which takes longer to import than all of this package

        if not self.done():
            loop = asyncio.get_running_loop()
            completed = asyncio.Event()

            def wake(_: object) -> None:
                with contextlib.suppress(RuntimeError):  # the loop has been closed
                    loop.call_soon_threadsafe(completed.set)

            self.add_done_callback(wake)
            try:
                yield from completed.wait().__await__()
            except asyncio.CancelledError:
                self.cancel()
                raise
        return self._result(self._command)


def nothing(command: _core.Command) -> None:
    command.check()


def value(command: _core.Command) -> int:
    command.check()
    return command.value


def once(result: Callable[[_core.Command], T]) -> Callable[[_core.Command], T]:
    """For a result that takes a call to make, however often the program waits for it."""
    lock = threading.Lock()
    made: list[T] = []
    failure: list[Error] = []

    def cached(command: _core.Command) -> T:
        with lock:
            if not made and not failure:
                try:
                    made.append(result(command))
                except Error as error:
                    failure.append(error)
        if failure:
            raise failure[0]
        return made[0]

    return cached
