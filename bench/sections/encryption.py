"""Inline workers over the loopback interface, with and without TLS 1.3. The floor for the rate is
OpenSSL alone on one socket, with the same cipher and the same two cores. For that comparison neither
side writes or reads its buffers."""

from collections.abc import Sequence

from model import Probe, Row
from probes import UNTOUCHED, Bench

TITLE = "Encrypted TCP"
MIB = 1 << 20


def rows(bench: Bench) -> list[Row]:
    def ours(encrypt: int, test: str, size: int, flags: Sequence[str] = ()) -> Probe:
        argv = bench.perf_argv(test, [size], "tcp", "inline")
        argv += ["--time", f"{bench.seconds:g}", *flags]
        name = "Sidewire" if encrypt else "without encryption"
        return bench.probe(name, argv, {"SIDEWIRE_ENCRYPT": str(encrypt)}, cores=2)

    argv = [bench.program("bench-tls-floor"), f"{bench.seconds:g}"]
    floor = bench.probe("OpenSSL", argv + list(map(str, bench.cpus[:2])), cores=2)
    latency = [ours(encrypt, "tag_lat", 8)["latency_us_p50@8"] for encrypt in (1, 0)]
    rate = ours(1, "tag_bw", MIB, UNTOUCHED)[f"mb_per_s@{MIB}"]
    return [
        Row("8 B tag_lat", "us", latency[0], latency[1], "<= 1.25", True),
        Row("1 MiB tag_bw, untouched", "MB/s", rate, floor["mb_per_s"], ">= 0.8"),
    ]
