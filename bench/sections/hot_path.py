"""How many more allocations and system calls a run of a million 8 B messages over shared memory
makes than a run of a thousand, per thousand messages. They are counted in all its processes, by a
preloaded library and by `strace`, in one run each. A message that meets its receive makes neither,
so what is counted is the machine's interruptions. While a receiver is held up, its messages are
stored, and the free lists grow to the longest such backlog. While either side is, the other yields,
and `strace` itself holds a side up at each call. A busy worker also looks at its descriptors once in
a tick of the coarse clock."""

import re

from model import Failed, Figures, Probe, Row
from probes import Bench, output_of

TITLE = "The hot path"
RUNS = 1
FEW, MANY = 1_000, 1_001_000


def growth(
    bench: Bench, wrapper: list[str], test: str, worker: str, pattern: str
) -> Probe:
    argv = [*wrapper, *bench.perf_argv(test, [8], "shm", worker), "-w", "0", "-n"]

    def count(messages: int) -> int:
        found = re.findall(pattern, output_of([*argv, str(messages)]), re.MULTILINE)
        if not found:
            raise Failed("it printed no count")
        return sum(map(int, found))

    def run() -> Figures:
        return {"per_thousand": max(0, count(MANY) - count(FEW)) / (MANY - FEW) * 1000}

    return bench.probe(
        "Sidewire", [*argv, str(MANY)], cores=2 if worker == "inline" else 4, run=run
    )


def rows(bench: Bench) -> list[Row]:
    counter = bench.program("bench-allocations.so")
    preload = ["env", f"LD_PRELOAD={counter}", f"SIDEWIRE_WORKER_PRELOAD={counter}"]
    counters = (
        ("Allocations", preload, r"^allocations: (\d+)", "< 0.1"),
        (
            "System calls",
            ["strace", "-f", "-c", "-U", "calls,name"],
            r"^ *(\d+) total",
            "< 1",
        ),
    )
    return [
        Row(
            f"{what} in {test}, {worker}",
            "per 1,000",
            growth(bench, wrapper, test, worker, pattern)["per_thousand"],
            target=target,
        )
        for what, wrapper, pattern, target in counters
        for test, worker in (
            ("tag_lat", "inline"),
            ("tag_bw", "inline"),
            ("tag_bw", "process"),
        )
    ]
