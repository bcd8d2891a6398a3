"""The time for one 8 B message or put among 100,000 entries, beside the time among 100. One rank
with an inline worker sends to itself, polls once in 32 sends, and visits the entries last first."""

from dataclasses import replace

from model import Figure, Row
from probes import Bench

TITLE = "Scaling"
QUICK = True


def rows(bench: Bench) -> list[Row]:
    def among(test: str, entries: int) -> Figure:
        probe = bench.sidewire(test, [8], flags=["--entries", str(entries)], ranks=1)
        return replace(probe, name=f"{entries} of them")["latency_us_p50@8"]

    return [
        Row(
            f"100,000 {what}",
            "us",
            among(test, 100_000),
            among(test, 100),
            "<= 1.5",
            True,
        )
        for test, what in (
            ("scale_posted", "posted receives"),
            ("scale_unexpected", "unexpected messages"),
            ("scale_regions", "regions"),
        )
    ]
