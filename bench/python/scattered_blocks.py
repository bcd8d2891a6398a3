"""Times writing scattered blocks into another process's host memory, beside NIXL and Mooncake.

Both ends permute their blocks. Each run rewrites the source first, and the target checks every word
afterwards. The time runs from submitting a prepared list until it is complete at the target.
"""

import argparse
import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
import sidewire
from numpy.typing import NDArray

Words = NDArray[np.uint64]
Transfer = Callable[[], object]


class End:
    """One of the two processes. A library's function connects it, and returns its transfer."""

    def __init__(
        self, writes: bool, pipe: Connection, link: str, options: argparse.Namespace
    ):
        self.writes, self.pipe, self.link = writes, pipe, link
        self.count, self.size = options.count, options.size
        random = np.random.default_rng(0)
        self.sources: Words = random.permutation(self.count).astype(np.uint64)
        self.targets: Words = random.permutation(self.count).astype(np.uint64)
        self.memory: Words

    def allocate(self, allocator: Callable[..., Words] = np.empty) -> int:
        self.memory = allocator((self.count, self.size // 8), np.uint64)
        self.memory.fill(0)
        return self.memory.ctypes.data

    def swap(self, mine: Any = None) -> Any:
        if self.writes:
            self.pipe.send(mine)
        theirs = self.pipe.recv()
        if not self.writes:
            self.pipe.send(mine)
        return theirs

    def measure(self, transfer: Transfer, runs: int) -> list[float]:
        """The rates in GB/s, without those of two runs to warm up."""
        holds = np.arange(self.count, dtype=np.uint64)
        if not self.writes:
            holds[self.targets] = self.sources
        within = np.arange(self.size // 8, dtype=np.uint64)
        rates = []
        for run in range(runs + 2):
            stamps = (holds << np.uint64(24) | np.uint64(run + 1 << 56))[:, None]
            if self.writes:
                np.add(stamps, within, out=self.memory)
                self.swap()
                start = time.perf_counter()
                transfer()
                rates.append(self.memory.nbytes / (time.perf_counter() - start) / 1e9)
                self.swap()
            else:
                self.swap(), self.swap()
                for i in range(0, self.count, 16):
                    if (self.memory[i : i + 16] != stamps[i : i + 16] + within).any():
                        raise SystemExit(f"a block near {i} is wrong")
        self.swap()
        return rates[2:]


def with_sidewire(end: End, variant: str) -> Transfer:
    end.allocate(sidewire.empty if "heap" in variant else np.empty)
    worker = sidewire.Worker(link="tcp" if end.link == "tcp" else "shm")
    listener = worker.listen("127.0.0.1")
    port, remote = end.swap((listener.port, worker.register(end.memory).remote))
    peer = (worker.dial("127.0.0.1", port) if end.writes else listener.accept()).wait(
        30
    )
    if "contiguous" in variant:
        end.targets = end.sources
        return lambda: peer.put(end.memory, remote).wait()
    size = end.size
    blocks = sidewire.Blocks(
        end.memory, remote, end.sources * size, end.targets * size, size
    )
    return lambda: peer.put_list(blocks).wait()


def with_nixl(end: End, variant: str) -> Transfer:
    os.environ["UCX_NET_DEVICES"] = "lo"
    if end.link == "tcp":
        os.environ["UCX_TLS"] = "tcp"
    os.environ.setdefault("NIXL_LOG_LEVEL", "ERROR")
    nixl = importlib.import_module("nixl")
    address = end.allocate()
    agent = nixl.nixl_agent(str(end.writes), nixl.nixl_agent_config(backends=["UCX"]))
    agent.register_memory([(address, end.memory.nbytes, 0, "")], "DRAM")
    metadata, theirs = end.swap((agent.get_agent_metadata(), address))
    other = agent.add_remote_agent(metadata)
    if not end.writes:
        return lambda: agent

    def describe(base: int, blocks: Words) -> Any:
        table = np.zeros((end.count, 3), np.uint64)
        table[:, 0], table[:, 1] = base + blocks * end.size, end.size
        return agent.get_xfer_descs(table, "DRAM")

    sides = describe(address, end.sources), describe(theirs, end.targets)
    handle = agent.initialize_xfer("WRITE", *sides, other)

    def transfer() -> None:
        state = agent.transfer(handle)
        while state == "PROC":
            state = agent.check_xfer_state(handle)
        if state != "DONE":
            raise SystemExit("NIXL's transfer failed")

    return transfer


def with_mooncake(end: End, variant: str) -> Transfer:
    """Without RDMA, it moves host memory by TCP on one host too."""
    os.environ.update(
        MC_FORCE_TCP="1", MC_TCP_BIND_ADDRESS="127.0.0.1", MC_LOG_LEVEL="ERROR"
    )
    engine = importlib.import_module("mooncake.engine").TransferEngine()
    address = end.allocate()
    if engine.initialize(
        "127.0.0.1", "P2PHANDSHAKE", "tcp", ""
    ) or engine.register_memory(address, end.memory.nbytes):
        raise SystemExit("Mooncake did not start")
    other, theirs = end.swap((f"127.0.0.1:{engine.get_rpc_port()}", address))
    sources = (address + end.sources * end.size).tolist()
    targets = (theirs + end.targets * end.size).tolist()
    step = 1024  # since it bounds its queue of transfers for each peer
    batches = [
        (sources[i : i + step], targets[i : i + step])
        for i in range(0, end.count, step)
    ]

    def transfer() -> None:
        for here, there in batches:
            if engine.batch_transfer_sync_write(
                other, here, there, [end.size] * len(here)
            ):
                raise SystemExit("Mooncake's transfer failed")

    return transfer


LIBRARIES = {"sidewire": with_sidewire, "nixl": with_nixl, "mooncake": with_mooncake}
EVERYONE = [
    "sidewire",
    "sidewire,contiguous",
    "sidewire,heap",
    "sidewire,heap,contiguous",
]
EVERYONE += ["nixl", "mooncake"]


def run_end(who: str, end: End, runs: int) -> None:
    library, _, variant = who.partition(",")
    rates = end.measure(LIBRARIES[library](end, variant), runs)
    if end.writes:
        spread = f"{min(rates):.2f} to {max(rates):.2f}"
        print(
            f"| {end.link} | {who} | {statistics.median(rates):.2f} | {spread} |",
            flush=True,
        )


def run_pair(who: str, link: str, options: argparse.Namespace) -> bool:
    context = multiprocessing.get_context("fork")
    pipes = zip((True, False), context.Pipe())
    ends = [End(writes, pipe, link, options) for writes, pipe in pipes]
    pair = [
        context.Process(target=run_end, args=(who, end, options.runs)) for end in ends
    ]
    for process in pair:
        process.start()
    wait([process.sentinel for process in pair], options.timeout)
    for process in pair:
        process.join(3)
        process.kill()
    succeeded = all(process.exitcode == 0 for process in pair)
    if not succeeded:
        print(f"| {link} | {who} | failed or timed out | |", flush=True)
    return succeeded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--who", nargs="+", choices=EVERYONE, default=EVERYONE)
    parser.add_argument(
        "--links", nargs="+", choices=["host", "tcp"], default=["host", "tcp"]
    )
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--size", type=int, default=16384)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--timeout", type=float, default=120, help="seconds for each row"
    )
    options = parser.parse_args()
    print(f"{options.count:,} blocks of {options.size:,} bytes\n")
    print("| Link | Who | Median, GB/s | Runs, GB/s |\n|---|---|---|---|", flush=True)
    outcomes = [
        run_pair(who, link, options) for link in options.links for who in options.who
    ]
    raise SystemExit(not all(outcomes))


if __name__ == "__main__":
    main()
