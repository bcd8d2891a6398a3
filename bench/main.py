"""Runs Sidewire and its peers alternately on the same cores, and judges every speed target.

UCX is taken from $UCX_PERFTEST, or else from PATH; bench/steps compares with MPI. The exit status
is 1 if a measurement failed, and with --strict also if a target was missed or skipped.
"""

import argparse
import importlib
import json
import re
import signal
import sys
import time
from pathlib import Path
from types import ModuleType

from model import Failed, Figure, Json, Probe, Row, Unavailable, cells, judge, summarize
from probes import Bench, describe_host, distinct_cores, output_of

HERE = Path(__file__).resolve().parent
FIRST = ["shm", "tcp", "two_cores", "copy", "sweep", "scaling", "hot_path"]


def section_names() -> list[str]:
    found = sorted(path.stem for path in (HERE / "sections").glob("[!_]*.py"))
    return FIRST + [name for name in found if name not in FIRST]


def version_of(argv: list[str]) -> str:
    try:
        match = re.search(r"\d+\.\d+\.\d+", output_of(argv))
    except (Failed, Unavailable):
        match = None
    return match[0] if match else "not found"


def describe_machine(bench: Bench) -> Json:
    return describe_host() | {
        "CPUs used": ", ".join(map(str, bench.cpus[:4])),
        "Sidewire": version_of([bench.tool, "--version"]),
        "UCX": version_of([str(Path(bench.perftest).with_name("ucx_info")), "-v"]),
    }


def measure(figures: list[Figure], runs: int, saved: Json) -> None:
    """Runs every probe once, again in the opposite order, and so on, so that drift hits all."""
    wanted: dict[Probe, set[str]] = {}
    for figure in figures:
        wanted.setdefault(figure.probe, set()).add(figure.key)
    for probe in wanted:
        saved[probe.command] = {"name": probe.name, "runs": [], "problem": ""}
    for turn in range(runs):
        for probe in list(wanted)[:: -1 if turn % 2 else 1]:
            record = saved[probe.command]
            if record["problem"]:
                continue
            try:
                result = probe.run()
                record["runs"].append(
                    {key: result[key] for key in sorted(wanted[probe])}
                )
            except KeyError as missing:
                record["problem"] = f"FAILED: it printed no {missing}"
            except Failed as failure:
                record["problem"] = f"FAILED: {failure}"
            except Unavailable as reason:
                record["problem"] = f"skipped: {reason}"


def saved_figure(figure: Figure | None) -> Json | None:
    return {"command": figure.probe.command, "key": figure.key} if figure else None


def run_section(module: ModuleType, bench: Bench, runs: int, pattern: str) -> Json:
    rows: list[Row] = [
        row for row in module.rows(bench) if re.search(pattern, row.label)
    ]
    plots = module.plots(bench) if hasattr(module, "plots") and not pattern else []
    figures = [figure for row in rows for figure in (row.ours, row.theirs) if figure]
    figures += [
        f for plot in plots for curve in plot.curves.values() for f in curve.values()
    ]
    probes: Json = {}
    measure(figures, getattr(module, "RUNS", runs), probes)
    return {
        "title": module.TITLE,
        "method": " ".join((module.__doc__ or "").split()),
        "probes": probes,
        "rows": [
            vars(row)
            | {"ours": saved_figure(row.ours), "theirs": saved_figure(row.theirs)}
            for row in rows
        ],
        "plots": [
            vars(plot)
            | {
                "curves": {
                    name: [
                        (size, saved_figure(figure)) for size, figure in curve.items()
                    ]
                    for name, curve in plot.curves.items()
                }
            }
            for plot in plots
        ],
    }


def show(section: Json, everything: bool) -> list[str]:
    """Prints a section's rows, and returns their verdicts."""
    probes = section["probes"]
    outcomes = [judge(probes, row) for row in section["rows"]]
    table = [
        cells(o, probes) for o in (outcomes if everything else summarize(outcomes))
    ]
    widths = [max(map(len, column)) for column in zip(*table)]
    for line in table:
        print("  " + "  ".join(c.ljust(w) for c, w in zip(line, widths) if w).rstrip())
    problems = {p["problem"]: command for command, p in probes.items() if p["problem"]}
    for problem, command in problems.items():
        print(
            f"  {problem}" + (f" ({command})" if problem.startswith("FAILED") else "")
        )
    return [o.verdict for o in outcomes if o.row["target"] or o.verdict == "FAILED"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build directory: its bin, lib and bench are used")
    add("sections", nargs="*", help=f"default: all of {', '.join(section_names())}")
    add(
        "--quick",
        action="store_true",
        help="about a minute: 3 short runs, fewer sizes",
    )
    add("--runs", type=int, help="of each command (5)")
    add("--seconds", type=float, help="of each measurement (0.15)")
    add("--rows", default="", metavar="REGEX", help="only the rows whose label matches")
    add(
        "--all",
        action="store_true",
        help="print every size of a sweep, not only the worst",
    )
    add(
        "--cpus",
        help="two CPUs for the ranks, then two for their workers, such as 2,3,4,5",
    )
    add("--out", type=Path, help="where the raw results go (BUILD/bench/results.json)")
    add("--strict", action="store_true", help="fail unless every target is met")
    arguments = parser.parse_intermixed_args()
    for name in set(arguments.sections) - set(section_names()):
        parser.error(f"there is no section {name}")
    if not (arguments.build / "bin/sidewire").exists():
        parser.error(f"{arguments.build}/bin/sidewire is missing: run make first")
    if arguments.cpus and not re.fullmatch(r"\d+(,\d+)*", arguments.cpus):
        parser.error(f"--cpus takes numbers and commas, not {arguments.cpus}")
    return arguments


def main() -> int:
    arguments = parse()
    # An orderly exit ends the processes being measured, which are in groups of their own.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    quick = arguments.quick
    cpus = (
        list(map(int, arguments.cpus.split(",")))
        if arguments.cpus
        else distinct_cores()
    )
    bench = Bench(
        arguments.build.resolve(),
        cpus,
        arguments.seconds or (0.09 if quick else 0.15),
        quick,
    )
    runs = arguments.runs or (3 if quick else 5)
    out = arguments.out or bench.build / "bench/results.json"
    results: Json = {"machine": describe_machine(bench), "runs": runs, "sections": {}}
    print("; ".join(f"{key}: {value}" for key, value in results["machine"].items()))
    print(
        f"Medians of {runs} runs: Sidewire, its peer, the ratio, its range, the target."
    )

    verdicts: list[str] = []
    for name in arguments.sections or section_names():
        module = importlib.import_module(f"sections.{name}")
        if quick and not arguments.sections and not getattr(module, "QUICK", False):
            continue
        sys.stdout.flush()
        begun = time.monotonic()
        section = run_section(module, bench, runs, arguments.rows)
        if section["rows"]:
            print(f"\n{section['title']} ({name}, {time.monotonic() - begun:.0f} s)")
            verdicts += show(section, arguments.all)
            results["sections"][name] = section
            out.write_text(json.dumps(results) + "\n")

    counts = {
        verdict: verdicts.count(verdict)
        for verdict in ("met", "MISSED", "skipped", "FAILED")
    }
    print(
        "\nTargets: "
        + ", ".join(f"{n} {verdict.lower()}" for verdict, n in counts.items())
    )
    print(f"Raw results: {out}")
    return int(
        counts["FAILED"] > 0 or (arguments.strict and counts["met"] < len(verdicts))
    )


if __name__ == "__main__":
    sys.exit(main())
