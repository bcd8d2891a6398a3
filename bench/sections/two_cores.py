"""Two ranks and their two process workers share two cores, so each sleeps until it is woken; the
floor is two processes waking each other by futex on the same cores. The idle worker has an open
link and a posted receive."""

from model import Row
from probes import Bench, cpu_list

TITLE = "Few cores, and none"
QUICK = True


def rows(bench: Bench) -> list[Row]:
    argv = [
        "taskset",
        "-c",
        cpu_list(bench.cpus[:2]),
        bench.tool,
        "perf",
        "--local",
        "--json",
    ]
    argv += [
        "-t",
        "tag_lat",
        "--link",
        "shm",
        "--worker",
        "process",
        "--time",
        f"{bench.seconds:g}",
    ]
    ours = bench.probe("Sidewire", argv, cores=2)["latency_us_p50@8"]
    futex = bench.floor("futex")["round_trip_us"]
    idle = bench.probe(
        "Sidewire", [bench.program("bench-idle"), "0.5" if bench.quick else "1"]
    )
    return [
        Row("8 B tag_lat on two cores, process", "us", ours, futex, "<= 5", True),
        Row("An idle worker's CPU", "%", idle["cpu_percent"], target="< 1"),
        Row(
            "An idle worker's resident memory", "MB", idle["resident_mb"], target="< 16"
        ),
    ]
