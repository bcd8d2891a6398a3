"""Every rank of `torchrun --nproc-per-node 3` runs these on a GPU, under each allocator.

Tensors get their values late, on a stream that is not the default, so a transfer that is not
ordered with the current stream moves wrong data.
"""

import itertools
from datetime import timedelta

import pytest
import sidewire
import sidewire.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from training import RANK, SIZE, data, train

RIGHT, LEFT = (RANK + 1) % SIZE, (RANK - 1) % SIZE
GPU = "cuda"
MILLISECOND = 2_000_000  # of a GPU's cycles, roughly
STORE_PREFIXES = map(str, itertools.count())


@pytest.fixture(scope="module")
def store():
    torch.cuda.set_device(RANK % torch.cuda.device_count())
    return next(dist.rendezvous("env://"))[0]


@pytest.fixture(autouse=True)
def group(store, request):
    dist.init_process_group(
        getattr(request, "param", "sidewire"),
        store=dist.PrefixStore(next(STORE_PREFIXES), store),
        rank=RANK,
        world_size=SIZE,
        timeout=timedelta(seconds=20),
    )
    with torch.cuda.stream(torch.cuda.Stream()):
        yield
    torch.cuda.synchronize()
    dist.destroy_process_group()


def late(values, milliseconds=1):
    ready = values.to(GPU)
    tensor = torch.full_like(ready, 99)
    torch.cuda._sleep(milliseconds * MILLISECOND)
    return tensor.copy_(ready)


def assert_equal(on_gpu, expected):
    torch.testing.assert_close(on_gpu, expected, rtol=0, atol=0, check_device=False)


# ---- The back end ----


@pytest.mark.parametrize("shape", [(0, 2), (3, 2), (300, 400)])
def test_every_collective_matches_that_of_cpu_tensors(shape):
    def results(name, place, **options):
        one = place(data(*shape))
        whole = place(data(SIZE * shape[0], shape[1]))
        other = torch.zeros_like(whole)
        many, others = list(whole.tensor_split(SIZE)), list(other.tensor_split(SIZE))
        arguments = {
            "all_reduce": (one,),
            "reduce": (one, 1),
            "broadcast": (one, 2),
            "all_gather": (many, one),
            "all_gather_into_tensor": (whole, one),
            "gather": (one, many if RANK == 1 else None, 1),
            "scatter": (one, many if RANK == 2 else None, 2),
            "reduce_scatter": (one, many),
            "reduce_scatter_tensor": (one, whole),
            "all_to_all": (others, many),
            "all_to_all_single": (other, whole),
        }
        if work := getattr(dist, name)(*arguments[name], **options):
            work.wait()
        return one, whole, other

    names = ["all_reduce", "reduce", "broadcast", "gather", "scatter"]
    names += ["all_gather", "all_gather_into_tensor", "all_to_all", "all_to_all_single"]
    for name in [*names, "reduce_scatter", "reduce_scatter_tensor"]:
        expected = results(name, torch.clone)
        assert_equal(results(name, late), expected)
        assert_equal(results(name, late, async_op=True), expected)


def test_types_strides_and_messages():
    for dtype in (torch.bfloat16, torch.int64, torch.uint8):
        matrix, expected = late(data(40, 6, dtype=dtype)), data(40, 6, dtype=dtype)
        dist.all_reduce(matrix[:, 1])
        dist.all_reduce(expected[:, 1])
        assert_equal(matrix, expected)
    received = late(torch.zeros(200_000))
    works = [dist.irecv(received, LEFT), dist.isend(late(data(200_000)), RIGHT)]
    for work in works:
        work.wait()
    assert_equal(received, data(200_000, rank=LEFT))


def test_a_call_returns_before_its_stream_and_keeps_its_order():
    dist.all_reduce(late(torch.ones(1000)))  # which pins memory, and loads kernels
    first, second = late(torch.ones(1000), 300), torch.ones(7)
    if RANK == 0:
        torch.cuda.synchronize()
    future = dist.all_reduce(first, async_op=True).get_future()
    assert RANK == 0 or not torch.cuda.current_stream().query()
    dist.all_reduce(second)
    doubled = future.then(lambda done: done.value()[0] * 2).wait()
    assert (doubled == 2 * SIZE).all() and (second == SIZE).all()


def test_ranks_may_differ_in_the_device_but_not_in_the_size():
    tensor = late(torch.ones(50_000)) if RANK else torch.ones(50_000)
    dist.all_reduce(tensor)
    with pytest.raises(dist.DistBackendError, match="disagree"):
        dist.all_reduce(late(torch.ones(1 + RANK)))
    assert (tensor == SIZE).all()


def test_ddp_and_fsdp():
    def replicate(model):
        return DistributedDataParallel(model, bucket_cap_mb=0.1)

    def compress(model):
        model = replicate(model)
        model.register_comm_hook(None, default_hooks.fp16_compress_hook)
        return model

    def shard(model):
        return fully_shard(model, mesh=DeviceMesh(GPU, list(range(SIZE))))

    expected = train(replicate, "cpu")
    for wrap, tolerance in [(replicate, 1e-3), (compress, 2e-2), (shard, 1e-3)]:
        assert train(wrap, GPU) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    "group",
    [
        "cpu:sidewire,cuda:nccl",
        "cuda:nccl,cpu:sidewire",
        "cpu:sidewire,cuda:gloo",
        "cpu:gloo,cuda:sidewire",
    ],
    indirect=True,
)
def test_beside_other_back_ends(group):
    names = dict(pair.split(":") for pair in dist.get_backend_config().split(","))
    for device, name in names.items():
        backend = dist.group.WORLD._get_backend(torch.device(device))
        assert backend.name() == name
    on_gpus = dist.group.WORLD
    if names["cuda"] == "nccl" and torch.cuda.device_count() < SIZE:
        # NCCL needs a GPU for each rank.
        on_gpus = [dist.new_group([rank]) for rank in range(SIZE)][RANK]
    for place, team in [(torch.clone, dist.group.WORLD), (late, on_gpus)]:
        tensor, whole = place(torch.ones(1000)), place(torch.zeros(1000 * team.size()))
        dist.all_reduce(tensor, group=team)
        dist.all_gather_into_tensor(whole, tensor, group=team)
        assert (whole == team.size()).all()
    model = DistributedDataParallel(nn.Linear(4, 1).to(GPU), process_group=on_gpus)
    model(torch.ones(4, device=GPU)).backward()
    assert (model.module.weight.grad == 1).all()
    dist.barrier()


# ---- The package ----


def join(**options):
    def allgather(mine):
        everyone = [None] * SIZE
        dist.all_gather_object(everyone, mine)
        return everyone

    return sidewire.Worker(**options).join(allgather, RANK, SIZE)


@pytest.fixture(params=["adaptive shm", "adaptive tcp", "thread shm", "process shm"])
def domain(request):
    placement, link = request.param.split()
    domain = join(placement=placement, link=link)
    with domain.worker:
        yield domain
        domain.barrier().wait(20)


def test_transfers_and_lists(domain):
    right, left = domain.peers[RIGHT], domain.peers[LEFT]
    # 64 MiB spans several physical chunks of an expandable segment.
    pages, page = 4096, 16384
    numbers = torch.arange(pages * page // 4, dtype=torch.int32, device=GPU)
    numbers = numbers.view(pages, -1)

    cache = late(torch.zeros_like(numbers))
    received = left.recv(cache)
    right.send(late(numbers + RANK))  # which nothing but the request keeps
    torch.full_like(numbers, -1)
    assert received.wait(20).length == cache.nbytes
    assert torch.equal(cache, numbers + LEFT)

    word = sidewire.zeros(1, "uint64")
    there = domain.share(domain.worker.register(cache)).wait(20)[RIGHT]
    signal = domain.share(domain.worker.register(word)).wait(20)[RIGHT]
    order = torch.randperm(pages, generator=torch.Generator().manual_seed(0))
    mine = torch.zeros_like(numbers)
    offsets = (torch.arange(pages) * page).numpy(), (order * page).numpy()
    blocks = sidewire.Blocks(mine, there, *offsets, page)
    for turn in (1, 2):
        mine.copy_(late(numbers * turn + RANK, 5))
        put = right.put_list(blocks, signal=signal, value=turn)
        left.wait_signal(word, turn).wait(20)
        assert torch.equal(cache[order], numbers * turn + LEFT)
        put.wait(20)
        domain.barrier().wait(20)
    mine.copy_(late(torch.zeros_like(numbers), 5))
    right.get_list(blocks).wait(20)
    assert torch.equal(mine, numbers * 2 + RANK)

    total = late(data(1000, dtype=torch.bfloat16))
    domain.allreduce(total).wait(20)
    parts = [data(1000, dtype=torch.bfloat16, rank=rank) for rank in range(SIZE)]
    assert_equal(total, sum(parts))
    domain.allreduce(torch.empty(0, device=GPU)).wait(20)


class Exported:
    """Offers nothing but DLPack, as the arrays of other libraries do."""

    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


def test_other_libraries_arrays_and_graph_capture():
    domain = join()
    with domain.worker:
        total = late(torch.ones(1000), 20)
        domain.allreduce(Exported(total)).wait(20)
        assert (total == SIZE).all()
        for call in (domain.allreduce, dist.all_reduce):
            with torch.cuda.graph(torch.cuda.CUDAGraph()):
                total += 1
                with pytest.raises(sidewire.UnsupportedError, match="CUDA graph"):
                    call(total)
        domain.barrier().wait(20)
