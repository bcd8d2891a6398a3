"""What a section of the benchmark is made of, and how a row is judged.

A section is a file in sections/ with a TITLE, a docstring that states its method, and
`rows(bench) -> list[Row]`. It may also have `plots(bench) -> list[Plot]`, QUICK = True to be part
of --quick, and RUNS = 1 if it counts something rather than timing it.
"""

import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Figures = dict[str, float]
Json = dict[str, Any]


class Unavailable(Exception):
    """This machine lacks what a probe needs. Its rows are shown as skipped."""


class Failed(Exception):
    """A probe ran and went wrong. Its rows are shown as failed, and so is the whole run."""


@dataclass(frozen=True)
class Probe:
    """One command. Rows that name the same command share its runs."""

    name: str
    command: str
    run: Callable[[], Figures] = field(compare=False)

    def __getitem__(self, key: str) -> "Figure":
        return Figure(self, key)


@dataclass(frozen=True)
class Figure:
    probe: Probe
    key: str


@dataclass(frozen=True)
class Row:
    """`target`, such as "<= 1.1", bounds ours / theirs, or ours alone if there is no other.
    Beside another's figure, it is to be no worse than that unless the row says otherwise."""

    label: str
    unit: str
    ours: Figure
    theirs: Figure | None = None
    target: str = ""
    lower_is_better: bool = False
    group: str = ""  # the rows of a sweep, which a summary shows by the worst of them

    def __post_init__(self) -> None:
        if self.theirs and not self.target:
            object.__setattr__(
                self, "target", "<= 1" if self.lower_is_better else ">= 1"
            )


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    unit: str
    curves: dict[str, dict[int, Figure]]


COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @staticmethod
    def of(values: list[float]) -> "Spread | None":
        return (
            Spread(statistics.median(values), min(values), max(values))
            if values
            else None
        )


@dataclass(frozen=True)
class Outcome:
    """A saved row with its statistics. Ratios are taken run by run, then summarized."""

    row: Json
    ours: Spread | None
    theirs: Spread | None
    ratio: Spread | None
    verdict: str

    @property
    def advantage(self) -> float:
        """Above 1 where Sidewire is ahead."""
        if not self.ratio or self.ratio.median == 0:
            return 0
        return (
            1 / self.ratio.median if self.row["lower_is_better"] else self.ratio.median
        )


def meets(value: float, target: str) -> bool:
    sign, bound = target.split()
    return bool(COMPARISONS[sign](value, float(bound)))


def values_of(probes: Json, figure: Json | None) -> list[float]:
    if not figure or probes[figure["command"]]["problem"]:
        return []
    return [run[figure["key"]] for run in probes[figure["command"]]["runs"]]


def judge(probes: Json, row: Json) -> Outcome:
    ours, theirs = values_of(probes, row["ours"]), values_of(probes, row["theirs"])
    ratio = Spread.of([a / b for a, b in zip(ours, theirs) if b > 0])
    figures = [figure for figure in (row["ours"], row["theirs"]) if figure]
    problems = sorted(filter(None, (probes[f["command"]]["problem"] for f in figures)))
    judged = ratio if row["theirs"] else Spread.of(ours)
    verdict = problems[0].split(":")[0] if problems else ""
    if row["target"] and not problems:
        met = judged and meets(judged.median, row["target"])
        verdict = "met" if met else "MISSED"
    return Outcome(row, Spread.of(ours), Spread.of(theirs), ratio, verdict)


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    if abs(value) >= 1e6:
        return f"{value / 1e6:.3g} M" if abs(value) < 1e9 else f"{value / 1e6:,.0f} M"
    if abs(value) >= 100:
        return f"{float(f'{value:.3g}'):,.0f}"
    return (
        f"{value:.3g}" if abs(value) >= 0.001 else "0" if value == 0 else f"{value:.4f}"
    )


def size_name(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >= 1 << shift and size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def markdown_table(headings: list[str], lines: list[list[str]]) -> str:
    kept = [i for i in range(len(headings)) if any(line[i] for line in lines)]
    rows = [headings, ["---"] * len(headings), *lines]
    return "".join(
        "| " + " | ".join(row[i].replace("|", "\\|") for i in kept) + " |\n"
        for row in rows
    )


def cells(outcome: Outcome, probes: Json) -> list[str]:
    """Label, ours, the peer's name, theirs, ratio, spread, target and verdict."""
    row = outcome.row
    spread = outcome.ratio or outcome.ours
    return [
        row["label"],
        f"{number(outcome.ours.median)} {row['unit']}" if outcome.ours else "",
        probes[row["theirs"]["command"]]["name"] if row["theirs"] else "",
        number(outcome.theirs.median) if outcome.theirs else "",
        number(outcome.ratio.median) if outcome.ratio else "",
        f"{number(spread.low)} to {number(spread.high)}" if spread else "",
        row["target"],
        outcome.verdict,
    ]


def summarize(outcomes: list[Outcome]) -> list[Outcome]:
    """Leaves of each group its worst row, and those that missed."""
    worst: dict[str, Outcome] = {}
    for outcome in outcomes:
        group = outcome.row["group"]
        if group not in worst or outcome.advantage < worst[group].advantage:
            worst[group] = outcome
    return [
        o
        for o in outcomes
        if not o.row["group"] or o is worst[o.row["group"]] or o.verdict == "MISSED"
    ]
