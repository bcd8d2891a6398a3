"""64 ranks on one machine join a domain, and each exchanges with every other. The figures are the
growth of a process worker's memory for each peer, before and after it is used, in one run."""

from model import Row
from probes import Bench

TITLE = "Many peers"
RUNS = 1


def rows(bench: Bench) -> list[Row]:
    argv = [bench.tool, "run", "-n", "64", bench.program("bench-peers-memory")]
    found = []
    for link in ("shm", "tcp"):
        job = bench.probe("Sidewire", argv, {"SIDEWIRE_LINK": link})
        found += [
            Row(f"A peer in use, {link}", "KB", job["used_peer_kb"], target="<= 256"),
            Row(f"An unused peer, {link}", "KB", job["unused_peer_kb"]),
        ]
    return found
