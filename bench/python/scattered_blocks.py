"""Times writing scattered blocks into another process's memory, beside NIXL and Mooncake.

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
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
import sidewire
import torch
from numpy.typing import NDArray

Words = NDArray[np.int64]
Transfer = Callable[[], object]


class End:
    """One of the two processes. A library's function connects it, and returns its transfer."""

    def __init__(
        self, writes: bool, pipe: Connection, link: str, options: argparse.Namespace
    ):
        self.writes, self.pipe, self.link = writes, pipe, link
        self.count, self.size = options.count, options.size
        random = np.random.default_rng(0)
        self.sources: Words = random.permutation(self.count)
        self.targets: Words = random.permutation(self.count)
        self.on_gpu: bool = options.device == "cuda"
        self.memory: Any

    def allocate(self, allocator: Callable[..., Words] = np.empty) -> int:
        shape = (self.count, self.size // 8)
        if self.on_gpu:
            self.memory = torch.zeros(shape, dtype=torch.int64, device="cuda")
            torch.cuda.synchronize()
            return int(self.memory.data_ptr())
        self.memory = allocator(shape, np.int64)
        in_parts(lambda rows: self.memory[rows].fill(0), self.count)
        return int(self.memory.ctypes.data)

    def swap(self, mine: Any = None) -> Any:
        if self.writes:
            self.pipe.send(mine)
        theirs = self.pipe.recv()
        if not self.writes:
            self.pipe.send(mine)
        return theirs

    def write(self, stamps: Words) -> None:
        """Each word holds its block's stamp plus its own place in the block."""
        within = np.arange(self.size // 8)
        if self.on_gpu:
            torch.add(to_gpu(stamps), to_gpu(within), out=self.memory)
            torch.cuda.synchronize()
        else:
            in_parts(
                lambda rows: np.add(stamps[rows], within, out=self.memory[rows]),
                self.count,
            )

    def holds(self, stamps: Words) -> bool:
        within = np.arange(self.size // 8)
        if self.on_gpu:
            return bool(torch.equal(self.memory, to_gpu(stamps) + to_gpu(within)))
        return all(
            in_parts(
                lambda rows: (self.memory[rows] == stamps[rows] + within).all(),
                self.count,
            )
        )

    def measure(self, transfer: Transfer, runs: int) -> list[float]:
        """The rates in GB/s, without that of one run to warm up."""
        origins = np.arange(self.count)
        if not self.writes:
            origins[self.targets] = self.sources
        rates = []
        for run in range(runs + 1):
            stamps = (origins << 24 | run + 1 << 56)[:, None]
            if self.writes:
                self.write(stamps)
                self.swap()
                start = time.perf_counter()
                transfer()
                rates.append(self.memory.nbytes / (time.perf_counter() - start) / 1e9)
                self.swap()
            else:
                self.swap(), self.swap()
                if not self.holds(stamps):
                    raise SystemExit("a block is wrong")
        self.swap()
        return rates[1:]


def to_gpu(words: Words) -> Any:
    return torch.from_numpy(words).cuda()


def in_parts(task: Callable[[slice], object], rows: int) -> list[object]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        return list(threads.map(task, (slice(i, i + 64) for i in range(0, rows, 64))))


def with_sidewire(end: End, variant: str) -> Transfer:
    end.allocate(sidewire.empty if "heap" in variant else np.empty)
    worker = sidewire.Worker(
        placement="process" if end.on_gpu else None,
        link="tcp" if end.link == "tcp" else "shm",
    )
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
        # On a machine with a GPU, NIXL insists on cuda_copy even for host memory.
        has_gpu = torch.cuda.is_available()
        os.environ["UCX_TLS"] = "tcp,cuda_copy" if has_gpu else "tcp"
    os.environ.setdefault("NIXL_LOG_LEVEL", "ERROR")
    nixl = importlib.import_module("nixl")
    address = end.allocate()
    config = nixl.nixl_agent_config(backends=["UCX"], num_threads=2 if variant else 0)
    agent = nixl.nixl_agent(str(end.writes), config)
    kind = "VRAM" if end.on_gpu else "DRAM"
    agent.register_memory([(address, end.memory.nbytes, 0, "")], kind)
    metadata, theirs = end.swap((agent.get_agent_metadata(), address))
    other = agent.add_remote_agent(metadata)
    if not end.writes:
        return lambda: agent

    def describe(base: int, blocks: Words) -> Any:
        table = np.zeros((end.count, 3), np.uint64)
        table[:, 0], table[:, 1] = base + blocks * end.size, end.size
        return agent.get_xfer_descs(table, kind)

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
    step = end.count if variant else 1024  # since it bounds its queue for each peer
    if variant:
        os.environ["MC_TCP_MAX_QUEUED_TRANSFERS_PER_PEER"] = str(step)
    engine = importlib.import_module("mooncake.engine").TransferEngine()
    address = end.allocate()
    if engine.initialize(
        "127.0.0.1", "P2PHANDSHAKE", "tcp", ""
    ) or engine.register_memory(address, end.memory.nbytes):
        raise SystemExit("Mooncake did not start")
    other, theirs = end.swap((f"127.0.0.1:{engine.get_rpc_port()}", address))
    sources = (address + end.sources * end.size).tolist()
    targets = (theirs + end.targets * end.size).tolist()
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
ON_GPU = ["sidewire", "sidewire,contiguous", "nixl"]
EVERYONE = [*ON_GPU, "sidewire,heap", "sidewire,heap,contiguous", "mooncake"]
EVERYONE += ["nixl,threads", "mooncake,whole"]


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
    parser.add_argument("--who", nargs="+", choices=EVERYONE)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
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
    print(f"{options.count:,} blocks of {options.size:,} bytes, {options.device}\n")
    print("| Link | Who | Median, GB/s | Runs, GB/s |\n|---|---|---|---|", flush=True)
    names = options.who or (ON_GPU if options.device == "cuda" else EVERYONE)
    outcomes = [run_pair(who, link, options) for link in options.links for who in names]
    raise SystemExit(not all(outcomes))


if __name__ == "__main__":
    main()
