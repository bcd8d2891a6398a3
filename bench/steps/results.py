"""The step benchmark's results, and the tables made from them."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from model import Json, markdown_table, number, size_name

from steps.contenders import Contender

SERIES = ("us", "floor", "whole", "hidden")


class Cell(NamedTuple):
    operation: str
    size: int
    ranks: int

    def __str__(self) -> str:
        return f"{size_name(self.size)} {self.operation} on {self.ranks} ranks"

    def columns(self) -> list[str]:
        return [self.operation, size_name(self.size), str(self.ranks)]


@dataclass(frozen=True)
class Summary:
    mean: float
    worst: float
    worst_cell: Cell
    cells: int

    @staticmethod
    def of(ratios: dict[Cell, float]) -> "Summary | None":
        if not ratios:
            return None
        cell = max(ratios, key=lambda cell: ratios[cell])
        mean = statistics.geometric_mean(ratios.values())
        return Summary(mean, ratios[cell], cell, len(ratios))


class Suite:
    """One method's records, with the runs of all launches pooled."""

    def __init__(self, records: Iterable[Json], method: str) -> None:
        self.runs: dict[Contender, dict[Cell, dict[str, list[float]]]] = {}
        for record in records:
            if record["method"] == method:
                cell = Cell(record["operation"], record["bytes"], record["ranks"])
                cells = self.runs.setdefault(Contender(record["who"]), {})
                for key in SERIES:
                    series = cells.setdefault(cell, {}).setdefault(key, [])
                    series += record.get(key, [])

    def cells(self) -> list[Cell]:
        """Those that Sidewire ran, or else all."""
        ours = [cells for who, cells in self.runs.items() if not who.is_peer]
        found = {cell for cells in ours or self.runs.values() for cell in cells}
        return sorted(found, key=lambda cell: (cell.ranks, cell.operation, cell.size))

    def median(self, who: Contender, cell: Cell, key: str = "us") -> float | None:
        values = self.runs.get(who, {}).get(cell, {}).get(key)
        return statistics.median(values) if values else None

    def rivals(self, who: Contender) -> list[Contender]:
        """Under `sidewire mpi`, the same MPI alone; else the MPIs with the same kind of memory."""
        plain = [peer for peer in self.runs if peer.is_plain_mpi]
        if who.has("sidewire"):
            return [peer for peer in plain if peer.base == who.base]
        return [peer for peer in plain if who.shares_memory or not peer.shares_memory]

    def fastest(
        self, among: list[Contender], cell: Cell, key: str = "us"
    ) -> float | None:
        times = (self.median(peer, cell, key) for peer in among)
        return min(filter(None, times), default=None)

    def ratios(
        self, who: Contender, among: list[Contender] | None = None, key: str = "us"
    ) -> dict[Cell, float]:
        among = self.rivals(who) if among is None else among
        return {
            cell: own / best
            for cell in self.cells()
            if (own := self.median(who, cell, key))
            and (best := self.fastest(among, cell, key))
        }

    def time(self, who: Contender, cell: Cell, key: str = "us") -> str:
        values = self.runs[who][cell][key]
        middle = statistics.median(values)
        return f"{number(middle)} ±{(max(values) - min(values)) / middle / 2:.0%}"

    def table(self, entry: Callable[[Contender, Cell], str]) -> str:
        lines = [
            cell.columns()
            + [entry(who, cell) if cell in self.runs[who] else "" for who in self.runs]
            for cell in self.cells()
        ]
        names = [f"`{who.name}`" for who in self.runs]
        return markdown_table(["Operation", "Size", "Ranks", *names], lines)

    def table_of_times(
        self, key: str = "us", among: list[Contender] | None = None
    ) -> str:
        ratios = {w: self.ratios(w, among, key) for w in self.runs if not w.is_peer}

        def entry(who: Contender, cell: Cell) -> str:
            ratio = ratios.get(who, {}).get(cell)
            return self.time(who, cell, key) + (f" ({ratio:.3f})" if ratio else "")

        return self.table(entry)

    def table_of_overlap(self) -> str:
        def entry(who: Contender, cell: Cell) -> str:
            shares = [max(0.0, 100 * s) for s in self.runs[who][cell]["hidden"]]
            middle = statistics.median(shares)
            return f"{middle:.0f} ({min(shares):.0f} to {max(shares):.0f})"

        return self.table(entry)

    def table_of_means(self) -> str:
        every = [peer for peer in self.runs if peer.is_plain_mpi]
        counts = sorted({cell.ranks for cell in self.cells()})
        lines = []
        for who in self.runs:
            ratios = self.ratios(who)
            summary, strict = Summary.of(ratios), Summary.of(self.ratios(who, every))
            if summary and strict:
                parts = [
                    Summary.of({c: r for c, r in ratios.items() if c.ranks == ranks})
                    for ranks in counts
                ]
                lines.append(
                    [f"`{who.name}`", str(summary.cells), f"{summary.mean:.2f}"]
                    + [f"{summary.worst:.2f}, {summary.worst_cell}"]
                    + [f"{part.mean:.2f}" if part else "" for part in parts]
                    + [f"{strict.mean:.2f}"]
                )
        headings = ["", "Cells", "Geometric mean", "Worst cell"]
        headings += [f"{ranks} ranks" for ranks in counts] + ["Over every MPI"]
        return markdown_table(headings, lines) if lines else ""


def tables(records: list[Json]) -> dict[str, str]:
    """By title. Times are medians, with half the runs' range; ratios stand in brackets."""
    step, alone, overlap, latency, rate, idle = (
        Suite(records, method)
        for method in ("step", "alone", "overlap", "latency", "rate", "idle")
    )
    inline = [Contender("inline")]
    found = {
        "A whole step in µs, and over the fastest MPI's": step.table_of_times(),
        "From the first call to completion, in µs": alone.table_of_times(),
        "Overlap in %, with the runs' range": overlap.table_of_overlap(),
        "With as much computation as the fastest MPI's time, in µs": overlap.table_of_times(),
        "The same with the writing and reading, in µs": overlap.table_of_times("whole"),
        "Half a round trip in µs, and over inline's": latency.table_of_times(
            among=inline
        ),
        "A message of a stream in µs, and over inline's": rate.table_of_times(
            among=inline
        ),
        "1,000 µs of computation, and over inline's": idle.table_of_times(among=inline),
        "Whole steps over the fastest MPI's": step.table_of_means(),
    }
    return {title: table for title, table in found.items() if table.count("\n") > 2}


def load(path: Path) -> Json:
    try:
        results: Json = json.loads(path.read_bytes())
        tables(results["records"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SystemExit(f"{path} holds no results of bench/steps/run: {error!r}")
    return results
