"""Other workers: messages and one-sided operations, and listening for callers."""

from __future__ import annotations

import contextlib
import operator
import threading
import weakref
from typing import TYPE_CHECKING, NamedTuple

from . import _constants, _core, _request
from ._buffers import pin
from ._constants import WHOLE_TAG
from ._errors import (
    ConnectError,
    Error,
    InvalidArgumentError,
    PeerClosedError,
    from_status,
    in_range,
)
from ._memory import Blocks, Remote
from ._request import Request
from ._resource import Resource

if TYPE_CHECKING:
    from ._worker import Worker

_NO_SIGNAL = Remote(0, 0)


class Message(NamedTuple):
    """What a receive got."""

    peer: Peer
    tag: int
    length: int


class Peer(Resource):
    """A rank of a domain, or the other end of a connection.

    Its puts, gets and atomics take effect in the order posted, and its messages are matched in
    that order. A message arrives after the puts posted before it.
    """

    def __init__(self, worker: Worker, number: int, rank: int | None = None) -> None:
        self._worker = worker
        self._number = number
        self.rank = rank
        """Its rank in its domain, or None for a connection."""

    def __repr__(self) -> str:
        if self.rank is None:
            return f"<sidewire.Peer, connection {self._number}>"
        return f"<sidewire.Peer, rank {self.rank}>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Peer)
            and other._worker is self._worker
            and other._number == self._number
        )

    def __hash__(self) -> int:
        return self._number

    @property
    def transport(self) -> str:
        """Such as "shm" or "tcp/eth0"."""
        return self._worker._core.transport(self._number)

    def send(self, buffer: object, tag: int = 0) -> Request[None]:
        """Completes when the buffer may be reused, which may be before the message is received."""
        pinned = pin(buffer, False)
        return self._post(_core.SEND, in_range("the tag", tag), pinned, pinned.size)

    def recv(
        self, buffer: object, tag: int = 0, *, mask: int = WHOLE_TAG
    ) -> Request[Message]:
        """Takes this peer's oldest message whose tag equals `tag` in the bits of `mask`."""
        return self._worker._recv(self._number, buffer, tag, mask)

    def put(
        self,
        buffer: object,
        remote: Remote,
        *,
        signal: Remote | None = None,
        value: int = 1,
        add: bool = False,
    ) -> Request[None]:
        """Completes when the data is at the peer, whose program takes no part.

        After the data, `value` is stored in the 64-bit word at `signal`, or with `add`, added to it.
        """
        pinned = pin(buffer, False)
        words = (remote.key, remote.offset, pinned, pinned.size)
        if signal is None:
            return self._post(_core.PUT, *words)
        return self._post(_core.PUT_SIGNAL, *words, *_signal(signal, value, add))

    def get(self, buffer: object, remote: Remote) -> Request[None]:
        """Fills the buffer from the peer's region."""
        pinned = pin(buffer, True)
        return self._post(_core.GET, remote.key, remote.offset, pinned, pinned.size)

    def put_list(
        self,
        blocks: Blocks,
        *,
        signal: Remote | None = None,
        value: int = 1,
        add: bool = False,
    ) -> Request[None]:
        """As put(), for every block. The signal follows only if all of them succeed."""
        return self._post_list(_core.PUT_LIST, blocks, signal, value, add)

    def get_list(
        self,
        blocks: Blocks,
        *,
        signal: Remote | None = None,
        value: int = 1,
        add: bool = False,
    ) -> Request[None]:
        """As get(), for every block. The signal tells the peer that all have been read."""
        if any(buffer.read_only for buffer in blocks._buffers):
            raise InvalidArgumentError("a buffer of the list is read-only")
        return self._post_list(_core.GET_LIST, blocks, signal, value, add)

    def fetch_add(self, remote: Remote, operand: int) -> Request[int]:
        """Adds to an aligned 64-bit word, and gives what it held before, unsigned."""
        return self._atomic(remote, _constants.ADD, operand, 0)

    def swap(self, remote: Remote, operand: int) -> Request[int]:
        return self._atomic(remote, _constants.SWAP, operand, 0)

    def compare_swap(self, remote: Remote, expected: int, operand: int) -> Request[int]:
        """Swaps only if the word equals `expected`."""
        return self._atomic(remote, _constants.COMPARE_SWAP, operand, expected)

    def wait_signal(self, word: object, value: int) -> Request[int]:
        """Gives the local 64-bit word once it is at least `value`. Fails if this peer goes first."""
        return self._worker._wait_signal(self._number, word, value)

    def watch(self) -> Request[None]:
        """Completes when the peer closes its end, and raises PeerLostError if it dies."""

        def closed(command: _core.Command) -> None:
            with contextlib.suppress(PeerClosedError):
                command.check()

        return self._worker._post(closed, _core.PEER_WATCH, self._number)

    def close(self) -> None:
        """Finishes the posted transfers, and cancels those that wait for a match.

        A connection needs closing even if its other end is gone. A rank closes with its domain.
        """
        if self.rank is not None:
            raise InvalidArgumentError("a rank is closed with its domain")
        self._worker._close_connection(self._number)

    def _post(self, command: int, *words: object) -> Request[None]:
        return self._worker._post(_request.nothing, command, self._number, *words)

    def _post_list(
        self, command: int, blocks: Blocks, signal: Remote | None, value: int, add: bool
    ) -> Request[None]:
        after = _signal(signal or _NO_SIGNAL, value, add)
        table = pin(blocks._table, False)
        return self._post(command, table, len(blocks), *after, *blocks._buffers)

    def _atomic(
        self, remote: Remote, op: int, operand: int, compare: int
    ) -> Request[int]:
        words = (remote.key, remote.offset, op, _word(operand), _word(compare))
        return self._worker._post(_request.value, _core.ATOMIC, self._number, *words)


def _word(number: int) -> int:
    number = operator.index(number)
    if not -(2**63) <= number < 2**64:
        raise InvalidArgumentError(f"{number} does not fit a 64-bit word")
    return number % 2**64


def _signal(signal: Remote, value: int, add: bool) -> tuple[int, int, int, int]:
    return signal.key, signal.offset, _word(value), int(add)


def established(worker: Worker, number: int, accept: bool) -> Peer:
    """The peer of a connection that has come about, which is closed if it cannot be accepted."""
    worker._connections.add(number)
    if accept:
        try:
            worker._core.accept(number)
        except Error as error:
            worker._close_connection(number)
            raise from_status(error.status, str(error), ConnectError) from None
    return Peer(worker, number)


class Dialing(Request[Peer]):
    __slots__ = ()

    def cancel(self) -> None:
        """Taking the failure closes the connection, of which the program has no other handle."""
        super().cancel()
        with contextlib.suppress(Error):
            self.wait()


class Listener(Resource):
    """Takes callers, from Worker.listen()."""

    def __init__(self, worker: Worker, handle: int, port: int) -> None:
        self._worker = worker
        self._handle = handle
        self._lock = threading.Lock()
        self._dropped: list[_core.Command] = []
        self.port = port

    def accept(self) -> Request[Peer]:
        """Gives the next caller, or raises ConnectError if that one has given up meanwhile.

        If the program drops the request, as after a timeout, its caller goes to the next accept().
        """

        def admit(command: _core.Command) -> Peer:
            unclaimed.detach()
            command.check()
            return established(self._worker, command.peer, accept=True)

        with self._lock:
            if not self._handle:
                raise InvalidArgumentError("the listener is closed")
            command = self._next_caller()
        result = _request.once(admit)
        unclaimed = weakref.finalize(result, self._dropped.append, command)
        return Request(self._worker, command, result)

    def _next_caller(self) -> _core.Command:
        while self._dropped:
            command = self._dropped.pop(0)
            if command.unwanted:
                command.wait(None)
            if command.succeeded or not command.done:
                return command
        return self._worker._core.post(_core.LISTENER_NEXT, self._handle)

    def close(self) -> None:
        """Turns away the callers that wait. Accepted peers stay."""
        with self._lock:
            handle, self._handle = self._handle, 0
        if handle and not self._worker.closed:
            self._worker._core.stop_listening(handle)
