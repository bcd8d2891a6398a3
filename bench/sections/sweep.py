"""`tag_bw` with an inline worker and a window of 32, at every power of two from 8 B to 64 MiB."""

from model import Plot, Probe, Row, size_name
from probes import Bench

TITLE = "Every size"
QUICK = True


def sizes_of(bench: Bench) -> list[int]:
    shifts = (6, 8, 10, 12, 13, 14, 16, 18, 22) if bench.quick else range(3, 27)
    return [1 << shift for shift in shifts]


def rows(bench: Bench) -> list[Row]:
    sizes = sizes_of(bench)
    return [
        Row(
            f"{size_name(size)} tag_bw, {link}",
            "MB/s",
            bench.sidewire("tag_bw", sizes, link)[f"mb_per_s@{size}"],
            bench.ucx("tag_bw", sizes, link)[f"mb_per_s@{size}"],
            ">= 0.9",
            group=link,
        )
        for link in ("shm", "tcp")
        for size in sizes
    ]


def plots(bench: Bench) -> list[Plot]:
    sizes = sizes_of(bench)

    def plot(link: str, title: str, *others: Probe) -> Plot:
        probes = [
            bench.sidewire("tag_bw", sizes, link),
            bench.ucx("tag_bw", sizes, link),
            *others,
        ]
        curves = {
            p.name: {size: p[f"mb_per_s@{size}"] for size in sizes} for p in probes
        }
        return Plot(f"bandwidth-{link}", title, "MB/s", curves)

    if bench.quick:
        return []
    return [
        plot("shm", "tag_bw over shared memory"),
        plot("tcp", "tag_bw over TCP", bench.ucx("tag_bw", sizes, "tcp", tuned=True)),
    ]
