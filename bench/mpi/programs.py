"""The programs that bench/mpi/run times: how each is started, and what is read from its output."""

import math
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parents[2] / "tests/mpi/inputs"
CAVITY = Path(__file__).resolve().parent / "cavity"

Figures = dict[str, float]


@dataclass(frozen=True)
class Job:
    ranks: int
    scale: float  # of the work
    directory: Path
    programs: Path  # where the program is, with its tools and data
    environment: dict[str, str]


@dataclass(frozen=True)
class Program:
    file: str
    # Writes its input files, and returns its arguments. A file named `stdin` is fed to it.
    prepare: Callable[[Job], list[str]]
    # From its output. Raises ValueError if its answer is wrong. A figure named `answer` must be the
    # same in every launch.
    read: Callable[[Job, str], Figures]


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


def imb_arguments(job: Job, sizes: list[int]) -> list[str]:
    """The scale applies to the MiB that each size moves, so short messages keep 1,000 turns."""
    (job.directory / "lengths").write_text("".join(f"{size}\n" for size in sizes))
    limits = f"1000,{round(40 * job.scale) or 1}"
    return ["-npmin", str(job.ranks), "-iter", limits, "-msglen", "lengths"]


def prepare_imb(job: Job) -> list[str]:
    return imb_arguments(job, [4**power for power in range(12)])


def read_imb(job: Job, output: str) -> Figures:
    """Empty messages are left out, since most collectives return from them at once."""
    return {
        f"{name} {row.get('#bytes', 0):.0f}": row.get("t_max[usec]") or row["t[usec]"]
        for name, row in imb_rows(output)
        if row.get("#bytes") != 0
    }


def prepare_overlap(job: Job) -> list[str]:
    return imb_arguments(job, [1 << 20])


def read_overlap(job: Job, output: str) -> Figures:
    """IMB's figure also falls if its computation runs slower than when it was calibrated."""
    figures = {}
    for name, row in imb_rows(output):
        if "#bytes" in row:
            both, pure, work = (row[f"t_{t}[usec]"] for t in ("ovrl", "pure", "CPU"))
            figures[f"{name}: IMB's overlap"] = row["overlap[%]"]
            figures[f"{name}: left to wait for"] = 100 * (both - work) / pure
            figures[f"{name}: computation's length"] = 100 * work / pure
    return figures


def read_init(job: Job, output: str) -> Figures:
    return {
        "MPI_Init": number(r"^init ([\d.]+)", output),
        "MPI_Init and a first all-to-all": number(r" first ([\d.]+)", output),
    }


def prepare_lammps(job: Job) -> list[str]:
    """The 32,000 atoms of LAMMPS's own Lennard-Jones benchmark."""
    steps = f"-var cells 20 -var steps {round(1000 * job.scale)} -log none".split()
    return [*steps, "-in", str(INPUTS / "melt.lammps")]


def read_lammps(job: Job, output: str) -> Figures:
    return {"seconds": number(r"^Loop time of ([\d.]+)", output)}


def prepare_hpcc(job: Job) -> list[str]:
    lines = (INPUTS / "hpccinf.txt").read_text().splitlines()
    lines[5], lines[7] = str(round(2000 * job.scale**0.5)), "80"
    lines[10:12] = map(str, grid(job.ranks))
    (job.directory / "hpccinf.txt").write_text("\n".join(lines) + "\n")
    return []


def read_hpcc(job: Job, output: str) -> Figures:
    """It has no time of its own for the whole, and appends to its file."""
    results = job.directory / "hpccoutf.txt"
    number(r"^Success=(1)$", results.read_text())
    results.unlink()
    return {}


def prepare_scalapack(job: Job) -> list[str]:
    """Forty factorizations, of matrices as large as the driver's fixed 4 MB on each rank allow."""
    order = round(500 * job.ranks**0.5 * min(job.scale, 1) ** (1 / 3))
    rows, columns = grid(job.ranks)
    orders = f"{order} " * 20
    items = ["'LU'", "'MPI'", "'LU.out'", 6, 20, orders, orders, 2, "32 32", 1, 1, 1, 1]
    items += [1, rows, columns, 16.0, "F"]
    (job.directory / "LU.dat").write_text("".join(f"{item}\n" for item in items))
    return []


def read_scalapack(job: Job, output: str) -> Figures:
    """Its own times have only two decimals, and its rates overflow their column on 16 cores."""
    number(r"(40) tests completed and passed", output)
    return {}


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


def read_mumps(job: Job, output: str) -> Figures:
    number(r"Solution is\s+(0\.\d+)", output)
    return {"seconds": number(r"time in factorization driver *= *([\d.]+)", output)}


def prepare_openfoam(job: Job) -> list[str]:
    """The lid-driven cavity on 32,768 cells: on 16 ranks, the far end of strong scaling."""
    shutil.copytree(CAVITY, job.directory, dirs_exist_ok=True)
    rows, columns = grid(job.ranks)
    (job.directory / "system/size").write_text(
        f"ranks {job.ranks};\nparts ({' '.join(map(str, (*grid(rows), columns)))});\n"
        f"seconds {round(100 * job.scale + 1) / 1000};\n"
    )
    for tool in ("blockMesh", "decomposePar"):
        subprocess.run(
            job.programs / tool,
            cwd=job.directory,
            env=job.environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return ["-parallel"]


def read_openfoam(job: Job, output: str) -> Figures:
    number(r"(?s)ExecutionTime = ([\d.]+).*^End", output)
    times = re.findall(r"^ExecutionTime = ([\d.]+)", output, re.MULTILINE)
    return {
        "seconds": float(times[-1]) - float(times[0]),
        "answer": number(r"(?s).*^Courant Number mean: (\S+)", output),
    }


def prepare_espresso(job: Job) -> list[str]:
    """Self-consistent steps for 64 atoms of silicon, with each FFT spread over all the ranks."""
    sites = [
        f"Si {x / 8} {y / 8} {z / 8}"
        for x in range(8)
        for y in range(x % 2, 8, 2)
        for z in range(x % 2, 8, 2)
        if (x + y + z - x % 2 * 3) % 4 == 0
    ]
    lines = [
        "&control pseudo_dir='.', disk_io='none' /",
        "&system ibrav=1, celldm(1)=20.52, nat=64, ntyp=1, ecutwfc=16, nosym=.true. /",
        f"&electrons electron_maxstep={round(9 * job.scale) or 1}, scf_must_converge=.false. /",
        "ATOMIC_SPECIES",
        "Si 28.086 Si.pz-vbc.UPF",
        "ATOMIC_POSITIONS crystal",
        *sites,
        "K_POINTS gamma",
    ]
    (job.directory / "silicon.in").write_text("\n".join(lines) + "\n")
    shutil.copy(job.programs / "Si.pz-vbc.UPF", job.directory)
    return ["-in", "silicon.in"]


def read_espresso(job: Job, output: str) -> Figures:
    return {
        "seconds": number(r"^ +electrons +:.* ([\d.]+)s WALL", output),
        "answer": number(r"^! +total energy += +(\S+)", output),
    }


SUITES = {
    "imb": Program("IMB-MPI1", prepare_imb, read_imb),
    "overlap": Program("IMB-NBC", prepare_overlap, read_overlap),
    "init": Program("init", lambda job: [], read_init),
    "lammps": Program("lmp", prepare_lammps, read_lammps),
    "hpcc": Program("hpcc", prepare_hpcc, read_hpcc),
    "scalapack": Program("xdlu", prepare_scalapack, read_scalapack),
    "mumps": Program("dsimpletest", prepare_mumps, read_mumps),
    "openfoam": Program("icoFoam", prepare_openfoam, read_openfoam),
    "espresso": Program("pw.x", prepare_espresso, read_espresso),
}
