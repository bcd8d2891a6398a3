"""What docs/performance.md says of the step benchmark: the figures that have targets, and a plot."""

import statistics

from model import Json, Spread, meets, size_name
from plot import svg

from steps.contenders import Contender
from steps.results import Cell, Suite, Summary

ADAPTIVE, INLINE = Contender("adaptive"), Contender("inline")
# A title, and the most that the geometric mean and the worst cell may be.
STEPS = {
    "adaptive": ("`malloc` memory", 0.95, 1.3),
    "adaptive,heap": ("the shared heap", 0.85, 1.2),
    "adaptive,region": ("shared regions", 0.85, 1.2),
    "adaptive,refused": ("`malloc` memory, `process_vm_readv` refused", 1.14, 1.56),
}
OVERLAPS = {64 << 10: 85, 1 << 20: 93}


def line(
    label: str, value: float, target: str, where: object, unit: str = ""
) -> list[str]:
    shown = f"{value:.1f}{unit}" if unit else f"{value:.3g}"
    verdict = "met" if meets(value, target) else "MISSED"
    return [label, shown, str(where), target + unit, verdict]


def mean_and_worst(
    label: str, ratios: dict[Cell, float], mean: float, worst: float
) -> list[list[str]]:
    if not (summary := Summary.of(ratios)):
        return []
    cells = f"geometric mean of {summary.cells} cells"
    return [
        line(label, summary.mean, f"<= {mean}", cells),
        line("", summary.worst, f"<= {worst}", f"worst: {summary.worst_cell}"),
    ]


def worst_of(label: str, ratios: dict[Cell, float], most: float) -> list[list[str]]:
    summary = Summary.of(ratios)
    return (
        [line(label, summary.worst, f"<= {most}", summary.worst_cell)]
        if summary
        else []
    )


def step_lines(step: Suite) -> list[list[str]]:
    lines = []
    for who in step.runs:
        title, mean, worst = STEPS.get(who.name, (f"`{who.name}`", 1, 1.3))
        label = f"A whole step with {title}, over the fastest MPI's"
        if who.has("sidewire"):
            command = "sidewire mpi --heap" if who.has("heap") else "sidewire mpi"
            label = f"A whole step of {who.mpi.title} under `{command}`, over its own"
            mean, worst = 0.7, 1.1
        if not who.is_peer:
            lines += mean_and_worst(label, step.ratios(who), mean, worst)
    return lines


def overlap_lines(overlap: Suite) -> list[list[str]]:
    lines = []
    for size, least in OVERLAPS.items():
        shares = {
            cell: share
            for cell in overlap.cells()
            if cell.size == size
            and (share := overlap.median(ADAPTIVE, cell, "hidden")) is not None
        }
        if shares:
            cell = min(shares, key=lambda cell: shares[cell])
            label = f"Overlap at {size_name(size)}, with a spare core for each rank"
            percent = max(0, 100 * shares[cell])
            lines.append(line(label, percent, f">= {least}", f"worst: {cell}", "%"))
    label = (
        "Equal computation and communication with spare cores, over the fastest MPI's"
    )
    lines += mean_and_worst(label, overlap.ratios(ADAPTIVE), 0.6, 1)
    label = "The same with the writing and reading of the buffers"
    return lines + mean_and_worst(label, overlap.ratios(ADAPTIVE, key="whole"), 1, 1.3)


def summary_lines(records: list[Json]) -> list[list[str]]:
    """Each has a label, a figure, where that comes from, a target and a verdict."""
    lines = step_lines(Suite(records, "step")) + overlap_lines(
        Suite(records, "overlap")
    )
    for method, what in (
        ("latency", "Latency"),
        ("rate", "Time per message of a stream"),
    ):
        suite = Suite(records, method)
        spare = suite.ratios(Contender("adaptive,spare"), [INLINE])
        lines += worst_of(f"{what}, over the fastest MPI's", suite.ratios(ADAPTIVE), 1)
        lines += worst_of(
            "The same, over an inline worker's", suite.ratios(ADAPTIVE, [INLINE]), 1.1
        )
        lines += worst_of("The same with spare cores", spare, 1.1)
    label = (
        "Computation beside an idle helper with no spare core, over computation alone"
    )
    return lines + worst_of(
        label, Suite(records, "idle").ratios(ADAPTIVE, [INLINE]), 1.01
    )


def plot(records: list[Json]) -> str:
    step = Suite(records, "step")

    def curve(who: Contender) -> list[tuple[int, Spread]]:
        by_size: dict[int, list[float]] = {}
        for cell, ratio in step.ratios(who).items():
            by_size.setdefault(cell.size, []).append(ratio)
        return [
            (size, Spread(statistics.geometric_mean(ratios), min(ratios), max(ratios)))
            for size, ratios in sorted(by_size.items())
        ]

    curves = {
        "malloc memory": curve(ADAPTIVE),
        "The shared heap": curve(Contender("adaptive,heap")),
    }
    return svg(
        "Time of a whole step, over the fastest MPI's (lower is better)", curves, 2, 1
    )
