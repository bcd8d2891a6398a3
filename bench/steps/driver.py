"""Times steps that write a buffer, communicate and read the result, one launch at a time.

bench/steps/fetch installs the MPIs first. The exit status is 1 if a launch failed.

Suites:
  step      whole steps, over the fastest MPI with the same kind of memory and the same CPUs
  overlap   how much hides behind computation, and a step with as much computation as the fastest
            MPI needs to communicate, with a spare CPU for each rank
  small     8 B latency and message rate, over an inline worker's
  idle      computation beside a worker that has nothing to do and no spare CPU, likewise
"""

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from model import Json
from probes import cores_then_siblings, describe_host

from steps import contenders
from steps.contenders import Contender, launch_of
from steps.results import Cell, Suite, load, tables

OPERATIONS = ["exchange", "allreduce", "alltoall", "broadcast", "allgather"]
PEERS = "openmpi ucc mpich intel intel-heap"


@dataclass(frozen=True)
class Defaults:
    who: str
    ranks: str
    sizes: str
    operations: str


SUITES = {
    "step": Defaults(
        "adaptive adaptive,heap peers",
        "2 8 14 16",
        "64 512 4K 16K 64K 1M 16M",
        "exchange allreduce alltoall",
    ),
    "overlap": Defaults(
        "adaptive openmpi mpich intel mpich-thread",
        "2 8",
        "64K 1M",
        "exchange allreduce alltoall",
    ),
    "small": Defaults(
        "adaptive adaptive,spare inline openmpi ucc mpich intel", "2", "8", "exchange"
    ),
    "idle": Defaults("adaptive inline", "2 16", "8", "exchange"),
}


def size_of(text: str) -> int:
    match = re.fullmatch(r"(\d+)([KM]?)", text.upper())
    size = int(match[1]) << {"": 0, "K": 10, "M": 20}[match[2]] if match else 0
    if size == 0 or size % 4:
        raise ValueError(f"{text} is not a size in whole floats, such as 64, 4K or 16M")
    return size


def package_versions(peers: Path) -> dict[str, str]:
    patterns = {
        "Open MPI": "openmpi/conda-meta/openmpi-*",
        "UCX": "openmpi/conda-meta/ucx-*",
        "UCC": "openmpi/conda-meta/ucc-*",
        "MPICH": "mpich/conda-meta/mpich-*",
        "Intel MPI": "intel/lib/*/site-packages/impi_rt-*",
    }
    return {
        name: path.name.split("-")[1].removesuffix(".dist")
        for name, pattern in patterns.items()
        for path in peers.glob(pattern)
    }


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.cpus: list[int] = options.cpus or cores_then_siblings()
        self.records: list[Json] = []
        self.failures: list[str] = []
        self.reference: list[Json] = [
            record
            for path in options.reference
            for record in load(path)["records"]
            if Contender(record["who"]).is_peer
        ]

    def all_records(self) -> list[Json]:
        fresh = {record["who"] for record in self.records}
        methods = {record["method"] for record in self.records}
        return self.records + [
            r
            for r in self.reference
            if r["who"] not in fresh and r["method"] in methods
        ]

    def save(self) -> None:
        machine = describe_host() | package_versions(self.options.peers)
        results = {"machine": machine, "records": self.records}
        self.options.out.write_text(json.dumps(results | {"failures": self.failures}))

    def launch(self, who: Contender, ranks: int, cases: list[str], spare: bool) -> None:
        options = self.options
        launch = launch_of(
            who, ranks, spare, self.cpus, options.build, options.peers, options.wrap
        )
        command = [*launch.command, f"-r{options.runs}", f"-t{options.run_ms}", *cases]
        if options.verbose:
            print(shlex.join(command), file=sys.stderr)
        begun = time.monotonic()
        # The job inherits these CPUs, as it would a scheduler's.
        os.sched_setaffinity(0, launch.cpus)
        with subprocess.Popen(
            command,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                output = process.communicate(timeout=options.timeout)[0]
            except subprocess.TimeoutExpired:
                process.terminate()
                output = process.communicate()[0]
            finally:
                process.terminate()
        lines = re.findall(r"^\{.*\}$", output, re.MULTILINE)
        for record in map(json.loads, lines):
            if record["method"] == "overlap" and not record["compute"]:
                record["method"] = "alone"
            self.records.append(record | {"who": who.name, "ranks": ranks})
        note = f"{who.name} on {ranks} ranks: {time.monotonic() - begun:.1f} s"
        if process.returncode or len(lines) < len(cases):
            note += f", FAILED after {len(lines)} of {len(cases)} cases"
            self.failures.append(note)
        print(note, file=sys.stderr, flush=True)
        self.save()

    def launch_all(
        self, who: list[Contender], ranks: int, cases: list[str], spare: bool = False
    ) -> None:
        """Every second round runs in the opposite order, so that drift hits all alike."""
        for turn in range(self.options.launches):
            for contender in who[:: -1 if turn % 2 else 1]:
                self.launch(contender, ranks, cases, spare)

    def run_overlap(self, who: list[Contender], cells: list[Cell]) -> None:
        ranks = cells[0].ranks
        cases = [f"overlap:{cell.operation}:{cell.size}" for cell in cells]
        alone = [w for w in who if w.base != "mpich-thread"]
        self.launch_all(alone, ranks, [f"{case}:0" for case in cases], spare=True)
        times = Suite(self.all_records(), "alone")
        plain = times.rivals(Contender("adaptive"))
        cases = [
            f"{case}:{times.fastest(plain, cell) or times.fastest(who, cell) or 0}"
            for case, cell in zip(cases, cells)
        ]
        self.launch_all(who, ranks, cases, spare=True)

    def run_suite(self, name: str) -> None:
        options, defaults = self.options, SUITES[name]
        names = " ".join(options.who or [defaults.who]).split()
        names = [
            n for word in names for n in (PEERS if word == "peers" else word).split()
        ]
        who = [Contender(name) for name in names]
        if options.reference and not options.who:
            who = [contender for contender in who if not contender.is_peer]
        for contender in who:
            if not (options.peers / f"steps.{contender.mpi.package}").exists():
                raise ValueError(
                    f"{options.peers} lacks {contender.mpi.title}: see fetch"
                )
        sizes = [size_of(text) for text in options.sizes or defaults.sizes.split()]
        operations = options.operations or defaults.operations.split()
        most = len(self.cpus) // (2 if name == "overlap" else 1)
        counts = options.ranks or [
            n for n in map(int, defaults.ranks.split()) if n <= most
        ]
        if not counts:
            print(f"The suite {name} is skipped: it needs more CPUs", file=sys.stderr)
        for ranks in counts:
            cells = [
                Cell(operation, size, ranks)
                for operation in operations
                for size in sizes
                if operation != "exchange" or ranks % 2 == 0
            ]
            if name == "overlap":
                if cells:
                    self.run_overlap(who, cells)
                continue
            if name == "step":
                cases = [f"step:{cell.operation}:{cell.size}:0" for cell in cells]
            else:
                methods = ["latency", "rate"] if name == "small" else ["idle"]
                cases = [f"{m}:exchange:{size}:0" for m in methods for size in sizes]
            self.launch_all(who, ranks, cases)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/steps/run",
        description=__doc__,
        epilog=contenders.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("build", type=Path, help="Sidewire's build directory or prefix")
    add("--suites", nargs="+", choices=SUITES, default=["step"])
    add("--who", nargs="+", help=f"contenders, as below; `peers` stands for {PEERS}")
    add("--ranks", nargs="+", type=int, help="default: the suite's, as CPUs allow")
    add("--sizes", nargs="+", help="of a rank's larger buffer, such as 64 4K 16M")
    add("--operations", nargs="+", choices=OPERATIONS)
    add("--runs", type=int, default=5, help="in each launch (5)")
    add("--run-ms", type=float, default=15, help="the length of a run (15)")
    add("--launches", type=int, default=1, help="of each contender (1)")
    add("--cpus", nargs="+", type=int, help="for the ranks, and then the spare ones")
    add("--peers", type=Path, help="where fetch put the MPIs (BUILD/peers)")
    add(
        "--wrap", type=shlex.split, default=[], help="a command to put before each rank"
    )
    add(
        "--reference",
        nargs="+",
        type=Path,
        default=[],
        help="for tuning: take the MPIs' times from earlier results instead of running them",
    )
    add("--timeout", type=float, default=60, help="of a launch, in seconds (60)")
    add("--out", type=Path, help="where the results go (BUILD/steps.json)")
    add("--verbose", action="store_true", help="print each command")
    options = parser.parse_args()
    if not list(options.build.glob("lib/libsidewire.so.*")):
        parser.error(f"{options.build}/lib holds no libsidewire: run make first")
    options.peers = (options.peers or options.build / "peers").resolve()
    options.out = options.out or options.build / "steps.json"
    return options


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    session = Session(parse())
    try:
        for suite in session.options.suites:
            session.run_suite(suite)
    except (ValueError, OSError) as error:
        sys.exit(f"bench/steps/run: {error}")
    finally:
        for title, table in tables(session.all_records()).items():
            print(f"\n{title}\n\n{table}", end="")
    for failure in session.failures:
        print(failure)
    return int(bool(session.failures))


if __name__ == "__main__":
    sys.exit(main())
