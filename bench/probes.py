"""The programs that are measured, each as a Probe whose figures are named KEY@SIZE."""

import contextlib
import json
import os
import platform
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from model import Failed, Figures, Probe, Unavailable

TIMEOUT_S = 120
ON_OWN_CORE = ("inline", "adaptive")
UNTOUCHED = ("--untouched",)
MALLOC = ("-m", "ordinary")
# Over TCP, these make UCX's large messages several times as fast as its defaults do.
TUNED = {"UCX_TCP_TX_SEG_SIZE": "272K", "UCX_TCP_RX_SEG_SIZE": "272K"}


@contextlib.contextmanager
def started(
    argv: Sequence[str], env: dict[str, str]
) -> Iterator["subprocess.Popen[str]"]:
    """A process in a group of its own, all of which ends with the block."""
    if not shutil.which(argv[0]):
        raise Unavailable(f"{argv[0]} is missing")
    with subprocess.Popen(
        argv,
        env=os.environ | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def output_of(argv: Sequence[str], env: dict[str, str] | None = None) -> str:
    with started(argv, env or {}) as process:
        try:
            output = process.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            raise Failed(f"still running after {TIMEOUT_S} s") from None
    if process.returncode != 0:
        raise Failed(
            f"status {process.returncode}: {' / '.join(output.splitlines()[-3:])}"
        )
    return output


def json_figures(output: str) -> Figures:
    """The numbers in lines of JSON. A line's size, if it has one, becomes part of their names."""
    figures: Figures = {}
    for line in output.splitlines():
        if line.startswith("{"):
            record = json.loads(line)
            suffix = f"@{record['size']}" if "size" in record else ""
            name = record.get("test", record.get("way"))
            for key, value in record.items():
                if isinstance(value, (int, float)):
                    figures[key + suffix] = figures[f"{name}.{key}{suffix}"] = value
    return figures


def cpu_list(cpus: Sequence[int]) -> str:
    return ",".join(map(str, cpus))


def distinct_cores() -> list[int]:
    """One CPU of each core that this process may use, those that share a cache together."""

    def read(cpu: int, name: str, otherwise: str) -> str:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/{name}")
        return path.read_text() if path.exists() else otherwise

    caches: dict[str, dict[str, int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        cache = caches.setdefault(read(cpu, "cache/index3/shared_cpu_list", ""), {})
        cache.setdefault(read(cpu, "topology/thread_siblings_list", str(cpu)), cpu)
    cores = [cpu for cache in caches.values() for cpu in cache.values()]
    return cores[1:] if len(cores) > 4 else cores  # the first takes most interrupts


def cores_then_siblings() -> list[int]:
    """Every CPU that this process may use, a core's second thread only after all the first."""

    def place(cpu: int) -> int:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first = re.match(r"\d+", path.read_text()) if path.exists() else None
        return int(first is not None and int(first[0]) != cpu)

    return sorted(sorted(os.sched_getaffinity(0)), key=place)


def describe_host() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "CPU": f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs",
        "Kernel": f"Linux {platform.release()}",
    }


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Bench:
    """What sections are given. The ranks run on the first two CPUs, workers on the next two."""

    build: Path
    cpus: list[int]
    seconds: float  # of one measurement
    quick: bool

    @property
    def tool(self) -> str:
        return str(self.build / "bin/sidewire")

    @property
    def perftest(self) -> str:
        return os.environ.get("UCX_PERFTEST", "ucx_perftest")

    def probe(
        self,
        name: str,
        argv: Sequence[str],
        env: dict[str, str] | None = None,
        cores: int = 1,
        run: Callable[[], Figures] | None = None,
    ) -> Probe:
        """A command that prints lines of JSON, unless `run` does the running and reading."""

        def checked() -> Figures:
            if len(self.cpus) < cores:
                raise Unavailable(f"needs {cores} cores")
            for word in argv:
                if word.startswith(str(self.build)) and not Path(word).exists():
                    raise Unavailable(f"{Path(word).name} was not built")
            return run() if run else json_figures(output_of(argv, env))

        words = [f"{key}={value}" for key, value in (env or {}).items()]
        for word in argv:
            inside = word.replace(str(self.build), "build")
            words.append(Path(word).name if inside.startswith("/") else inside)
        return Probe(name, shlex.join(words), checked)

    def program(self, name: str) -> str:
        return str(self.build / "bench" / name)

    def perf_argv(
        self, test: str, sizes: Sequence[int], link: str, worker: str, ranks: int = 2
    ) -> list[str]:
        argv = [
            self.tool,
            "perf",
            "--local",
            "--json",
            "-t",
            test,
            "--sizes",
            cpu_list(sizes),
        ]
        argv += ["--link", link, "--worker", worker, "-c", cpu_list(self.cpus[:ranks])]
        if worker not in ON_OWN_CORE:
            argv += ["--worker-cpus", cpu_list(self.cpus[ranks : 2 * ranks])]
        return argv + (["--ranks", str(ranks)] if ranks != 2 else [])

    def sidewire(
        self,
        test: str,
        sizes: Sequence[int],
        link: str = "shm",
        worker: str = "inline",
        flags: Sequence[str] = (),
        ranks: int = 2,
    ) -> Probe:
        argv = self.perf_argv(test, sizes, link, worker, ranks)
        argv += ["--time", f"{self.each(sizes):g}", *flags]
        return self.probe(
            "Sidewire", argv, cores=ranks if worker in ON_OWN_CORE else 2 * ranks
        )

    def each(self, sizes: Sequence[int]) -> float:
        return self.seconds / 3 if len(sizes) > 2 else self.seconds

    def ucx(
        self,
        test: str,
        sizes: Sequence[int],
        link: str = "shm",
        flags: Sequence[str] = (),
    ) -> Probe:
        env = {"UCX_TLS": "sm" if link == "shm" else "tcp", "UCX_NET_DEVICES": "lo"}
        env |= TUNED if link == "tcp" else {}
        # It has no time limit, so each run's pace sets the next one's counts.
        overhead, rate = (2e-7, 8e9) if link == "shm" else (6e-6, 1.5e9)
        pace = {size: overhead + size / rate for size in sizes}

        def run() -> Figures:
            counts = {
                size: max(5, int(self.each(sizes) / pace[size])) for size in sizes
            }
            lines = [
                f"{s} -s {s} -n {n} -w {min(n // 3 + 1, 10000)}\n"
                for s, n in counts.items()
            ]
            with tempfile.NamedTemporaryFile("w", suffix=".batch") as batch:
                batch.writelines(lines)
                batch.flush()
                output = self.perftest_pair([*common, "-b", batch.name], env)
            figures: Figures = {}
            for fields in (line.split(",") for line in output.splitlines()):
                if len(fields) == 9 and fields[0].isdigit():
                    size = int(fields[0])
                    figures[f"latency_us_p50@{size}"] = float(fields[2])
                    figures[f"latency_us_mean@{size}"] = float(fields[4])
                    # Of its two rounded figures, the larger has more digits.
                    per_s = max(
                        (float(fields[8]), 1),
                        (float(fields[6]) * 100, 2**20 / size / 100),
                    )
                    figures[f"msg_per_s@{size}"] = per_s[0] * per_s[1]
                    figures[f"mb_per_s@{size}"] = per_s[0] * per_s[1] * size / 2**20
                    pace[size] = (2 if test.endswith("_lat") else 1) / (
                        per_s[0] * per_s[1]
                    )
            return figures

        common = ["-f", "-v", "-t", test, *flags]
        shown = [self.perftest, "127.0.0.1", "-c", cpu_list(self.cpus[:1]), *common]
        shown += [
            "-s",
            str(sizes[0]) if len(sizes) == 1 else f"EACH_OF_{sizes[0]}_TO_{sizes[-1]}",
        ]
        return self.probe("UCX", shown, env, cores=2, run=run)

    def perftest_pair(self, flags: list[str], env: dict[str, str]) -> str:
        flags = [*flags, "-p", str(free_port())]
        with started([self.perftest, "-c", str(self.cpus[1]), *flags], env) as server:
            deadline = time.monotonic() + 10
            while True:
                time.sleep(0.03)
                try:
                    client = [
                        self.perftest,
                        "127.0.0.1",
                        "-c",
                        str(self.cpus[0]),
                        *flags,
                    ]
                    return output_of(client, env)
                except Failed as failure:
                    early = "refused" in str(failure) or "connect" in str(failure)
                    if (
                        not early
                        or server.poll() is not None
                        or time.monotonic() > deadline
                    ):
                        raise

    def floor(self, kind: str) -> Probe:
        argv = [self.program("bench-floors"), kind, f"{self.seconds:g}"]
        return self.probe(
            f"{kind} round trip", argv + list(map(str, self.cpus[:2])), cores=2
        )

    def memcpy(self, sizes: Sequence[int]) -> Probe:
        argv = [
            "taskset",
            "-c",
            str(self.cpus[0]),
            self.program("bench-floors"),
            "memcpy",
        ]
        return self.probe("memcpy", argv + [f"{self.each(sizes):g}", *map(str, sizes)])
