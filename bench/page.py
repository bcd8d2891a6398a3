#!/usr/bin/env -S python3 -B
"""Writes docs/performance.md and docs/results/ from the results of bench/steps/run and bench/run.

Of several files, a later one replaces what an earlier one also measured. Pages under results/ that
these files do not cover stay as they are, and the summary links them too.
"""

import argparse
import json
import sys
import textwrap
from pathlib import Path

from model import (
    Json,
    Outcome,
    Spread,
    cells,
    judge,
    markdown_table,
    summarize,
    values_of,
)
from plot import svg
from steps.results import tables
from steps.summary import plot, summary_lines

HEADINGS = ["", "Sidewire", "Beside", "Its figure", "Ratio", "Range", "Target", ""]

OPENING = """\
A step writes a buffer, communicates, and reads the result, as a program does. These figures are for
the adaptive worker on one host, with `malloc` memory and no spare core unless a row says otherwise.
Below 1, Sidewire takes less time. A cell is one operation, size and number of ranks, and a target is
the figure that the project aims for.
"""

METHOD = """\
## Method

`make bench` repeats these measurements on your machine and rewrites their pages. It needs `micromamba`.
`bench/steps/run --help` and `bench/run --help` show how to choose what runs, and `bench/page.py`
writes the pages from their results.

**Whole steps.** Every step sends new values, and the receiver checks every element. The clock covers
the writing and the reading, so a cache miss that moves from the library into the program still counts.
A cell's time is the slowest rank's, and the median of the runs in one launch or more. The size is that
of a rank's larger buffer. Single cells can move by a fifth between launches, so judge by the means.

Each rank is bound to one CPU, and the job has no other. The MPIs use their blocking calls, which are
their fastest. A cell's peer is whichever was fastest there: Open MPI, Open MPI with UCX and UCC, MPICH
or Intel MPI. For Sidewire's shared heap and shared regions, Intel MPI with its own shared heap competes
too. Where `process_vm_readv` is refused, the MPIs keep it.

**Overlap.** The job has a second CPU for each rank. A rank writes its buffer, posts the operation, spins
without calling the library, waits, and reads the result. It spins for as long as the operation took
alone, and the overlap is the share of that time which no longer shows. For equal computation and
communication, every contender spins for as long as the fastest MPI took alone. An MPI then gets the
better of blocking before it computes and posting before it computes.

A helper runs on another core, so every byte that it moves leaves the program's cache and has to come
back. At 64 KiB that takes longer than an equal computation hides, and a blocking call is often faster.

**Small messages.** Latency is half a round trip. A stream has 64 messages in flight, and the receiver
confirms each 64. For an idle helper, a rank computes while one receive waits, and adds up the time for
which it lost its CPU.

**The other pages.** Sidewire and its peer run alternately on the same cores. A figure is the median of
the runs, and a ratio is Sidewire's figure over the other's, taken run by run. The range is the lowest
and highest ratio, or figure where there is no peer. `ucx_perftest` neither uses nor checks its buffers,
so the rows beside it leave [Sidewire's untouched](perf.md#buffers) too. A MB is 2^20 bytes.
"""

STEP_PAGES = {
    "steps": ("Whole steps, beside MPI", {"step"}),
    "overlap": ("Overlap, beside MPI", {"alone", "overlap"}),
    "small": (
        "Small messages and idle helpers, beside MPI",
        {"latency", "rate", "idle"},
    ),
}
STEP_NOTE = (
    "A time is the median of the runs, with half their range, and its ratio stands in brackets. "
    "[Performance](../performance.md#method) gives the method, and `bench/steps/run --help` "
    "explains the contenders' names."
)


def paragraph(text: str) -> str:
    return (
        textwrap.fill(text, 104, break_on_hyphens=False, break_long_words=False) + "\n"
    )


def machines(measured: list[Json]) -> str:
    found = ("; ".join(f"{k}: {v}" for k, v in m["machine"].items()) for m in measured)
    return "\n".join(paragraph(f"{machine}.") for machine in dict.fromkeys(found))


def merge_records(files: list[Json]) -> list[Json]:
    """A cell comes whole from one file, so that no ratio spans two runs of the benchmark."""
    merged: dict[tuple[str, str, int, int], list[Json]] = {}
    for file in files:
        own: dict[tuple[str, str, int, int], list[Json]] = {}
        for r in file.get("records", []):
            cell = (r["method"], r["operation"], r["bytes"], r["ranks"])
            own.setdefault(cell, []).append(r | {"machine": file["machine"]})
        merged |= own
    return [record for records in merged.values() for record in records]


def write_step_pages(records: list[Json], folder: Path) -> None:
    for name, (title, methods) in STEP_PAGES.items():
        if own := [record for record in records if record["method"] in methods]:
            parts = [f"# {title}\n", paragraph(STEP_NOTE), machines(own)]
            parts += [f"## {head}\n\n{table}" for head, table in tables(own).items()]
            (folder / f"{name}.md").write_text("\n".join(parts))


def write_section(name: str, section: Json, folder: Path) -> list[Outcome]:
    probes = section["probes"]
    outcomes = [judge(probes, row) for row in section["rows"]]
    note = f"Medians of {section['runs']} runs; see [the method](../performance.md#method)."
    parts = [f"# {section['title']}\n", paragraph(f"{section['method']} {note}")]
    parts.append(machines([section]))
    for drawn in section["plots"]:
        curves = {
            curve: [
                (size, s)
                for size, f in points
                if (s := Spread.of(values_of(probes, f)))
            ]
            for curve, points in drawn["curves"].items()
        }
        if picture := svg(f"{drawn['title']}, {drawn['unit']}", curves):
            (folder / f"{drawn['name']}.svg").write_text(picture)
            parts.append(f"![{drawn['title']}]({drawn['name']}.svg)\n")
    parts.append(markdown_table(HEADINGS, [cells(o, probes) for o in outcomes]))
    problems = sorted({probe["problem"] for probe in probes.values()} - {""})
    parts += [f"Rows were {problem}.\n" for problem in problems]
    parts.append("## Commands\n\n```sh\n" + "\n".join(probes) + "\n```\n")
    (folder / f"{name}.md").write_text("\n".join(parts))
    return outcomes


def shortfalls(sections: Json, judged: dict[str, list[Outcome]]) -> str:
    """Names the rows. Their figures stand once, on their pages."""

    def names(outcomes: list[Outcome], probes: Json) -> str:
        return "; ".join(
            o.row["label"]
            + (f" (beside {peer})" if (peer := cells(o, probes)[2]) else "")
            for o in outcomes
        )

    lines = []
    for name, outcomes in judged.items():
        missed = [o for o in outcomes if o.verdict == "MISSED"]
        behind = [
            o for o in summarize(outcomes) if 0 < o.advantage < 1 and o not in missed
        ]
        if missed or behind:
            probes = sections[name]["probes"]
            link = f"[{sections[name]['title']}](results/{name}.md)"
            lines.append([link, names(missed, probes), names(behind, probes)])
    verdicts = [o.verdict for rows in judged.values() for o in rows if o.row["target"]]
    text = "## Where else Sidewire loses\n\n"
    text += f"It meets {verdicts.count('met')} of the {len(verdicts)} targets of `bench/run`"
    unmeasured = len(verdicts) - verdicts.count("met") - verdicts.count("MISSED")
    text += f"; {unmeasured} were not measured.\n" if unmeasured else ".\n"
    headings = ["Page", "Misses its target", "Slower, within its target"]
    return text + ("\n" + markdown_table(headings, lines) if lines else "")


def opening(records: list[Json], failures: list[str], folder: Path) -> list[str]:
    headings = ["", "Sidewire", "Where", "Target", ""]
    parts = [OPENING, markdown_table(headings, summary_lines(records))]
    parts += [f"A launch left cells out: `{failure}`.\n" for failure in failures]
    if picture := plot(records):
        (folder / "steps.svg").write_text(picture)
        parts.append(
            "![A whole step over the fastest MPI's, by size](results/steps.svg)\n"
        )
        parts.append(
            "A line is the geometric mean of a size's cells, and its band their range.\n"
        )
    return [*parts, machines(records)]


def index(folder: Path) -> str:
    links = [
        f"- [{page.read_text().splitlines()[0].lstrip('# ')}](results/{page.name})\n"
        for page in folder.glob("*.md")
    ]
    return "## Every figure\n\n" + "".join(sorted(links))


def write(files: list[Json], out: Path) -> None:
    folder = out.parent / "results"
    folder.mkdir(parents=True, exist_ok=True)
    records = merge_records(files)
    sections = {
        name: section | {"machine": file["machine"], "runs": file["runs"]}
        for file in files
        if "records" not in file
        for name, section in file["sections"].items()
    }
    write_step_pages(records, folder)
    judged = {name: write_section(name, s, folder) for name, s in sections.items()}
    failures = [failure for file in files for failure in file.get("failures", [])]
    parts = ["# Performance\n"]
    parts += opening(records, failures, folder) if records else []
    parts += [shortfalls(sections, judged)] if sections else []
    out.write_text("\n".join([*parts, index(folder), METHOD]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    default = Path(__file__).resolve().parent.parent / "docs/performance.md"
    parser.add_argument("--out", type=Path, default=default)
    arguments = parser.parse_args()
    try:
        files = [json.loads(path.read_bytes()) for path in arguments.results]
        write(files, arguments.out)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"page.py: cannot make pages of these results: {error!r}")
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
