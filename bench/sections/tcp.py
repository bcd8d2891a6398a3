"""Over the loopback interface, without encryption. UCX has 272K segments, which are its fastest. Both
tools leave their buffers untouched. Sidewire packs the small operations of a window into one segment,
and UCX sends each by itself. Process workers have two more cores than UCX has."""

from model import Row
from probes import UNTOUCHED, Bench

TITLE = "TCP, beside UCX"
QUICK = True
MIB = 1 << 20


def rows(bench: Bench) -> list[Row]:
    def rate(test: str, worker: str, target: str) -> Row:
        ours = bench.sidewire(test, [8], "tcp", worker, ["-O", "1024"])
        theirs = bench.ucx(test, [8], "tcp", ["-O", "1024"])
        label = f"8 B {test}, -O 1024, {worker}"
        return Row(label, "msg/s", ours["msg_per_s@8"], theirs["msg_per_s@8"], target)

    def latency(worker: str, target: str) -> Row:
        ours = bench.sidewire("tag_lat", [8], "tcp", worker)["latency_us_p50@8"]
        theirs = bench.ucx("tag_lat", [8], "tcp")["latency_us_p50@8"]
        return Row(f"8 B tag_lat, {worker}", "us", ours, theirs, target, True)

    bandwidth = Row(
        "1 MiB tag_bw, inline, untouched",
        "MB/s",
        bench.sidewire("tag_bw", [MIB], "tcp", flags=UNTOUCHED)[f"mb_per_s@{MIB}"],
        bench.ucx("tag_bw", [MIB], "tcp")[f"mb_per_s@{MIB}"],
        ">= 0.95",
    )
    return [
        latency("inline", "<= 1.15"),
        *([] if bench.quick else [latency("process", "")]),
        rate("ucp_put_bw", "inline", ">= 50"),
        rate("ucp_put_bw", "process", ">= 50"),
        rate("tag_bw", "inline", ">= 20"),
        rate("tag_bw", "process", ">= 20"),
        bandwidth,
    ]
