"""64 KiB writes through the DOCA layer, beside `sw_put()` with the same kind of worker, on the same
`malloc` memory and on shared regions. The writer fills each buffer, and the target checks every word."""

from model import Row
from probes import Bench

TITLE = "The DOCA layer"


def rows(bench: Bench) -> list[Row]:
    argv = [bench.program("bench-doca-write"), str(int(bench.seconds * 1e5)), "1"]
    writes = bench.probe("sw_put()", argv)

    def row(label: str, way: str, target: str) -> Row:
        ours, theirs = (writes[f"{name}.mb_per_s@65536"] for name in ("doca", way))
        return Row(label, "MB/s", ours, theirs, target)

    return [
        row("A DOCA write, `malloc` memory", "native", ">= 0.9"),
        row("A DOCA write, against shared regions", "native-allocated", ""),
    ]
