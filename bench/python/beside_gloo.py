"""Times collectives and a DistributedDataParallel step on Sidewire and on Gloo, under torchrun.

Both back ends run in the same processes, in turns. Every tensor is written before its call and
checked whole after it. A run's time is the slowest rank's mean; the table has the runs' median.
A rank's time includes waiting for those that still check and write, so each case runs a second time
with a barrier before the clock starts.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial

import sidewire.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
from torch.nn.parallel import DistributedDataParallel

Run = Callable[
    [int], float
]  # takes a number of repetitions, and gives the seconds of one


def slowest(seconds: float) -> float:
    value = torch.tensor([seconds], dtype=torch.float64)
    dist.all_reduce(value, dist.ReduceOp.MAX)
    return float(value)


def compare(
    runs: dict[str, Run], options: argparse.Namespace
) -> dict[str, list[float]]:
    repetitions = {}
    for name, run in runs.items():
        run(2)
        start = time.perf_counter()
        run(2)
        each = slowest(time.perf_counter() - start) / 2
        repetitions[name] = max(3, round(options.seconds / each))
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(options.runs):
        for name, run in runs.items():
            dist.barrier()
            times[name].append(slowest(run(repetitions[name])))
    return times


def report(case: str, times: dict[str, list[float]], note: str = "") -> None:
    gloo = statistics.median(times["Gloo"])
    for name, runs in times.items():
        median = statistics.median(runs)
        spread = f"{min(runs) * 1e6:,.1f} to {max(runs) * 1e6:,.1f}"
        say(
            f"| {case} | {name} | {median * 1e6:,.1f} | {spread} | {gloo / median:.2f} |"
        )
    if note:
        say(note)


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def collective(
    operation: str,
    aligned: bool,
    tensor: torch.Tensor,
    group: dist.ProcessGroup,
    repetitions: int,
) -> float:
    rank, size, total = dist.get_rank(), dist.get_world_size(), 0.0
    reduces, on_gpu = operation == "all_reduce", tensor.is_cuda
    # NumPy's calls take less time than PyTorch's, and so the ranks drift apart less.
    view = tensor if on_gpu else tensor.numpy()
    for turn in range(repetitions):
        view[:] = turn % 1000 + rank
        if on_gpu:
            torch.cuda.synchronize()
        if aligned:
            dist.barrier()
        start = time.perf_counter()
        if reduces:
            dist.all_reduce(tensor, group=group)
        else:
            dist.broadcast(tensor, 0, group=group)
        if on_gpu:
            torch.cuda.synchronize()
        total += time.perf_counter() - start
        expected = size * (turn % 1000) + sum(range(size)) if reduces else turn % 1000
        if not (view == expected).all():
            raise SystemExit(f"rank {rank} got a wrong result")
    return total / repetitions


def check_places(
    operation: str, tensor: torch.Tensor, group: dist.ProcessGroup
) -> None:
    """The timed calls' elements are all alike, and so would not show one in the wrong place."""
    reduces = operation == "all_reduce"
    places = torch.arange(len(tensor), device=tensor.device, dtype=torch.int32) % 65521
    tensor.copy_(places if reduces or dist.get_rank() == 0 else -places)
    if reduces:
        dist.all_reduce(tensor, group=group)
    else:
        dist.broadcast(tensor, 0, group=group)
    if not (tensor == places * (dist.get_world_size() if reduces else 1)).all():
        raise SystemExit(f"rank {dist.get_rank()} got elements in the wrong places")


class Trainer:
    """Twelve layers of 1,024 by 1,024, which is 48 MiB of gradients."""

    def __init__(self, group: dist.ProcessGroup | None, batch: int) -> None:
        torch.manual_seed(0)
        layers = [
            m for _ in range(12) for m in (nn.Linear(1024, 1024), nn.LayerNorm(1024))
        ]
        self.model: nn.Module = nn.Sequential(*layers)
        if group:
            self.model = DistributedDataParallel(self.model, process_group=group)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.random = torch.Generator().manual_seed(dist.get_rank())
        self.batch = batch
        self.losses: list[float] = []

    def __call__(self, steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            inputs = torch.randn(self.batch, 1024, generator=self.random)
            self.optimizer.zero_grad()
            loss = (self.model(inputs) - inputs).square().mean()
            loss.backward()
            self.optimizer.step()
            self.losses.append(loss.item())
        return (time.perf_counter() - start) / steps


def balanced_batch(gloo: dist.ProcessGroup) -> int:
    """The batch whose computation alone is nearest to half of Gloo's step."""
    alone, together = Trainer(None, 1), Trainer(gloo, 1)
    low, high = 4, 256
    errors: dict[int, float] = {}
    for _ in range(5):
        batch = alone.batch = together.batch = round((low * high) ** 0.5)
        alone(1), together(2)
        share = slowest(alone(3)) / slowest(together(3))
        errors[batch] = abs(share - 0.5)
        low, high = (batch, high) if share < 0.5 else (low, batch)
    return min(errors, key=errors.__getitem__)


def ddp(gloo: dist.ProcessGroup, options: argparse.Namespace) -> None:
    batch = options.batch or balanced_batch(gloo)
    groups = {"Gloo": gloo, "Sidewire": dist.group.WORLD, "computation alone": None}
    trainers = {name: Trainer(group, batch) for name, group in groups.items()}
    floor = trainers["DDP without communication"] = Trainer(dist.group.WORLD, batch)
    floor.model.register_comm_hook(None, noop_hook)
    times = compare(dict(trainers), options)
    pairs = list(zip(trainers["Gloo"].losses, trainers["Sidewire"].losses))
    difference = slowest(max(abs(ours / theirs - 1) for theirs, ours in pairs))
    note = f"\nThe losses of {len(pairs)} steps differ by at most {difference:.1e} of Gloo's."
    report(f"DDP step, batch of {batch}", times, note)
    if not difference < 1e-4:
        raise SystemExit("the losses differ")


def size_in_bytes(text: str) -> int:
    return int(text.rstrip("KM")) << {"K": 10, "M": 20}.get(text[-1], 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", default=["8", "64K", "1M", "25M"])
    parser.add_argument(
        "--operations",
        nargs="+",
        choices=["all_reduce", "broadcast"],
        default=["all_reduce"],
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--ddp", action="store_true", help="time a training step too")
    parser.add_argument(
        "--batch", type=int, help="default: half of Gloo's step is computation"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--seconds", type=float, default=0.2, help="of each run, at least"
    )
    options = parser.parse_args()

    torch.set_num_threads(1)
    dist.init_process_group("sidewire")
    gloo, ours = dist.new_group(backend="gloo"), dist.group.WORLD
    say(
        f"PyTorch {torch.__version__}, {dist.get_world_size()} ranks, {options.device}\n"
    )
    say(
        "| Case | Who | Median, us | Runs, us | Speed over Gloo's |\n|---|---|---|---|---|"
    )
    for operation, size, aligned in itertools.product(
        options.operations, options.sizes, (False, True)
    ):
        count = size_in_bytes(size) // 4
        contenders = {
            "Gloo": (torch.empty(count, device=options.device), gloo),
            "Sidewire": (torch.empty(count, device=options.device), ours),
        }
        if options.device == "cpu":
            contenders["Sidewire, shared tensor"] = (sidewire.torch.empty(count), ours)
        runs: dict[str, Run] = {}
        for name, (tensor, group) in contenders.items():
            if not aligned:
                check_places(operation, tensor, group)
            runs[name] = partial(collective, operation, aligned, tensor, group)
        case = f"{operation}, {size}{', after a barrier' if aligned else ''}"
        report(case, compare(runs, options))
    if options.ddp:
        ddp(gloo, options)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
