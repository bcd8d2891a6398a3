"""Survivors go on without ranks that are killed."""

import os
import signal
import socket
import subprocess
import sys

RANK = """
import os, signal, numpy, sidewire
team = domain = sidewire.join()
for victim in (0, 2):
    if domain.rank == victim:
        team.barrier().wait(20)
        os.kill(os.getpid(), signal.SIGKILL)
    try:
        team.barrier().wait(20)
        team.barrier().wait(20)
    except (sidewire.PeerError, sidewire.CanceledError):
        team = team.shrink().wait(20)
total = numpy.array([domain.rank])
team.allreduce(total).wait(20)
print([peer.rank for peer in team.peers], team.rank, total[0])
"""


def test_two_ranks_die_in_turn():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        job = {"WORLD_SIZE": "4", "MASTER_ADDR": "127.0.0.1"}
        job["MASTER_PORT"] = str(unused.getsockname()[1])
        ranks = [
            subprocess.Popen(
                [sys.executable, "-c", RANK],
                env=os.environ | job | {"RANK": str(rank)},
                stdout=subprocess.PIPE,
                text=True,
            )
            for rank in range(4)
        ]
        outputs = [rank.communicate(timeout=60)[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [-signal.SIGKILL, 0] * 2
    assert outputs == ["", "[1, 3] 0 4\n", "", "[1, 3] 1 4\n"]
