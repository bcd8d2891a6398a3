"""The thread that completes commands for which nobody waits: those of futures and coroutines."""

import sys
import threading
import time
from collections.abc import Callable

from . import _core


class Callbacks:
    def __init__(self, core: _core.Worker) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._waiting: dict[_core.Command, list[Callable[[], None]]] = {}
        self._deadlines: dict[_core.Command, float] = {}

    def add(
        self,
        command: _core.Command,
        callback: Callable[[], None],
        deadline: float | None = None,
    ) -> None:
        """Calls back once the command is done, and cancels it if the deadline passes first."""
        with self._lock:
            if command in self._waiting or command.watch(lambda: self._fire(command)):
                self._waiting.setdefault(command, []).append(callback)
                if deadline is not None:
                    self._deadlines[command] = deadline
                if not self._thread:
                    self._thread = threading.Thread(
                        target=self._run, name="sidewire-callbacks", daemon=True
                    )
                    self._thread.start()
                return
        callback()

    def join(self) -> None:
        """Returns once the last callbacks of a closed worker have run."""
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def _fire(self, command: _core.Command) -> None:
        with self._lock:
            callbacks = self._waiting.pop(command)
            self._deadlines.pop(command, None)
        for callback in callbacks:
            try:
                callback()
            except BaseException:  # noqa: BLE001, since the other callbacks must still run
                sys.excepthook(*sys.exc_info())

    def _run(self) -> None:
        checked = 0.0
        while (ready := self._core.collect()) is not None:
            while ready:
                ready.pop(0)()
            if self._deadlines and (now := time.monotonic()) > checked + 0.05:
                checked = now
                self._cancel_overdue(now)

    def _cancel_overdue(self, now: float) -> None:
        for command, deadline in self._deadlines.copy().items():
            if deadline <= now:
                self._deadlines.pop(command, None)
                command.cancel()
