"""An all-gather through a torch store, by which a group's ranks join a domain.

A store may hold the keys of an earlier attempt of the job, or of a destroyed group of the same name.
The restart count cannot tell those apart, because each host's torchrun counts for itself. So every
rank announces a random word, and rank 0 answers each word with the prefix of this attempt's keys.
"""

import secrets
import time
from collections.abc import Callable

import torch.distributed as dist


class StoreAllgather:
    def __init__(self, store: dist.Store, rank: int, size: int, timeout: float) -> None:
        self._store = store
        self._rank = rank
        self._size = size
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._round = 0
        self._prefix = self._greet() if rank else self._welcome()

    def __call__(self, mine: bytes) -> list[bytes]:
        self._round += 1
        keys = [f"{self._prefix}/{self._round}/{rank}" for rank in range(self._size)]
        self._store.set(keys[self._rank], mine)
        self._poll(
            lambda: self._store.check(keys),
            lambda: [
                rank for rank, key in enumerate(keys) if not self._store.check([key])
            ],
        )
        return list(self._store.multi_get(keys))

    def _greet(self) -> str:
        word = secrets.token_hex(8)
        self._store.set(f"hello/{self._rank}", word)
        self._poll(lambda: self._store.check([f"welcome/{word}"]), lambda: [0])
        prefix: str = self._store.get(f"welcome/{word}").decode()
        self._store.set(f"{prefix}/here/{self._rank}", "1")
        return prefix

    def _welcome(self) -> str:
        store, prefix = self._store, secrets.token_hex(8)
        absent = set(range(1, self._size))

        def all_here() -> bool:
            for rank in sorted(absent):
                if store.check([f"{prefix}/here/{rank}"]):
                    absent.remove(rank)
                elif store.check([f"hello/{rank}"]):
                    store.set(f"welcome/{store.get(f'hello/{rank}').decode()}", prefix)
            return not absent

        self._poll(all_here, lambda: sorted(absent))
        return prefix

    def _poll(
        self, ready: Callable[[], bool], missing: Callable[[], list[int]]
    ) -> None:
        pause = 0.0002
        while not ready():
            if time.monotonic() > self._deadline:
                raise dist.DistStoreError(
                    f"sidewire: ranks {missing()} did not join within {self._timeout:g} s"
                )
            time.sleep(pause)
            pause = min(pause * 1.3, 0.05)
