"""A large transfer between shared regions is one copy, so its floor is one core calling `memcpy()`
again and again on two buffers of that size. Neither side writes or reads its buffers in between, so
these figures show the cost of the copy alone, and not what a program gets."""

from model import Row, size_name
from probes import UNTOUCHED, Bench

TITLE = "Large untouched transfers beside memcpy"
QUICK = True


def rows(bench: Bench) -> list[Row]:
    sizes = [1 << shift for shift in range(20, 27, 3 if bench.quick else 2)]
    floor = bench.memcpy(sizes)
    ways = [("tag_bw", "inline"), ("tag_bw", "process"), ("ucp_put_bw", "inline")]
    return [
        Row(
            f"{size_name(size)} {test}, {worker}",
            "MB/s",
            bench.sidewire(test, sizes, "shm", worker, UNTOUCHED)[f"mb_per_s@{size}"],
            floor[f"mb_per_s@{size}"],
            ">= 0.9",
            group=f"{test}, {worker}",
        )
        for test, worker in (ways[:1] if bench.quick else ways)
        for size in sizes
    ]
