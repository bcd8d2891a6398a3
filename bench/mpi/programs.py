"""The programs that bench/mpi/run times: how each is started, and what is read from its output."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parents[2] / "tests/mpi/inputs"

Figures = dict[str, float]


@dataclass(frozen=True)
class Job:
    ranks: int
    scale: float  # of the work
    directory: Path


@dataclass(frozen=True)
class Program:
    file: str
    # Writes its input files, and returns its arguments. A file named `stdin` is fed to it.
    prepare: Callable[[Job], list[str]]
    # From its output and its wall time. Raises ValueError if its answer is wrong.
    read: Callable[[Job, str, float], Figures]


def number(pattern: str, text: str) -> float:
    match = re.search(pattern, text, re.MULTILINE)
    if not match:
        raise ValueError(f"it printed nothing like {pattern}")
    return float(match[1])


def grid(ranks: int) -> tuple[int, int]:
    rows = max(n for n in range(1, math.isqrt(ranks) + 1) if ranks % n == 0)
    return rows, ranks // rows


def imb_rows(output: str) -> list[tuple[str, dict[str, float]]]:
    rows, name = [], ""
    heads: list[str] = []
    for line in output.splitlines():
        words = line.split()
        if line.startswith("# Benchmarking"):
            name, heads = words[2], []
        elif "#repetitions" in words:
            heads = words
        elif heads and len(words) == len(heads) and words[0].isdigit():
            rows.append((name, dict(zip(heads, map(float, words)))))
    if not rows:
        raise ValueError("it printed no table")
    return rows


def prepare_imb(job: Job) -> list[str]:
    limits = f"{round(1000 * job.scale) or 1},{round(40 * job.scale) or 1}"
    return ["-npmin", str(job.ranks), "-iter", limits]


def read_imb(job: Job, output: str, seconds: float) -> Figures:
    """Empty messages are left out, since most collectives return from them at once."""
    return {
        f"{name} {row.get('#bytes', 0):.0f}": row.get("t_max[usec]") or row["t[usec]"]
        for name, row in imb_rows(output)
        if row.get("#bytes") != 0
    }


def prepare_overlap(job: Job) -> list[str]:
    (job.directory / "lengths").write_text(f"{1 << 20}\n")
    return [*prepare_imb(job), "-msglen", "lengths"]


def read_overlap(job: Job, output: str, seconds: float) -> Figures:
    return {
        name: row["overlap[%]"] for name, row in imb_rows(output) if "#bytes" in row
    }


def read_init(job: Job, output: str, seconds: float) -> Figures:
    return {
        "MPI_Init": number(r"^init ([\d.]+)", output),
        "MPI_Init and a first all-to-all": number(r" first ([\d.]+)", output),
    }


def prepare_lammps(job: Job) -> list[str]:
    """The 32,000 atoms of LAMMPS's own Lennard-Jones benchmark."""
    steps = f"-var cells 20 -var steps {round(1000 * job.scale)} -log none".split()
    return [*steps, "-in", str(INPUTS / "melt.lammps")]


def read_lammps(job: Job, output: str, seconds: float) -> Figures:
    return {"seconds": number(r"^Loop time of ([\d.]+)", output)}


def prepare_hpcc(job: Job) -> list[str]:
    lines = (INPUTS / "hpccinf.txt").read_text().splitlines()
    lines[5], lines[7] = str(round(2000 * job.scale**0.5)), "80"
    lines[10:12] = map(str, grid(job.ranks))
    (job.directory / "hpccinf.txt").write_text("\n".join(lines) + "\n")
    return []


def read_hpcc(job: Job, output: str, seconds: float) -> Figures:
    number(r"^Success=(1)$", (job.directory / "hpccoutf.txt").read_text())
    return {"seconds": seconds}


def prepare_scalapack(job: Job) -> list[str]:
    """Ten matrices, as large as the driver's fixed 4 MB on each rank allow."""
    order = round(500 * job.ranks**0.5 * min(job.scale, 1) ** (1 / 3))
    rows, columns = grid(job.ranks)
    orders = f"{order} " * 10
    items = ["'LU'", "'MPI'", "'LU.out'", 6, 10, orders, orders, 1, 32, 1, 1, 1, 1]
    items += [1, rows, columns, 16.0, "F"]
    (job.directory / "LU.dat").write_text("".join(f"{item}\n" for item in items))
    return []


def read_scalapack(job: Job, output: str, seconds: float) -> Figures:
    number(r"(10) tests completed and passed", output)
    times = re.findall(r"^WALL(?: +\d+){7} +([\d.]+)", output, re.MULTILINE)
    return {"seconds": sum(map(float, times))}


def prepare_mumps(job: Job) -> list[str]:
    """A seven-point stencil on a cube, with a right-hand side of ones."""
    side = round(40 * job.scale ** (1 / 6))
    entries = []
    for row in range(side**3):
        entries.append(f"{row + 1} {row + 1} 6.5")
        for stride in (1, side, side * side):
            if row // stride % side:
                entries += [f"{row + 1} {row + 1 - stride} -1"]
                entries += [f"{row + 1 - stride} {row + 1} -1"]
    lines = [str(side**3), str(len(entries)), *entries, *["1"] * side**3]
    (job.directory / "stdin").write_text("\n".join(lines) + "\n")
    return []


def read_mumps(job: Job, output: str, seconds: float) -> Figures:
    number(r"Solution is\s+(0\.\d+)", output)
    return {"seconds": number(r"time in factorization driver *= *([\d.]+)", output)}


SUITES = {
    "imb": Program("IMB-MPI1", prepare_imb, read_imb),
    "overlap": Program("IMB-NBC", prepare_overlap, read_overlap),
    "init": Program("init", lambda job: [], read_init),
    "lammps": Program("lmp", prepare_lammps, read_lammps),
    "hpcc": Program("hpcc", prepare_hpcc, read_hpcc),
    "scalapack": Program("xdlu", prepare_scalapack, read_scalapack),
    "mumps": Program("dsimpletest", prepare_mumps, read_mumps),
}
