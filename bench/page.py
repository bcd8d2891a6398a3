#!/usr/bin/env -S python3 -B
"""Writes docs/performance.md and its plots from the raw results of bench/run.

Several files are merged, and a later file's section replaces an earlier one's. A section from another
machine than the first file's says so.
"""

import argparse
import html
import json
import math
import statistics
import sys
from pathlib import Path

from model import (
    Json,
    Outcome,
    cells,
    judge,
    markdown_table,
    size_name,
    summarize,
    values_of,
)

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 380, 70, 36, 64, 34
COLOURS = ["#2f7ed8", "#e8710a", "#1a9e6e", "#c74fa0", "#8b6fe0"]
HEADINGS = ["", "Sidewire", "Beside", "Its figure", "Ratio", "Range", "Target", ""]

INTRODUCTION = """\
`make bench` measures all of this on your machine and rewrites this page, by `bench/run` and then
`bench/page.py`. `bench/run --help` shows how to choose sections and peers.

Sidewire and its peers run alternately on the same cores, {runs} times each. A figure is the median
of those runs. The ratio is Sidewire's figure over the other's, taken run by run; the range is the
lowest and highest ratio, or figure where there is no peer. A target is judged on the median.
Sidewire's data is verified as [perf.md](perf.md#what-is-verified) describes, and
`ucx_perftest`'s is not. A MB is 2^20 bytes. [Collectives](collectives.md#beside-mpi) and
[kernels](gpu.md#speed) have their figures on their own pages.
"""


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n</details>\n"


def svg(plot: Json, probes: Json) -> str:
    """Medians on logarithmic axes, each curve in a band from its lowest run to its highest."""
    curves = {
        name: [(size, v) for size, f in points if (v := values_of(probes, f))]
        for name, points in plot["curves"].items()
    }
    curves = {name: points for name, points in curves.items() if points}
    sizes = [size for points in curves.values() for size, _ in points]
    values = [v for points in curves.values() for _, runs in points for v in runs]
    if len(set(sizes)) < 2 or min(values) <= 0:
        return ""
    left, right = math.floor(math.log2(min(sizes))), math.ceil(math.log2(max(sizes)))
    bottom = math.floor(math.log10(min(values)))
    top = math.floor(math.log10(max(values))) + 1

    def x(size: float) -> float:
        share = (math.log2(size) - left) / (right - left)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def y(value: float) -> float:
        share = (top - math.log10(value)) / (top - bottom)
        return round(TOP + share * (HEIGHT - TOP - BOTTOM), 1)

    def text(at_x: float, at_y: float, words: str, style: str) -> str:
        return f'<text x="{at_x}" y="{at_y}" {style}>{html.escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"',
        ' font-family="sans-serif" font-size="13" fill="#444">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 24, f"{plot['title']}, {plot['unit']}", 'font-size="16"'),
    ]
    for value in (10**power for power in range(bottom, top + 1)):
        parts.append(f'<path d="M{LEFT} {y(value)}H{WIDTH - RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y(value) + 4, f"{value:,}", 'text-anchor="end"'))
    for size in (
        1 << shift for shift in range(left, right + 1, (right - left) // 8 + 1)
    ):
        parts.append(f'<path d="M{x(size)} {TOP}V{HEIGHT - BOTTOM}" stroke="#ddd"/>')
        parts.append(
            text(x(size), HEIGHT - 14, size_name(size), 'text-anchor="middle"')
        )
    for index, (name, points) in enumerate(curves.items()):
        colour = COLOURS[index % len(COLOURS)]
        band = [f"{x(size)},{y(max(runs))}" for size, runs in points]
        band += [f"{x(size)},{y(min(runs))}" for size, runs in reversed(points)]
        line = [f"{x(size)},{y(statistics.median(runs))}" for size, runs in points]
        stroke = f'fill="none" stroke="{colour}" stroke-width="2"'
        parts += [
            f'<polygon points="{" ".join(band)}" fill="{colour}" opacity=".2"/>',
            f'<polyline points="{" ".join(line)}" {stroke}/>',
            f'<path d="M{LEFT + 130 * index} 45h20" {stroke}/>',
            text(LEFT + 130 * index + 26, 49, name, ""),
        ]
    return "\n".join([*parts, "</svg>\n"])


def section_text(section: Json, outcomes: list[Outcome], directory: Path) -> str:
    probes = section["probes"]
    shown = summarize(outcomes)
    parts = [f"## {section['title']}\n", f"{section['method']}\n"]
    if len(shown) < len(outcomes):
        parts.append("The table has each sweep's worst size, and any that missed.\n")
    parts.append(markdown_table(HEADINGS, [cells(o, probes) for o in shown]))
    problems = sorted({probe["problem"] for probe in probes.values()} - {""})
    parts += [f"Rows were {problem}.\n" for problem in problems]
    for plot in section["plots"]:
        if picture := svg(plot, probes):
            (directory / "plots").mkdir(exist_ok=True)
            (directory / "plots" / f"{plot['name']}.svg").write_text(picture)
            parts.append(f"![{plot['title']}](plots/{plot['name']}.svg)\n")
    if others := [cells(o, probes) for o in outcomes if o not in shown]:
        parts.append(folded("The other sizes", markdown_table(HEADINGS, others)))
    parts.append(folded("Commands", "```sh\n" + "\n".join(probes) + "\n```\n"))
    return "\n".join(parts)


def shortfalls(sections: Json, judged: dict[str, list[Outcome]]) -> str:
    """Names the rows. Their figures stand once, in their sections."""

    def names(outcomes: list[Outcome], probes: Json) -> str:
        return "; ".join(
            o.row["label"]
            + (f" (beside {peer})" if (peer := cells(o, probes)[2]) else "")
            for o in outcomes
        )

    lines = []
    for name, outcomes in judged.items():
        missed = [o for o in outcomes if o.verdict == "MISSED"]
        behind = [o for o in outcomes if 0 < o.advantage < 1 and o not in missed]
        if missed or behind:
            probes = sections[name]["probes"]
            lines.append(
                [sections[name]["title"], names(missed, probes), names(behind, probes)]
            )
    verdicts = [o.verdict for rows in judged.values() for o in rows if o.row["target"]]
    text = "## Where Sidewire loses\n\n"
    text += f"It meets {verdicts.count('met')} of the {len(verdicts)} targets below"
    unmeasured = len(verdicts) - verdicts.count("met") - verdicts.count("MISSED")
    text += f"; {unmeasured} were not measured.\n" if unmeasured else ".\n"
    headings = [
        "Section",
        "Misses its target",
        "Slower, within its target or with none",
    ]
    return text + ("\n" + markdown_table(headings, lines) if lines else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    default = Path(__file__).resolve().parent.parent / "docs/performance.md"
    parser.add_argument("--out", type=Path, default=default)
    arguments = parser.parse_args()
    try:
        files = [json.loads(path.read_text()) for path in arguments.results]
        machine, runs = files[0]["machine"], min(file["runs"] for file in files)
        for file in files:
            if file["machine"] != machine:
                other = "; ".join(f"{k}: {v}" for k, v in file["machine"].items())
                for section in file["sections"].values():
                    section["method"] += f"\n\n**On another machine.** {other}."
        sections = {k: v for file in files for k, v in file["sections"].items()}
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"page.py: cannot read the results of bench/run: {error}")

    judged = {
        name: [judge(section["probes"], row) for row in section["rows"]]
        for name, section in sections.items()
    }
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    parts = [
        "# Performance\n",
        INTRODUCTION.format(runs=runs),
        markdown_table(["Machine", ""], [list(item) for item in machine.items()]),
        shortfalls(sections, judged),
        *(section_text(sections[n], judged[n], arguments.out.parent) for n in sections),
    ]
    arguments.out.write_text("\n".join(parts))
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
