"""Times whole steps of collectives between hosts, which are network namespaces on one bridge.

Each launcher starts its daemons in the namespaces, so that every MPI sees real hosts: it uses shared
memory within one, and TCP between them. bench/steps/fetch installs the MPIs first.

A second round shapes every host's link with tc, and gives the largest allreduce's time as a share
of the bandwidth bound. Where the kernel cannot shape, the bytes between hosts stand in for that.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from model import Json, markdown_table, size_name
from probes import TUNED, cores_then_siblings, describe_host

from steps.contenders import Contender, launch_of
from steps.driver import OPERATIONS, package_versions, size_of
from steps.results import Cell, Suite, tables

ENTER = str(Path(__file__).with_name("enter-host"))
NETWORK = "10.7.0"
OURS = ["adaptive", "adaptive,relaxed"]
PEERS = [
    "openmpi,OMPI_MCA_coll_han_priority=0",
    "openmpi,OMPI_MCA_coll_han_priority=100",
    "mpich",
]
# Left alone, UCX and libfabric would find that all the hosts share their memory.
BY_TCP = TUNED | {
    "OMPI_MCA_btl": "self,sm,tcp",
    "OMPI_MCA_btl_tcp_if_include": f"{NETWORK}.0/24",
    "UCX_TLS": "tcp,self",
    "UCX_NET_DEVICES": "eth0",
    "FI_PROVIDER": "tcp",
}


class Layout(NamedTuple):
    hosts: int
    each: int

    @property
    def ranks(self) -> int:
        return self.hosts * self.each


def layout_of(text: str) -> Layout:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)
    if not match or not 2 <= int(match[1]) <= 250:
        raise argparse.ArgumentTypeError(f"{text} is not 2 to 250 hosts x ranks")
    return Layout(int(match[1]), int(match[2]))


def call(command: str) -> str:
    return subprocess.run(
        command.split(), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def make_hosts(count: int) -> None:
    call("mount -t tmpfs none /run")
    call("ip link set lo up")
    call("ip link add switch up type bridge")
    call(f"ip address add {NETWORK}.254/24 dev switch")
    for i in range(count):
        call(f"ip netns add h{i}")
        call(f"ip link add port{i} mtu 9000 type veth peer eth0 mtu 9000 netns h{i}")
        call(f"ip link set port{i} up master switch")
        call(f"ip -n h{i} address add {NETWORK}.{i + 1}/24 dev eth0")
        call(f"ip -n h{i} link set lo up")
        call(f"ip -n h{i} link set eth0 up")


def shape(count: int, gbits: float) -> bool:
    """Both directions of every link. False if the kernel cannot."""
    limit = f"root tbf rate {gbits:g}gbit burst 256kb latency 10ms"
    try:
        for i in range(count):
            call(f"tc qdisc add dev port{i} {limit}")
            call(f"tc -n h{i} qdisc add dev eth0 {limit}")
    except (subprocess.CalledProcessError, FileNotFoundError):
        return False
    return True


def bytes_between_hosts() -> int:
    links = json.loads(call("ip -json -statistics link show master switch"))
    return sum(link["stats64"]["rx"]["bytes"] for link in links)


def placing(package: str, layout: Layout) -> list[str]:
    """The launcher's flags that spread the ranks, in order, over the hosts."""
    hosts = ",".join(f"h{i}:{layout.each}" for i in range(layout.hosts))
    if package == "openmpi":
        flags = f"--host {hosts} --bind-to none --allow-run-as-root --prtemca plm_ssh_no_tree_spawn 1"
        return [*flags.split(), "--prtemca", "plm_ssh_agent", ENTER]
    flags = f"-hosts {hosts} -localhost {NETWORK}.254 -launcher ssh -launcher-exec"
    return [*flags.split(), ENTER]


def launch(
    options: argparse.Namespace, who: Contender, layout: Layout, cells: list[Cell]
) -> list[Json]:
    """One record for each cell; or fewer, if the launch failed."""
    plain = launch_of(
        who, layout.ranks, False, options.cpus, options.build, options.peers, []
    )
    ranks = plain.command[plain.command.index("env") :]
    command = [plain.command[0], "-n", str(layout.ranks)]
    command += placing(who.mpi.package, layout)
    command += [word for word in ranks if word.split("=")[0] not in BY_TCP]
    command += [f"-r{options.runs}", f"-t{options.run_ms}"]
    command += [f"step:{cell.operation}:{cell.size}:0" for cell in cells]
    os.sched_setaffinity(0, plain.cpus)
    before = bytes_between_hosts()
    output = subprocess.run(
        ["timeout", f"{options.timeout:g}", *command],
        env=plain.environment | BY_TCP,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    ).stdout
    facts = {
        "who": who.name,
        "ranks": layout.ranks,
        "hosts": layout.hosts,
        "launch_bytes": bytes_between_hosts() - before,
    }
    lines = re.findall(r"^\{.*\}$", output, re.MULTILINE)
    note = f"{who.name} on {layout.hosts} hosts of {layout.each}: {len(lines)} of {len(cells)} cases"
    print(note, file=sys.stderr, flush=True)
    return [json.loads(line) | facts for line in lines]


def table_of_bounds(records: list[Json], gbits: float | None) -> str:
    """In an allreduce, each host sends at least 2 (H - 1) / H times the buffer."""
    lines = []
    for record in records:
        hosts, size = record["hosts"], record["bytes"]
        least = 2 * (hosts - 1) / hosts * size
        who, cell = Contender(record["who"]), Cell("allreduce", size, record["ranks"])
        suite = Suite([record], "step")
        sent = record["launch_bytes"] / record["all_steps"][0] / hosts
        whole = suite.median(who, cell) or 1
        times = [whole, whole - record["floor"][0]]
        shares = [f"{least * 8e-3 / gbits / us:.2f}" if gbits else "" for us in times]
        lines.append(
            [f"`{who.name}`", f"{hosts} of {cell.ranks // hosts}", size_name(size)]
            + [suite.time(who, cell), *shares, f"{sent / least:.2f}"]
        )
    headings = ["", "Hosts", "Allreduce", "µs", "Share of the bound"]
    headings += ["Without the writing and reading", "Bytes over the least possible"]
    return markdown_table(headings, lines)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/steps/hosts",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("build", type=Path, help="Sidewire's build directory or prefix")
    add("--who", nargs="+", default=[*OURS, "peers"], help="see bench/steps/run")
    add("--layouts", nargs="+", type=layout_of, help="hosts x ranks (4x4 8x1)")
    add("--sizes", nargs="+", type=size_of, help="(64 4K 64K 1M 16M)")
    add("--operations", nargs="+", choices=OPERATIONS[1:], default=OPERATIONS[1:])
    add("--gbits", type=float, default=10, help="for the second round (10); 0 skips it")
    add("--runs", type=int, default=5, help="in each launch (5)")
    add("--run-ms", type=float, default=15, help="the length of a run (15)")
    add("--peers", type=Path, help="where fetch put the MPIs (BUILD/peers)")
    add("--timeout", type=float, default=120, help="of a launch, in seconds (120)")
    add("--out", type=Path, help="where the results go (BUILD/hosts.json)")
    options = parser.parse_args()
    options.layouts = options.layouts or [Layout(4, 4), Layout(8, 1)]
    options.sizes = options.sizes or [64, 4 << 10, 64 << 10, 1 << 20, 16 << 20]
    options.peers = (options.peers or options.build / "peers").resolve()
    options.out = options.out or options.build / "hosts.json"
    options.cpus = cores_then_siblings()
    names = [n for word in options.who for n in (PEERS if word == "peers" else [word])]
    try:
        options.who = [Contender(name) for name in names]
    except ValueError as error:
        parser.error(str(error))
    for who in options.who:
        if not (options.peers / f"steps.{who.mpi.package}").exists():
            parser.error(f"{options.peers} lacks {who.mpi.title}: see fetch")
    return options


def main() -> int:
    options = parse()
    most = max(layout.hosts for layout in options.layouts)
    make_hosts(most)
    results: Json = {"machine": describe_host() | package_versions(options.peers)}
    missing = 0

    def run_round(key: str, layout: Layout, cells: list[Cell]) -> list[Json]:
        nonlocal missing
        records = [
            r for who in options.who for r in launch(options, who, layout, cells)
        ]
        missing += len(options.who) * len(cells) - len(records)
        results.setdefault(key, []).extend(records)
        options.out.write_text(json.dumps(results))
        return records

    for layout in options.layouts:
        cells = [
            Cell(operation, size, layout.ranks)
            for operation in options.operations
            for size in options.sizes
        ]
        for title, table in tables(run_round("records", layout, cells)).items():
            heading = f"{layout.hosts} hosts of {layout.each} ranks. {title}"
            print(f"\n{heading}\n\n{table}", end="", flush=True)
    if options.gbits > 0:
        gbits = results["gbits"] = options.gbits if shape(most, options.gbits) else None
        for layout in options.layouts:
            largest = Cell("allreduce", max(options.sizes), layout.ranks)
            run_round("shaped", layout, [largest])
        heading = f"Links of {gbits:g} Gbit/s" if gbits else "The kernel cannot shape"
        print(f"\n{heading}\n\n{table_of_bounds(results['shaped'], gbits)}", end="")
    return int(missing > 0)


if __name__ == "__main__":
    sys.exit(main())
