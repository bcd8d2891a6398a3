#!/usr/bin/env python3
"""Times exchange, allreduce and alltoall on Sidewire, Open MPI and MPICH, and prints tables."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

OPERATIONS = ("exchange", "allreduce", "alltoall")
LAUNCH_SECONDS = 600

Case = tuple[str, int]
Run = dict[str, float]
Results = dict[Case, list[Run]]


@dataclass(frozen=True)
class Contender:
    name: str
    mpi: str
    mode: str = "mpi"
    thread: bool = False
    worker: str = "process"

    @property
    def plain(self) -> bool:
        return self.mode == "mpi" and not self.thread


MPIS = (
    Contender("Open MPI", "openmpi"),
    Contender("MPICH", "mpich"),
    Contender("MPICH, thread", "mpich", thread=True),
)


def program(options: argparse.Namespace, mpi: str) -> Path:
    return Path(options.build) / "bench" / "collective" / f"overlap.{mpi}"


def launch(
    options: argparse.Namespace, who: Contender, ranks: int, compute: dict[Case, float]
) -> Results:
    command = [getattr(options, who.mpi), "-n", str(ranks)]
    if who.mpi == "openmpi":
        command += ["--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
        command += ["--mca", "oob_tcp_if_include", "lo"]
        command += ["--mca", "btl_tcp_if_include", "lo"]
    command += [
        str(program(options, who.mpi)),
        who.mode,
        str(options.runs),
        str(options.run_ms),
    ]
    command += ["touched" if options.touched else "still"]
    command += [f"{operation}:{size}:{us}" for (operation, size), us in compute.items()]
    environment = {**os.environ, "MPIR_CVAR_ASYNC_PROGRESS": str(int(who.thread))}
    environment |= {"UCX_NET_DEVICES": "lo", "SIDEWIRE_WORKER": who.worker}
    output = subprocess.check_output(
        command, env=environment, text=True, timeout=LAUNCH_SECONDS
    )

    results: Results = defaultdict(list)
    for run in (
        json.loads(line) for line in output.splitlines() if line.startswith("{")
    ):
        results[run["operation"], run["bytes"]].append(run)
        if options.json:
            with open(options.json, "a", encoding="utf-8") as file:
                print(json.dumps({"who": who.name, "ranks": ranks, **run}), file=file)
    return results


def median(runs: list[Run], field: str) -> float:
    return statistics.median(run[field] for run in runs)


def times(runs: list[Run], field: str) -> str:
    values = [run[field] for run in runs]
    middle = statistics.median(values)
    spread = (max(values) - min(values)) / middle / 2
    return f"{middle:.{1 if middle < 100 else 0}f} ±{spread:.0%}"


def overlap(runs: list[Run]) -> str:
    values = [max(0.0, 100 * (1 - run["exposed"] / run["alone"])) for run in runs]
    return f"{statistics.median(values):.0f} ({min(values):.0f}-{max(values):.0f})"


def size_name(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def print_table(
    title: str,
    results: dict[int, dict[Contender, Results]],
    cell: Callable[[list[Run]], str],
    ratio_of: str | None,
) -> None:
    contenders = list(next(iter(results.values())))
    heads = ["Operation", "Size", "Ranks", *(who.name for who in contenders)]
    heads += ["Of the best plain MPI"] if ratio_of else []
    print(f"\n{title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for case in next(iter(results.values()))[contenders[0]]:
        for ranks, row in results.items():
            cells = [case[0], size_name(case[1]), str(ranks)]
            cells += [cell(row[who][case]) for who in contenders]
            if ratio_of:
                best = min(
                    median(row[who][case], ratio_of) for who in contenders if who.plain
                )
                cells.append(f"{median(row[contenders[0]][case], ratio_of) / best:.2f}")
            print(f"| {' | '.join(cells)} |")


def print_tables(results: dict[int, dict[Contender, Results]]) -> None:
    print_table("Alone, in µs", results, lambda runs: times(runs, "alone"), "alone")
    print_table("Overlap, in %", results, overlap, None)
    print_table("A step, in µs", results, lambda runs: times(runs, "step"), "step")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", help="the build directory")
    parser.add_argument(
        "--ranks", type=int, nargs="+", help="default: 2, 4 and 8, if CPUs allow"
    )
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[1 << 16, 1 << 20, 1 << 24]
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--run-ms", type=float, default=20, help="communication in each run"
    )
    parser.add_argument(
        "--touched", action="store_true", help="use the buffers between steps"
    )
    parser.add_argument("--openmpi", default="mpiexec.openmpi", help="its launcher")
    parser.add_argument("--mpich", default="mpiexec.mpich", help="its launcher")
    parser.add_argument("--json", help="a file to add every run to")
    return parser.parse_args()


def main() -> None:
    options = parse()
    mpis = []
    for who in MPIS:
        if program(options, who.mpi).exists() and shutil.which(
            getattr(options, who.mpi)
        ):
            mpis.append(who)
        else:
            print(
                f"{who.name} is skipped: it is not installed, or was not at build time"
            )
    cpus = len(os.sched_getaffinity(0))
    rank_counts = options.ranks or [ranks for ranks in (2, 4, 8) if 2 * ranks <= cpus]
    if not mpis or not rank_counts:
        print(
            "Nothing is measured: that needs an MPI, and two CPUs for each of two ranks"
        )
        return
    ours = [
        Contender("Sidewire", mpis[-1].mpi, "allocated"),
        Contender("Ordinary", mpis[-1].mpi, "ordinary"),
        Contender("Ordinary, thread", mpis[-1].mpi, "ordinary", worker="thread"),
    ]

    cases = [(operation, size) for operation in OPERATIONS for size in options.sizes]
    results = {}
    print(f"{cpus} CPUs. Plain MPI uses one a rank; Sidewire and MPICH's thread, two.")
    for ranks in rank_counts:
        trials = [
            launch(options, who, ranks, dict.fromkeys(cases, 0.0))
            for who in mpis
            if who.plain
        ]
        compute = {
            case: min(median(trial[case], "alone") for trial in trials)
            for case in cases
        }
        results[ranks] = {
            who: launch(options, who, ranks, compute) for who in ours + mpis
        }
    print_tables(results)


if __name__ == "__main__":
    try:
        main()
    except subprocess.SubprocessError as error:
        sys.exit(f"compare.py: {error}")
