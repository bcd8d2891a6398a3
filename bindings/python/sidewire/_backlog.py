"""Holds a worker's commands back until the CUDA streams that use their buffers have got that far."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from . import _core
from ._errors import Error

Wait = Callable[[], object]  # returns once a stream has done what it had been given


class Backlog:
    """Later commands queue behind those that wait, so that all keep the order of their posting."""

    def __init__(self, core: _core.Worker) -> None:
        self.entries: deque[tuple[Sequence[Wait], _core.Command]] = deque()
        self._core = core
        self._process = os.getpid()
        # Reentrant, since a collection on any thread may close the worker.
        self._lock = threading.RLock()
        self._thread = ThreadPoolExecutor(1, "sidewire-streams")

    def post(self, waits: Sequence[Wait], number: int, *words: object) -> _core.Command:
        """The caller must follow this with drain() or drain_soon()."""
        if not waits and not self.entries:
            return self._core.post(number, *words)
        command = self._core.prepare(number, *words)
        self.entries.append((waits, command))
        return command

    def drain_soon(self) -> None:
        if not self.entries:
            return
        try:
            self._thread.submit(self.drain)
        except RuntimeError:  # the interpreter is exiting
            self.drain()

    def drain(self) -> None:
        """Starts them all, on the calling thread unless another is at it."""
        if not self.entries or os.getpid() != self._process:
            return
        with self._lock:
            while self.entries:
                # It stays in the list meanwhile, so that no post overtakes it.
                entry = self.entries[0]
                _start(*entry)
                if self.entries and self.entries[0] is entry:
                    self.entries.popleft()


def _start(waits: Sequence[Wait], command: _core.Command) -> None:
    try:
        try:
            for wait in waits:
                wait()
        except RuntimeError as error:
            raise Error(
                f"the CUDA work before this transfer failed: {error}"
            ) from error
        command.start()
    except Exception as error:  # noqa: BLE001, since whoever waits for the command raises it
        command.fail(error)
