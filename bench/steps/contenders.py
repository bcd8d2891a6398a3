"""Who takes part, and the command that starts each.

A contender is a name and then options, joined by commas, such as `adaptive,heap,refused`.

  Sidewire   adaptive, inline, thread, process
    region, heap   its buffers are shared regions, or come from the shared heap
    refused        process_vm_readv and process_vm_writev are refused, for Sidewire alone
    relaxed        its collectives promise what MPI's do: SW_FIXED_ORDER and SW_NO_AGREEMENT
    spare          the job has a second CPU for each rank, as far as they go (always for thread and
                   process workers, and in the overlap suite); otherwise only the ranks' CPUs
    pinned         as spare, and the worker is told its CPU instead of finding one
  MPI        openmpi, ucc (Open MPI with UCX and UCC), mpich, mpich-thread (with its progress
             thread), intel, intel-heap (with its shared heap)
    sidewire       under `sidewire mpi`; with heap, under `sidewire mpi --heap`
  Either
    build=DIR      another build of Sidewire
    NAME=VALUE     a variable for the ranks' environment
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

PLACEMENTS = ("adaptive", "inline", "thread", "process")
OPTIONS = ("region", "heap", "refused", "relaxed", "spare", "pinned", "sidewire")


@dataclass(frozen=True)
class Mpi:
    title: str
    package: str
    settings: dict[str, str] = field(default_factory=dict)


MPICH = {"MPIR_CVAR_CH4_CMA_ENABLE": "1"}
MPIS = {
    "openmpi": Mpi(
        "Open MPI",
        "openmpi",
        {
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "^tcp,uct,ofi,openib,smcuda",
            "OMPI_MCA_osc": "sm",
            "OMPI_MCA_coll": "^ucc",
        },
    ),
    "ucc": Mpi(
        "Open MPI with UCX and UCC",
        "openmpi",
        {
            "OMPI_MCA_pml": "ucx",
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_pml_ucx_tls": "any",
            "OMPI_MCA_pml_ucx_devices": "any",
            "OMPI_MCA_coll_ucc_enable": "1",
            "OMPI_MCA_coll_ucc_priority": "100",
        },
    ),
    "mpich": Mpi("MPICH", "mpich", MPICH),
    "mpich-thread": Mpi(
        "MPICH with its progress thread",
        "mpich",
        MPICH | {"MPIR_CVAR_ASYNC_PROGRESS": "1"},
    ),
    "intel": Mpi("Intel MPI", "intel"),
    "intel-heap": Mpi(
        "Intel MPI with its shared heap",
        "intel",
        {"I_MPI_SHM_HEAP": "1", "LD_PRELOAD": "libmpi_shm_heap_proxy.so"},
    ),
}
# It starts Sidewire's ranks, and carries nothing but the barriers between runs.
HOST = MPIS["openmpi"]


@dataclass(frozen=True)
class Contender:
    name: str

    def __post_init__(self) -> None:
        if self.base not in (*PLACEMENTS, *MPIS):
            raise ValueError(f"there is no contender {self.base}")
        for word in self.name.split(",")[1:]:
            if word not in OPTIONS and "=" not in word:
                raise ValueError(f"{self.name}: there is no option {word}")

    @property
    def base(self) -> str:
        return self.name.split(",")[0]

    @property
    def mpi(self) -> Mpi:
        return MPIS.get(self.base, HOST)

    @property
    def settings(self) -> dict[str, str]:
        return dict(w.split("=", 1) for w in self.name.split(",") if "=" in w)

    def has(self, option: str) -> bool:
        return option in self.name.split(",")[1:]

    @property
    def is_peer(self) -> bool:
        return self.base in MPIS and not self.has("sidewire")

    @property
    def is_plain_mpi(self) -> bool:
        return self.is_peer and self.base != "mpich-thread"

    @property
    def shares_memory(self) -> bool:
        return self.base == "intel-heap" or self.has("region") or self.has("heap")

    @property
    def pins_worker(self) -> bool:
        return self.base in ("thread", "process", "mpich-thread") or self.has("pinned")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]
    cpus: list[int]


def launcher_of(
    package: str, root: Path, ranks: int, cpus: list[int]
) -> tuple[list[str], dict[str, str]]:
    command = [str(root / "bin/mpiexec"), "-n", str(ranks)]
    environment = {"PATH": f"{root}/bin:{os.environ['PATH']}", "UCX_NET_DEVICES": "lo"}
    if package == "openmpi":
        command += ["--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
        # Open MPI would yield as soon as there are more ranks than whole cores.
        environment["OMPI_MCA_mpi_yield_when_idle"] = str(int(ranks > len(cpus)))
    elif package == "mpich":
        command += ["-launcher", "fork", "-localhost", "127.0.0.1"]
    else:
        command += ["-bootstrap", "fork", "-localhost", "127.0.0.1"]
        environment["I_MPI_ROOT"] = str(root)
        environment["I_MPI_FABRICS"] = "shm"
        environment["I_MPI_PIN_PROCESSOR_LIST"] = ",".join(map(str, cpus[:ranks]))
    return command, environment


def launch_of(
    who: Contender,
    ranks: int,
    spare: bool,
    cpus: list[int],
    build: Path,
    peers: Path,
    wrapper: list[str],
) -> Launch:
    """The command lacks the runs and cases, which go at its end."""
    spare = spare or who.pins_worker or who.has("spare")
    cpus = cpus[: 2 * ranks if spare else ranks]
    root = peers / who.mpi.package
    command, environment = launcher_of(who.mpi.package, root, ranks, cpus)

    settings = who.mpi.settings | who.settings
    build = Path(settings.pop("build", build)).resolve()
    settings.setdefault("LD_LIBRARY_PATH", str(build / "lib"))
    if who.base == "intel-heap":
        settings["LD_PRELOAD"] = str(root / "lib" / settings["LD_PRELOAD"])
    if who.base in PLACEMENTS:
        settings["SIDEWIRE_WORKER"] = who.base
    if who.has("sidewire"):
        # On a host with a GPU, an MPI that takes GPU buffers would otherwise keep every call.
        settings["SIDEWIRE_MPI_HOST_MEMORY"] = "1"
    command += [*wrapper, "env", *(f"{key}={value}" for key, value in settings.items())]
    if who.has("sidewire"):
        command += [str(build / "bin/sidewire"), "mpi"]
        command += ["--heap"] if who.has("heap") else []

    command += [str(peers / f"steps.{who.mpi.package}")]
    command += ["-c", ",".join(map(str, cpus[:ranks]))]
    if who.pins_worker and cpus[ranks:]:
        command += ["-w", ",".join(map(str, cpus[ranks:]))]
    command += ["-d"] if who.has("refused") else []
    command += ["-f"] if who.has("relaxed") else []
    if who.base in PLACEMENTS:
        command += [
            "-s",
            *(f"-m{kind}" for kind in ("region", "heap") if who.has(kind)),
        ]
    return Launch(command, {**os.environ, **environment}, cpus)
