"""Both tools use their default windows: 1 for latency, 32 for bandwidth. Latency is the median half
round trip. Process workers have a core each, beside the two that the ranks have. Sidewire's buffers
come from `sw_region_alloc()` unless a row says ordinary memory; UCX's from `ucp_mem_map()`.
Both senders read the clock once for each message, which is a third of the time that Sidewire's
spends on one of 8 B. With process workers, that rate is also bound by the window's round trip
between a program's core and its worker's."""

from model import Row
from probes import Bench

TITLE = "Shared memory"
QUICK = True
MIB = 1 << 20


def rows(bench: Bench) -> list[Row]:
    def row(
        label: str, test: str, size: int, worker: str, target: str = "", *flags: str
    ) -> Row:
        latency = test.endswith("_lat")
        key, unit = ("latency_us_p50", "us") if latency else ("msg_per_s", "msg/s")
        key, unit = ("mb_per_s", "MB/s") if size == MIB else (key, unit)
        ours = bench.sidewire(test, [size], "shm", worker, flags)[f"{key}@{size}"]
        return Row(
            label, unit, ours, bench.ucx(test, [size])[f"{key}@{size}"], target, latency
        )

    targets = [
        row("8 B tag_lat, inline", "tag_lat", 8, "inline", "<= 1.0"),
        row("8 B tag_lat, process", "tag_lat", 8, "process", "<= 3"),
        row("8 B tag_bw, inline", "tag_bw", 8, "inline", ">= 2"),
        row("8 B tag_bw, process", "tag_bw", 8, "process", ">= 2"),
        row("1 MiB tag_bw, inline", "tag_bw", MIB, "inline", ">= 1.5"),
        row("1 MiB tag_bw, process", "tag_bw", MIB, "process", ">= 1.5"),
    ]
    others = [
        row(
            "1 MiB tag_bw, inline, ordinary memory",
            "tag_bw",
            MIB,
            "inline",
            "",
            "-m",
            "ordinary",
        ),
        row(
            "1 MiB tag_bw, process, ordinary memory",
            "tag_bw",
            MIB,
            "process",
            "",
            "-m",
            "ordinary",
        ),
        row("8 B ucp_put_lat, inline", "ucp_put_lat", 8, "inline"),
        row("8 B ucp_put_bw, inline", "ucp_put_bw", 8, "inline"),
        row("1 MiB ucp_put_bw, inline", "ucp_put_bw", MIB, "inline"),
        row("8 B ucp_fadd, inline", "ucp_fadd", 8, "inline"),
        Row(
            "Floor: a cache line there and back",
            "us",
            bench.floor("cache-line")["round_trip_us"],
        ),
    ]
    return targets if bench.quick else targets + others
