"""The same tests written with MPI, on one host with each library's default transport and buffers
from `malloc()`. Sidewire has an inline worker, except beside MPICH's progress thread and for
overlap, where it has process workers. Overlap is the share of an exchange that hides behind a
computation as long as itself."""

from model import Row
from probes import Bench

TITLE = "Beside MPI"
MIB = 1 << 20
TESTS = (
    ("8 B tag_lat", "tag_lat", 8, "latency_us_p50", "us"),
    ("8 B tag_bw", "tag_bw", 8, "msg_per_s", "msg/s"),
    ("1 MiB tag_bw", "tag_bw", MIB, "mb_per_s", "MB/s"),
    ("1 MiB exchange", "overlap", MIB, "latency_us_p50", "us"),
    ("1 MiB exchange, overlap", "overlap", MIB, "overlap_percent", "%"),
)


def rows(bench: Bench) -> list[Row]:
    words = [
        f"{bench.seconds:g}",
        *dict.fromkeys(f"{test}:{size}" for _, test, size, _, _ in TESTS),
    ]
    found = []
    for label, test, size, key, unit in TESTS:
        for kind, thread in (("openmpi", False), ("mpich", False), ("mpich", True)):
            worker = "process" if thread or test == "overlap" else "inline"
            ours = bench.sidewire(test, [size], "shm", worker)[f"{key}@{size}"]
            theirs = bench.mpi(
                kind, [bench.program(f"bench-mpi-{kind}"), *words], thread
            )
            figure = theirs[f"{test}.{key}@{size}"]
            found.append(
                Row(f"{label}, {worker}", unit, ours, figure, "", unit == "us")
            )
    return found
