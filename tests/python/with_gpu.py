"""Needs a GPU: `torchrun --standalone --nproc-per-node 2 with_gpu.py`. CUDA tensors are refused by
Sidewire alone, and go to the other back end of a mixed group."""

import os

import sidewire.torch
import torch
import torch.distributed as dist

rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
store = next(dist.rendezvous("env://"))[0]
torch.cuda.set_device(rank % torch.cuda.device_count())


def start(backend, rank, size):
    keys = dist.PrefixStore(backend, store) if size > 1 else dist.HashStore()
    dist.init_process_group(backend, store=keys, rank=rank, world_size=size)


def refused(call):
    try:
        call(torch.ones(4, device="cuda"))
    except (sidewire.UnsupportedError, RuntimeError) as error:
        return str(error)
    raise AssertionError("a CUDA tensor was taken")


start("sidewire", rank, size)
print(refused(dist.all_reduce))
dist.destroy_process_group()
with sidewire.join() as domain:
    assert "only host memory" in refused(domain.allreduce)

for backend in (
    "cpu:sidewire,cuda:gloo",
    "cpu:sidewire,cuda:nccl",
    "cuda:nccl,cpu:sidewire",
):
    # NCCL needs a GPU for each rank.
    alone = "nccl" in backend and size > torch.cuda.device_count()
    start(backend, *((0, 1) if alone else (rank, size)))
    for group in (None, dist.new_group()):
        for device in ("cpu", "cuda"):
            tensor = torch.ones(1000, device=device)
            dist.all_reduce(tensor, group=group)
            whole = torch.zeros(1000 * dist.get_world_size(), device=device)
            dist.all_gather_into_tensor(whole, tensor, group=group)
            assert (whole == dist.get_world_size()).all()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).cuda())
    model(torch.ones(4, device="cuda")).backward()
    assert (model.module.weight.grad == 1).all()
    dist.barrier()
    dist.destroy_process_group()
    print(f"ok: {backend} on {1 if alone else size} ranks")
