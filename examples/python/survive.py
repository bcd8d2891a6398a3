"""Trains on four ranks, loses rank 0 to SIGKILL, and goes on with the other three.

    python survive.py

It starts its own ranks, because torchrun ends a job as soon as one of them dies.
"""

import multiprocessing
import os
import signal
import tempfile
import time

import sidewire.torch
import torch
import torch._dynamo  # which DistributedDataParallel would import in every rank
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

RANKS, STEPS, FATAL_STEP = 4, 100, 30


def train(rank: int, store_file: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group(
        "sidewire", f"file://{store_file}", rank=rank, world_size=RANKS
    )
    module = torch.nn.Linear(16, 1)
    optimizer = torch.optim.SGD(module.parameters(), lr=0.1)
    step = torch.tensor(0)
    last_step_at, recovering = time.monotonic(), False

    while step < STEPS:
        try:
            # A failed step may have succeeded on some ranks, so all take the new rank 0's state.
            model = DistributedDataParallel(module)
            dist.broadcast(step, 0)
            while step < STEPS:
                if rank == 0 and step == FATAL_STEP:
                    os.kill(os.getpid(), signal.SIGKILL)
                inputs = torch.randn(32, 16)
                loss = torch.nn.functional.mse_loss(
                    model(inputs), inputs.sum(1, keepdim=True)
                )
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                step += 1
                if recovering and dist.get_rank() == 0:
                    print(
                        f"the next step came after {time.monotonic() - last_step_at:.3f} s"
                    )
                last_step_at, recovering = time.monotonic(), False
        except RuntimeError:
            size = dist.get_world_size()
            survivors, recovering = sidewire.torch.shrink(), True
            if len(survivors) == size:
                raise  # nobody died, so the failure is another one
            if dist.get_rank() == 0:
                print(f"going on with ranks {survivors}")

    assert loss < 1e-6
    if dist.get_rank() == 0:
        print(
            f"finished on {dist.get_world_size()} ranks; the loss is {loss.item():.1e}"
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    fork = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        ranks = [
            fork.Process(target=train, args=(r, f"{folder}/store"))
            for r in range(RANKS)
        ]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
    assert [process.exitcode for process in ranks] == [-signal.SIGKILL] + [0] * (
        RANKS - 1
    )
