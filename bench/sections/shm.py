"""`sidewire perf` beside `ucx_perftest`, with their default windows: 1 for latency and 32 for
bandwidth. Latency is the median half round trip. `ucx_perftest` never writes or reads its buffers, so
the rows beside it use `--untouched`; at 1 MiB they measure one buffer that stays in cache. The rows
marked "used" write and read every byte, as a program does. Each library allocates its own buffers
(shared regions, and `ucp_mem_map()`), unless a row says `malloc`. Process workers have two more cores
than UCX has. Both senders read the clock once for each message, which is a third of the time that
Sidewire's spends on one of 8 B."""

from model import Row, size_name
from probes import MALLOC, UNTOUCHED, Bench

TITLE = "Shared memory, beside UCX"
QUICK = True
MIB = 1 << 20


def rows(bench: Bench) -> list[Row]:
    def row(
        test: str, size: int, worker: str, target: str, malloc: bool = False
    ) -> Row:
        latency = test.endswith("_lat")
        key, unit = ("latency_us_p50", "us") if latency else ("msg_per_s", "msg/s")
        key, unit = ("mb_per_s", "MB/s") if size == MIB else (key, unit)
        flags = UNTOUCHED + MALLOC if malloc else UNTOUCHED
        ours = bench.sidewire(test, [size], "shm", worker, flags)[f"{key}@{size}"]
        label = f"{size_name(size)} {test}, {worker}" + ", `malloc`" * malloc
        label += ", untouched" * (size == MIB)
        theirs = bench.ucx(test, [size])[f"{key}@{size}"]
        return Row(label, unit, ours, theirs, target, latency)

    def used(worker: str, malloc: bool, test: str = "tag_bw") -> Row:
        probe = bench.sidewire(test, [MIB], "shm", worker, MALLOC if malloc else ())
        label = f"1 MiB {test}, {worker}{', `malloc`' * malloc}, used"
        return Row(label, "MB/s", probe[f"mb_per_s@{MIB}"])

    targets = [
        row("tag_lat", 8, "inline", "<= 1.0"),
        row("tag_lat", 8, "process", "<= 3"),
        row("tag_bw", 8, "inline", ">= 2"),
        row("tag_bw", 8, "process", ">= 2"),
        row("tag_bw", MIB, "inline", ">= 1.5"),
        row("tag_bw", MIB, "process", ">= 1.5"),
    ]
    others = [
        row("tag_bw", MIB, "inline", ">= 1", malloc=True),
        row("tag_bw", MIB, "process", ">= 1", malloc=True),
        used("adaptive", malloc=False),
        used("adaptive", malloc=True),
        used("adaptive", malloc=True, test="ucp_put_bw"),
        used("adaptive", malloc=True, test="ucp_get"),
        row("ucp_put_lat", 8, "inline", "<= 1"),
        row("ucp_put_bw", 8, "inline", ">= 1"),
        row("ucp_put_bw", MIB, "inline", ">= 1"),
        row("ucp_fadd", 8, "inline", ">= 1"),
        Row(
            "Floor: a cache line there and back",
            "us",
            bench.floor("cache-line")["round_trip_us"],
        ),
    ]
    return targets if bench.quick else targets + others
