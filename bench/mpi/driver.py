"""Times MPI programs under `sidewire mpi`, beside the same MPI alone on the same CPUs.

bench/steps/fetch installs the MPIs, and bench/mpi/fetch the programs. A program that is missing
for an MPI is named and left out. The exit status is 1 if a launch failed.

Suites:
  imb       IMB-MPI1: each benchmark's geometric mean of our time over the MPI's, at each
            power of four up to 4 MiB
  overlap   IMB-NBC at 1 MiB, on half as many ranks as CPUs
  init      the time of MPI_Init
  lammps, hpcc, scalapack, mumps, openfoam, espresso
            whole programs; one more launch of each side finds rank 0's share of time in MPI
"""

import argparse
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from probes import cores_then_siblings, describe_host
from steps.contenders import MPIS, launcher_of

from mpi.programs import SUITES, Figures, Job, number

SIDES = ("alone", "sidewire")
APPLICATIONS = ("lammps", "hpcc", "scalapack", "mumps", "openfoam", "espresso")

# Each figure's values, one for each launch.
Samples = dict[str, list[float]]


def program_of(options: argparse.Namespace, mpi: str, suite: str) -> Path:
    interface = "openmpi" if MPIS[mpi].package == "openmpi" else "mpich"
    return Path(options.programs, interface, SUITES[suite].file)


def job_of(options: argparse.Namespace, mpi: str, suite: str, directory: Path) -> Job:
    root = options.peers / MPIS[mpi].package
    programs = program_of(options, mpi, suite).parent
    (directory / "stdin").touch()
    # Debian's builds for MPICH ask for it by these names.
    for name, file in (("mpich", "mpi"), ("mpichfort", "mpifort")):
        (directory / f"lib{name}.so.12").symlink_to(root / f"lib/lib{file}.so.12")
    environment = MPIS[mpi].settings | {
        "LD_LIBRARY_PATH": f"{directory}:{root}/lib:{programs}/lib",
        "OMP_NUM_THREADS": "1",
        "PWD": str(directory),
        "SIDEWIRE_MPI_HOST_MEMORY": "1",
        "WM_PROJECT_DIR": str(programs / "openfoam"),
    }
    cpus = len(options.cpus)
    ranks = max(2, cpus // 2) if suite == "overlap" else cpus
    return Job(ranks, options.scale, directory, programs, environment)


def launch(
    options: argparse.Namespace,
    mpi: str,
    job: Job,
    program: list[str],
    side: str,
    report: bool = False,
) -> tuple[str, float]:
    """Returns what it printed, and how long it took."""
    package = MPIS[mpi].package
    command, environment = launcher_of(
        package, options.peers / package, job.ranks, options.cpus
    )
    settings = job.environment | {
        "SIDEWIRE_MPI_OFFLOAD": str(int(side == "sidewire")),
        "SIDEWIRE_MPI_REPORT": str(int(report)),
    }
    command += ["env", *(f"{key}={value}" for key, value in settings.items())]
    # Each rank takes its own CPU, and rank 0 the input, which launchers forward slowly.
    script = 'cpus=($0); exec taskset -c "${cpus[${PMIX_RANK:-$PMI_RANK}]}" "$@" <stdin'
    command += ["bash", "-c", script, " ".join(map(str, options.cpus))]
    if side == "sidewire" or report:
        command += [str(options.build / "bin/sidewire"), "mpi"]
        command += ["--heap"] if options.heap and side == "sidewire" else []
    begun = time.monotonic()
    done = subprocess.run(
        ["timeout", str(options.timeout), *command, *program],
        env=os.environ | environment,
        cwd=job.directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    seconds = time.monotonic() - begun
    name = Path(program[0]).name
    print(f"{name}, {mpi}, {side}: {seconds:.1f} s", file=sys.stderr, flush=True)
    if done.returncode or "runs on its MPI alone" in done.stdout:
        raise ValueError(f"status {done.returncode}: {done.stdout[-1000:]}")
    return done.stdout, seconds


def read_report(output: str) -> Figures:
    print(*re.findall("sidewire mpi: .*", output), sep="\n", file=sys.stderr)
    return {
        "percent in MPI": number(r"in MPI, ([\d.]+)%", output),
        "offloaded calls": number(r"offloaded (\d+)", output),
        "native calls": number(r", native (\d+)", output),
    }


def measure(
    options: argparse.Namespace,
    mpi: str,
    suite: str,
    save: Callable[[dict[str, Samples]], None],
) -> dict[str, Samples]:
    """Every second round runs in the opposite order, so that drift hits both alike."""
    samples: dict[str, Samples] = {side: defaultdict(list) for side in options.sides}
    whole = suite in APPLICATIONS
    with tempfile.TemporaryDirectory() as directory:
        job = job_of(options, mpi, suite, Path(directory))
        program = [str(program_of(options, mpi, suite)), *SUITES[suite].prepare(job)]
        for turn in range(options.launches + whole):
            report = whole and turn == 0
            for side in options.sides[:: -1 if turn % 2 else 1]:
                output, seconds = launch(options, mpi, job, program, side, report)
                figures = SUITES[suite].read(job, output)
                figures |= {"seconds with start-up": seconds} if whole else {}
                for name, value in (read_report(output) if report else figures).items():
                    samples[side][name].append(value)
                save(samples)
    answers = [value for side in samples.values() for value in side.pop("answer", [])]
    if not all(math.isclose(value, answers[0], rel_tol=1e-4) for value in answers):
        raise ValueError(f"its answers differ: {answers}")
    return samples


def spread(values: list[float]) -> str:
    middle = f"{median(values):.6g}"
    return (
        f"{middle} ({min(values):.4g} to {max(values):.4g})" if values[1:] else middle
    )


def table(suite: str, samples: dict[str, Samples]) -> str:
    if suite == "imb" and len(samples) == len(SIDES):
        alone, ours = (samples[side] for side in SIDES)
        ratios: dict[str, Figures] = defaultdict(dict)
        for cell in alone:
            name, size = cell.split()
            ratios[name][size] = median(ours[cell]) / median(alone[cell])
        rows = ["Benchmark | Geometric mean | Worst size", "--- | --- | ---"]
        for name, by_size in ratios.items():
            worst = max(by_size, key=by_size.__getitem__)
            mean = geometric_mean(by_size.values())
            rows.append(f"{name} | {mean:.2f} | {by_size[worst]:.2f} at {worst} B")
        means = [geometric_mean(by_size.values()) for by_size in ratios.values()]
        rows.append(f"All | {geometric_mean(means):.2f} | ")
    else:
        unit = {"imb": ", us", "init": ", ms", "overlap": ", %"}.get(suite, "")
        rows = [" | ".join([f"Median (range){unit}", *map(str.title, samples)])]
        rows += ["---" + " | ---" * len(samples)]
        rows += [
            " | ".join([name, *(spread(side[name]) for side in samples.values())])
            for name in next(iter(samples.values()))
        ]
    return "".join(f"| {row} |\n" for row in rows)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/mpi/run",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("build", type=Path, help="Sidewire's build directory or prefix")
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    add("--mpis", nargs="+", choices=MPIS, default=["openmpi", "mpich", "intel"])
    add("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    add("--heap", action="store_true", help="run under `sidewire mpi --heap`")
    add("--launches", type=int, default=5, help="of each side (5)")
    add("--scale", type=float, default=1, help="of each program's work (1)")
    add("--cpus", nargs="+", type=int, help="one for each rank; default: all")
    add("--peers", type=Path, help="where the MPIs are (BUILD/peers)")
    add("--programs", type=Path, help="where the programs are (PEERS/programs)")
    add("--timeout", type=float, default=120, help="of a launch, in seconds (120)")
    add("--out", type=Path, help="where the results go (BUILD/mpi.json)")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.peers = (options.peers or options.build / "peers").resolve()
    options.programs = (options.programs or options.peers / "programs").resolve()
    options.out = options.out or options.build / "mpi.json"
    options.cpus = options.cpus or cores_then_siblings()
    if not options.programs.is_dir():
        parser.error(f"there is no {options.programs}: run bench/mpi/fetch first")
    return options


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    options = parse()
    os.sched_setaffinity(0, options.cpus)
    results: dict[str, dict[str, Samples]] = {}
    machine = describe_host()

    def save(title: str, samples: dict[str, Samples]) -> None:
        results[title] = samples
        options.out.write_text(json.dumps({"machine": machine, "results": results}))

    failed = False
    for suite in options.suites:
        for mpi in options.mpis:
            title = f"{suite} on {MPIS[mpi].title}, {len(options.cpus)} CPUs"
            if not program_of(options, mpi, suite).exists():
                print(f"\n{title}: there is no {program_of(options, mpi, suite)}")
                continue
            try:
                samples = measure(options, mpi, suite, partial(save, title))
            except (ValueError, OSError, subprocess.CalledProcessError) as error:
                print(f"\n{title} FAILED: {error}")
                save(title, {})
                failed = True
                continue
            print(f"\n{title}\n\n{table(suite, samples)}", end="", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
