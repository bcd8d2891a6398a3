from collections.abc import Callable
from typing import Self, final

VERSION: str

SEND: int
RECV: int
PUT: int
PUT_SIGNAL: int
PUT_LIST: int
GET: int
GET_LIST: int
ATOMIC: int
SIGNAL_WAIT: int
FLUSH: int
PEER_WATCH: int
PEER_AWAIT: int
LISTENER_NEXT: int
COLLECTIVE: int
SHRINK: int

class Buffer:
    address: int
    size: int
    item_size: int
    read_only: bool
    format: str
    def __new__(
        cls, source: object, writable: bool, format: str | None = None, /
    ) -> Self: ...

@final
class HeapBlock:
    def __new__(cls, size: int, /) -> HeapBlock: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Command:
    done: bool
    succeeded: bool
    unwanted: bool
    peer: int
    length: int
    tag: int
    value: int
    def wait(self, timeout: float | None, /) -> bool: ...
    def check(self) -> None: ...
    def cancel(self) -> None: ...
    def start(self) -> None: ...
    def fail(self, error: Exception, /) -> None: ...
    def watch(self, callback: Callable[[], None], /) -> bool: ...

@final
class Worker:
    closed: bool
    patience: float
    def __new__(
        cls,
        placement: int,
        link: int,
        device: str | None,
        cpus: str | None,
        timeout_ms: int,
        depth: int,
        /,
    ) -> Worker: ...
    def post(self, number: int, /, *arguments: object) -> Command: ...
    def prepare(self, number: int, /, *arguments: object) -> Command: ...
    def collect(self) -> list[Callable[[], None]] | None: ...
    def close(self) -> bool: ...
    def join(
        self, allgather: Callable[[bytes], bytes | None] | None, rank: int, size: int, /
    ) -> tuple[int, int, int, int, bytes]: ...
    def leave(self, domain: int, /) -> None: ...
    def create_team(self, domain: int, ranks: bytes, channel: int, /) -> bytes: ...
    def free_team(self, domain: int, team: bytes, /) -> None: ...
    def register(self, buffer: Buffer, access: int, /) -> tuple[int, int, int]: ...
    def unregister(self, region: int, /) -> None: ...
    def listen(
        self, address: str | None, port: int, key_file: str | None, open: bool, /
    ) -> tuple[int, int]: ...
    def stop_listening(self, listener: int, /) -> None: ...
    def dial(
        self, address: str, port: int, key_file: str | None, retry_ms: int, /
    ) -> int: ...
    def accept(self, peer: int, /) -> None: ...
    def close_peer(self, peer: int, /) -> None: ...
    def transport(self, peer: int, /) -> str: ...
