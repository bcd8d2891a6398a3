"""`tag_bw` with an inline worker, `malloc` memory and a window of 32, from 8 B to 32 MiB. The rows
leave their buffers untouched, as `ucx_perftest` does. The plots also show what remains when the
programs write and read every byte."""

from model import Figure, Plot, Probe, Row, size_name
from probes import MALLOC, UNTOUCHED, Bench

TITLE = "Every size, beside UCX"
QUICK = True


def sizes_of(bench: Bench) -> list[int]:
    shifts = (6, 8, 10, 12, 13, 14, 16, 18, 22) if bench.quick else range(3, 27, 2)
    return [1 << shift for shift in shifts]


def ours(bench: Bench, link: str, flags: tuple[str, ...] = UNTOUCHED) -> Probe:
    return bench.sidewire("tag_bw", sizes_of(bench), link, "inline", MALLOC + flags)


def rows(bench: Bench) -> list[Row]:
    sizes = sizes_of(bench)
    return [
        Row(
            f"{size_name(size)} tag_bw, {link}, untouched",
            "MB/s",
            ours(bench, link)[f"mb_per_s@{size}"],
            bench.ucx("tag_bw", sizes, link)[f"mb_per_s@{size}"],
            ">= 0.9",
            group=link,
        )
        for link in ("shm", "tcp")
        for size in sizes
    ]


def plots(bench: Bench) -> list[Plot]:
    sizes = sizes_of(bench)

    def curve(probe: Probe) -> dict[int, Figure]:
        return {size: probe[f"mb_per_s@{size}"] for size in sizes}

    def plot(link: str, title: str) -> Plot:
        curves = {
            "Sidewire, untouched": curve(ours(bench, link)),
            "UCX, untouched": curve(bench.ucx("tag_bw", sizes, link)),
            "Sidewire, used": curve(ours(bench, link, ())),
        }
        return Plot(f"bandwidth-{link}", title, "MB/s", curves)

    if bench.quick:
        return []
    return [plot("shm", "tag_bw over shared memory"), plot("tcp", "tag_bw over TCP")]
