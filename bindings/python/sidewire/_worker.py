from __future__ import annotations

import math
import os
import queue
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from . import _constants as c
from . import _core, _cuda, _request
from ._backlog import Backlog
from ._buffers import pin
from ._callbacks import Callbacks
from ._cuda import CudaBuffer
from ._errors import (
    ConnectError,
    Error,
    InvalidArgumentError,
    choose,
    from_status,
    in_range,
)
from ._memory import Region
from ._peer import Dialing, Listener, Message, Peer, established
from ._request import Request
from ._resource import Resource
from ._team import Domain

T = TypeVar("T")
Path = str | os.PathLike[str]


class Worker(Resource):
    """Carries transfers out. Any threads may use it, and all that belongs to it, at once.

    An argument left out takes the value of its SIDEWIRE_ variable, and the placement is otherwise
    "adaptive". `timeout` is the silence, in seconds, after which a peer counts as dead. Once
    `depth` requests are in flight, the next call waits for one of them to complete.
    """

    def __init__(
        self,
        *,
        placement: Literal["adaptive", "thread", "process", "inline"] | None = None,
        link: Literal["auto", "shm", "tcp", "rdma"] | None = None,
        device: str | None = None,
        cpus: str | None = None,
        timeout: float | None = None,
        depth: int = 4096,
    ) -> None:
        if placement is None and not os.environ.get("SIDEWIRE_WORKER"):
            placement = "adaptive"
        self._core = _core.Worker(
            choose("the placement", placement, c.PLACEMENTS) if placement else 0,
            choose("the link", link, c.LINKS) if link else 0,
            device,
            cpus,
            0 if timeout is None else _milliseconds("the timeout", timeout),
            in_range("the depth", depth, 2**32),
        )
        self._callbacks = Callbacks(self._core)
        self._backlog = Backlog(self._core)
        self._domains: list[range] = []
        self._connections: set[int] = set()
        # This also runs at exit, so that posted sends are not lost.
        weakref.finalize(self, _close, self._core, self._backlog, self._callbacks)

    @property
    def closed(self) -> bool:
        return self._core.closed

    def close(self) -> None:
        """Finishes the posted transfers, cancels what waits for a match, and closes all it owns."""
        _close(self._core, self._backlog, self._callbacks)

    def join(
        self,
        allgather: Callable[[bytes], Sequence[bytes]] | None = None,
        rank: int = 0,
        size: int = 1,
    ) -> Domain:
        """Joins the job that torchrun, mpirun, srun or `sidewire run` started, or else one of one.

        With `allgather`, which takes this rank's bytes and returns every rank's, it joins `size`
        ranks that have found each other by other means, as mpi4py's `comm.allgather` has.
        """
        if allgather is None:
            return Domain(self, _interruptibly(lambda: self._core.join(None, 0, 0)))
        raised: list[BaseException] = []

        def gather(mine: bytes) -> bytes | None:
            try:
                everyone = b"".join(allgather(mine))
                if len(everyone) == len(mine) * size:
                    return everyone
                raise InvalidArgumentError(
                    f"allgather must return the bytes of {size} ranks"
                )
            except BaseException as error:  # noqa: BLE001, since it is raised again below
                raised.append(error)
                return None

        size = in_range("the size", size, 2**32)
        rank = in_range("the rank", rank, size)
        try:
            return Domain(self, self._core.join(gather, rank, size))
        except Error:
            if raised:
                raise raised[0] from None
            raise

    def listen(
        self,
        address: str | None = None,
        port: int = 0,
        *,
        key_file: Path | None = None,
        open: bool = False,
    ) -> Listener:
        """Port 0 is any free one. Callers from other hosts need a key file, unless it is `open`."""
        port = in_range("the port", port, 2**16)
        return Listener(self, *self._core.listen(address, port, _path(key_file), open))

    def dial(
        self,
        address: str,
        port: int,
        *,
        key_file: Path | None = None,
        retry: float = 1.0,
    ) -> Request[Peer]:
        """Gives the peer once the listener accepts. Tries for `retry` seconds if nobody listens."""
        port = in_range("the port", port, 2**16)
        number = self._core.dial(
            address, port, _path(key_file), _milliseconds("retry", retry)
        )

        def answered(command: _core.Command) -> Peer:
            peer = established(self, number, accept=False)
            try:
                command.check()
            except Error as error:
                peer.close()
                if error.status == "SW_ERR_NOT_FOUND":
                    raise from_status(error.status, str(error), ConnectError) from None
                raise
            return peer

        command = self._core.post(_core.PEER_AWAIT, number)
        return Dialing(self, command, _request.once(answered))

    def register(self, buffer: object, *, writable: bool = True) -> Region:
        """Lets peers read the buffer and, if it is `writable`, put into it and use atomics on it.

        For a CUDA buffer, it first waits for the work on the current stream.
        """
        access = c.READ | c.WRITE | c.ATOMIC if writable else c.READ
        pinned = pin(buffer, writable)
        if isinstance(pinned, CudaBuffer) and (wait := pinned.mark()):
            wait()
        return Region(self, pinned, access)

    def recv(
        self, buffer: object, tag: int = 0, *, mask: int = c.WHOLE_TAG
    ) -> Request[Message]:
        """As Peer.recv(), from any peer."""
        return self._recv(c.ANY_PEER, buffer, tag, mask)

    def wait_signal(self, word: object, value: int) -> Request[int]:
        """As Peer.wait_signal(), but it fails only when no peer is left."""
        return self._wait_signal(c.ANY_PEER, word, value)

    def flush(self) -> Request[None]:
        """Completes after the earlier sends and one-sided operations, and raises if one failed."""
        return self._post(_request.nothing, _core.FLUSH)

    def _post(
        self, result: Callable[[_core.Command], T], command: int, *words: object
    ) -> Request[T]:
        if self._backlog.entries or CudaBuffer in map(type, words):
            waits = _cuda.prepare(self._core, words)
            posted = self._backlog.post(waits, command, *words)
            self._backlog.drain_soon()
        else:
            posted = self._core.post(command, *words)
        return Request(self, posted, result)

    def _recv(self, peer: int, buffer: object, tag: int, mask: int) -> Request[Message]:
        pinned = pin(buffer, True)
        match = (in_range("the tag", tag), in_range("the mask", mask))
        return self._post(self._message, _core.RECV, peer, *match, pinned, pinned.size)

    def _message(self, command: _core.Command) -> Message:
        command.check()
        number = command.peer
        rank = next(
            (ranks.index(number) for ranks in self._domains if number in ranks), None
        )
        return Message(Peer(self, number, rank), command.tag, command.length)

    def _wait_signal(self, peer: int, word: object, value: int) -> Request[int]:
        pinned = pin(word, False)
        if pinned.size != 8:
            raise InvalidArgumentError(
                f"a signal is a word of 8 bytes, not {pinned.size}"
            )
        value = in_range("the value", value)
        return self._post(_request.value, _core.SIGNAL_WAIT, peer, pinned, value)

    def _close_connection(self, number: int) -> None:
        try:
            self._connections.remove(number)
        except KeyError:
            return
        if not self.closed:
            self._backlog.drain()
            self._core.close_peer(number)


def join() -> Domain:
    """As Worker().join(). Closing the domain closes the worker too."""
    worker = Worker()
    try:
        domain = worker.join()
    except BaseException:
        worker.close()
        raise
    domain._owns_worker = True
    return domain


def _close(core: _core.Worker, backlog: Backlog, callbacks: Callbacks) -> None:
    backlog.drain()
    if core.close():
        callbacks.join()


def _interruptibly(call: Callable[[], T]) -> T:
    """Leaves the caller's thread free to take Ctrl-C while a call that ignores signals blocks."""
    outcome: queue.SimpleQueue[T | Exception] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put(call())
        except Exception as error:  # noqa: BLE001, since it is raised again below
            outcome.put(error)

    thread = threading.Thread(target=run, name="sidewire-join", daemon=True)
    thread.start()
    result = outcome.get()
    thread.join()
    if isinstance(result, Exception):
        raise result
    return result


def _milliseconds(name: str, seconds: float) -> int:
    if not 0 <= seconds < 2**31 / 1000:
        raise InvalidArgumentError(f"{name} must be 0 to 24 days, not {seconds} s")
    return max(1, math.ceil(seconds * 1000))


def _path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)
