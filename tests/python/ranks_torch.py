"""Every rank of `torchrun --nproc-per-node 3` runs these. Gloo supplies the expected results."""

import gc
import itertools
import weakref
from datetime import timedelta
from multiprocessing.reduction import ForkingPickler

import pytest
import sidewire
import sidewire.torch
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import ReduceOp
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.nn.parallel import DistributedDataParallel
from training import RANK, SIZE, data, train

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

LIMIT = timedelta(seconds=60)
GROUP_NUMBERS = itertools.count(100, 100)
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int32, torch.int64]


@pytest.fixture(scope="module")
def store():
    return next(dist.rendezvous("env://"))[0]


@pytest.fixture
def gloo(store):
    """The default group is Sidewire's. It copes with the keys that earlier ones left in the store."""
    dist.init_process_group(
        "sidewire", store=store, rank=RANK, world_size=SIZE, timeout=LIMIT
    )
    # Gloo cannot, so its group gets a name that no earlier one had.
    dist.distributed_c10d._world.group_count = next(GROUP_NUMBERS)
    yield dist.new_group(backend="gloo", timeout=LIMIT)
    dist.destroy_process_group()


def same_as_gloo(gloo, call):
    """`call(options)` returns the call's work and then the tensors to compare."""
    expected = call({"group": gloo})[1:]
    torch.testing.assert_close(call({})[1:], expected, rtol=0, atol=0)
    work, *results = call({"async_op": True})
    assert work.wait() is not False
    torch.testing.assert_close(tuple(results), expected, rtol=0, atol=0)


def test_every_type_and_reduction(gloo):
    arithmetic = [ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX]
    bitwise = [ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR]
    cases = [(dtype, op) for dtype in FLOATS for op in arithmetic]
    cases += [
        (dtype, op) for dtype in [*INTEGERS, torch.bool] for op in arithmetic + bitwise
    ]
    for dtype, op in [*cases, (torch.complex64, ReduceOp.SUM)]:

        def call(options, dtype=dtype, op=op):
            tensor = data(50, dtype=dtype)
            work = dist.all_reduce(tensor, op, **options)
            return work, tensor

        ours, theirs = call({})[1], call({"group": gloo})[1]
        if dtype is torch.bool:  # Gloo's sum leaves bytes other than 0 and 1
            theirs = theirs.view(torch.uint8) != 0
        assert torch.equal(ours, theirs), (dtype, op)
    for dtype in FLOATS:
        tensor = torch.full((9,), 3.0 * RANK, dtype=dtype)
        dist.all_reduce(tensor, ReduceOp.AVG)
        assert (tensor == 3).all()


@pytest.mark.parametrize("shape", [(0, 2), (3, 2), (300, 400)])
def test_every_collective(gloo, shape):
    rows, columns = shape

    def tensors():
        return data(*shape), [data(*shape, rank=10 * RANK + i) for i in range(SIZE)]

    def all_reduce(options):
        one, _ = tensors()
        return dist.all_reduce(one, **options), one

    def reduce(options):
        one, _ = tensors()
        return dist.reduce(one, 1, **options), one if RANK == 1 else None

    def broadcast(options):
        one, _ = tensors()
        return dist.broadcast(one, 2, **options), one

    def all_gather(options):
        one, many = tensors()
        return dist.all_gather(many, one, **options), many

    def all_gather_into_tensor(options):
        whole = torch.zeros(SIZE * rows, columns)
        return dist.all_gather_into_tensor(whole, data(*shape), **options), whole

    def gather(options):
        one, many = tensors()
        return dist.gather(one, many if RANK == 1 else None, 1, **options), many

    def scatter(options):
        one, many = tensors()
        return dist.scatter(one, many if RANK == 2 else None, 2, **options), one

    def reduce_scatter(options):
        one, many = tensors()
        return dist.reduce_scatter(one, many, **options), one

    def reduce_scatter_tensor(options):
        one, many = tensors()
        return dist.reduce_scatter_tensor(
            one, torch.cat(many), ReduceOp.MAX, **options
        ), one

    def all_to_all_single(options):
        whole = torch.zeros(SIZE * rows, columns)
        return dist.all_to_all_single(whole, torch.cat(tensors()[1]), **options), whole

    def all_reduce_coalesced(options):
        _, many = tensors()
        return dist.all_reduce_coalesced(many, **options), many

    def all_gather_coalesced(options):
        outputs = [[torch.zeros(shape), torch.zeros(5)] for _ in range(SIZE)]
        return dist.all_gather_coalesced(
            outputs, [data(*shape), data(5)], **options
        ), outputs

    for name, call in list(locals().items()):
        if hasattr(dist, name):
            same_as_gloo(gloo, call)


def test_uneven_and_strided_tensors(gloo):
    def all_to_all_single(options):
        received = torch.zeros(SIZE * RANK, 2)
        return dist.all_to_all_single(
            received, data(3, 2), [RANK] * 3, [0, 1, 2], **options
        ), received

    same_as_gloo(gloo, all_to_all_single)
    parts = [torch.zeros(rank) for rank in range(SIZE)]
    dist.all_gather(parts, data(RANK))
    torch.testing.assert_close(parts, [data(rank, rank=rank) for rank in range(SIZE)])
    dist.reduce_scatter(parts[RANK], [data(rank) for rank in range(SIZE)])
    assert torch.equal(parts[RANK], sum(data(RANK, rank=rank) for rank in range(SIZE)))
    parts = [torch.zeros(RANK) for _ in range(SIZE)]
    dist.all_to_all(parts, [data(rank) for rank in range(SIZE)])
    torch.testing.assert_close(parts, [data(RANK, rank=rank) for rank in range(SIZE)])

    matrix = data(4, 6).requires_grad_()
    expected = data(4, 6)
    expected[:, 1] = sum(data(4, 6, rank=rank)[:, 1] for rank in range(SIZE))
    dist.all_reduce(matrix[:, 1], async_op=True).get_future().wait()
    assert torch.equal(matrix, expected)
    with torch.inference_mode():
        transposed = data(4, 6, dtype=torch.float8_e4m3fn).t()
        work = dist.broadcast(transposed, 0, async_op=True)
    work.wait()
    assert torch.equal(transposed.float(), data(4, 6, rank=0).t())


def test_objects_and_short_forms(gloo):
    objects = [None] * SIZE
    dist.all_gather_object(objects, {"rank": "x" * RANK})
    assert objects == [{"rank": "x" * rank} for rank in range(SIZE)]
    tensor = torch.ones(2)
    dist.group.WORLD.allreduce(tensor).wait()
    dist.group.WORLD.allreduce([tensor], ReduceOp.PRODUCT).wait()
    dist.group.WORLD.barrier().wait()
    assert tensor.tolist() == [27, 27] and dist.get_backend() == "sidewire"


def test_messages(gloo):
    right, left = (RANK + 1) % SIZE, (RANK - 1) % SIZE
    large, other = torch.zeros(200_000), dist.new_group()
    operations = [
        dist.P2POp(dist.isend, data(200_000), right),
        dist.P2POp(dist.irecv, large, left),
    ]
    for work in dist.batch_isend_irecv(operations):
        work.wait()
    assert torch.equal(large, data(200_000, rank=left))

    sends = [
        dist.isend(torch.tensor([value]), right, group, tag)
        for value, group, tag in [(1, other, 5), (2, None, 6), (3, None, 5)]
    ]
    for value, group, tag in [(3, None, 5), (2, None, 6), (1, other, 5)]:
        tensor = torch.tensor([0])
        assert dist.recv(tensor, None, group, tag) == left and tensor == value
    for work in sends:
        work.wait()


def test_subgroups(gloo):
    groups = {ranks: dist.new_group(list(ranks)) for ranks in [(0, 2), (1, 2), (1,)]}
    # Teams need no common order.
    started = [
        (ranks, tensor, dist.all_reduce(tensor, group=group, async_op=True))
        for ranks, group in sorted(groups.items(), reverse=RANK == 2)
        if RANK in ranks and (tensor := torch.tensor([RANK + 1.0]))
    ]
    for ranks, tensor, work in started:
        work.wait()
        assert tensor == sum(ranks) + len(ranks)
    if RANK != 1:
        dist.destroy_process_group(groups[0, 2])
    dist.barrier()


def test_works_and_futures(gloo):
    tensor = torch.ones(100_000)
    work = dist.all_reduce(tensor, async_op=True)
    assert work.get_future().then(lambda future: future.value()[0] + 1).wait()[0] == 4
    assert work.is_completed() and torch.equal(work.result()[0], tensor)

    parts = [torch.zeros(1) for _ in range(SIZE)]
    dist.all_gather(parts, torch.tensor([RANK + 1.0]), async_op=True)
    dist.barrier()
    assert parts == [1, 2, 3]

    alive = weakref.ref(tensor.untyped_storage())
    del tensor, work
    dist.barrier(async_op=True).get_future().wait()
    gc.collect()
    assert alive() is None

    for device in (None, torch.device("cpu")):
        many = [torch.ones(3), torch.ones(70_000, dtype=torch.int32)]
        with dist._coalescing_manager(device=device, async_ops=True) as manager:
            for one in many:
                dist.all_reduce(one)
        manager.wait()
        assert all((one == SIZE).all() for one in many)


def test_a_callback_waits_for_another_future(gloo):
    def start():
        return dist.all_reduce(torch.ones(1), async_op=True).get_future()

    if RANK == 0:
        first, second = start(), start()
        chained = first.then(lambda _: second.wait())
    dist.barrier(gloo)
    if RANK != 0:
        start(), (chained := start())
    assert chained.wait()[0] == SIZE


def test_thousands_of_messages_in_flight(gloo):
    received, sent = torch.zeros(4200, 1), torch.ones(1)
    works = [dist.irecv(one, (RANK - 1) % SIZE) for one in received]
    works += [dist.isend(sent, (RANK + 1) % SIZE) for _ in received]
    assert all(work.wait() for work in works) and received.all()


def test_failures_are_errors_on_every_rank(gloo):
    with pytest.raises(dist.DistBackendError, match="disagree"):
        dist.all_reduce(torch.ones(1 + RANK))
    with pytest.raises(RuntimeError, match="disagree"):
        dist.all_reduce(torch.ones(1 + RANK), async_op=True).get_future().wait()
    for call, text in [
        (lambda: dist.all_reduce(torch.ones(2).to_sparse()), "dense"),
        (
            lambda: dist.all_reduce(torch.ones(1, dtype=torch.float8_e5m2)),
            "cannot reduce",
        ),
        (lambda: dist.all_reduce(torch.ones(1), ReduceOp.BAND), "bitwise"),
        (lambda: dist.all_gather_into_tensor(torch.ones(5), torch.ones(2)), "needs 6"),
        (
            lambda: dist.all_to_all_single(torch.ones(4), torch.ones(4)),
            "cannot be split",
        ),
    ]:
        with pytest.raises((sidewire.Error, RuntimeError), match=text):
            call()
    dist.barrier()


def test_timeouts(gloo):
    hasty = dist.new_group(timeout=timedelta(milliseconds=50))
    late = torch.ones(1)
    if RANK == 0:
        with pytest.raises(dist.DistBackendError, match="timeout of"):
            dist.all_reduce(torch.ones(1), group=hasty)
        with pytest.raises(RuntimeError, match="timeout of"):
            dist.all_reduce(
                torch.ones(1), group=hasty, async_op=True
            ).get_future().wait()
        with pytest.raises(RuntimeError, match=r"ranks \[1, 2\] did not reach"):
            hasty.monitored_barrier(timedelta(milliseconds=20), wait_all_ranks=True)
        work = dist.all_reduce(late, async_op=True)
        with pytest.raises(RuntimeError, match="timeout of"):
            work.wait(timedelta(milliseconds=10))
        assert not work.is_completed()
    dist.barrier(gloo)
    if RANK != 0:
        work = dist.all_reduce(late, async_op=True)
    assert work.wait() and late == SIZE
    dist.group.WORLD.monitored_barrier(LIMIT)


@pytest.mark.parametrize("hook", [None, "half", "powersgd"])
def test_ddp(gloo, hook):
    def wrap(model, group):
        size = (
            25 if hook == "powersgd" else 0.1
        )  # its callbacks post in no order among buckets
        model = DistributedDataParallel(model, process_group=group, bucket_cap_mb=size)
        if hook == "half":
            model.register_comm_hook(group, default_hooks.fp16_compress_hook)
        if hook == "powersgd":
            state = powerSGD_hook.PowerSGDState(group, start_powerSGD_iter=2)
            model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
        return model

    ours = train(lambda model: wrap(model, None))
    theirs = train(lambda model: wrap(model, gloo))
    assert ours == pytest.approx(theirs, rel=1e-2 if hook else 1e-5)


def test_fsdp_dtensor_and_functional_collectives(gloo):
    mesh = DeviceMesh("cpu", list(range(SIZE)))
    sharded = train(lambda model: fully_shard(model, mesh=mesh))
    assert sharded == pytest.approx(train(DistributedDataParallel), rel=1e-5)

    whole = data(6, 9, rank=0)
    spread = distribute_tensor(whole, mesh, [Shard(0)]).redistribute(mesh, [Shard(1)])
    product = (spread @ spread.t()).redistribute(mesh, [Replicate()])
    assert torch.equal(product.to_local(), whole @ whole.t())

    total = functional.all_reduce(torch.ones(3), "sum", dist.group.WORLD)
    dist.all_reduce(total)
    part = functional.reduce_scatter_tensor(total, "sum", 0, dist.group.WORLD)
    assert functional.all_gather_tensor(part, 0, dist.group.WORLD).tolist() == [27] * 3


def test_shared_tensors_outlive_the_group(store):
    dist.init_process_group(
        "sidewire", store=store, rank=RANK, world_size=SIZE, timeout=LIMIT
    )
    tensor = sidewire.torch.empty(1000, 300, dtype=torch.bfloat16).fill_(RANK)
    group = dist.group.WORLD
    dist.all_reduce(tensor, async_op=True)
    dist.destroy_process_group()
    assert tensor.shape == (1000, 300) and (tensor == 3).all()
    assert sidewire.torch.empty((0, 2)).shape == (0, 2)
    with pytest.raises(RuntimeError, match="destroyed"):
        group.allreduce([tensor])


@pytest.mark.parametrize(
    "backend", ["gloo", "cpu:sidewire,cuda:gloo", "cuda:gloo,cpu:sidewire"]
)
def test_beside_other_back_ends(store, backend):
    keys = dist.PrefixStore(backend, store)
    dist.init_process_group(
        backend, store=keys, rank=RANK, world_size=SIZE, timeout=LIMIT
    )
    group = dist.new_group([0, 2], backend="sidewire" if backend == "gloo" else None)
    if RANK != 1:
        with pytest.raises(dist.DistBackendError, match="sidewire: .*disagree"):
            dist.all_reduce(torch.ones(1 + RANK), group=group)
        if backend != "gloo":
            assert group._get_backend(torch.device("cuda")).name() == "gloo"
    dist.barrier()
    dist.destroy_process_group()


def test_a_rank_that_never_joins():
    with pytest.raises(dist.DistStoreError, match=r"ranks \[1\] did not join"):
        dist.init_process_group(
            "sidewire",
            store=dist.HashStore(),
            rank=0,
            world_size=2,
            timeout=timedelta(seconds=0.05),
        )


def test_tensors_in_the_plain_api():
    with sidewire.join() as domain:
        for dtype in (torch.float32, torch.bfloat16):
            tensor = torch.ones(2, 3, dtype=dtype, requires_grad=True)
            request = domain.allreduce(tensor)
            with pytest.raises(RuntimeError, match="not resizable"):
                tensor.untyped_storage().resize_(0)
            request.wait(20)
            assert (tensor == SIZE).all()
        with pytest.raises(sidewire.UnsupportedError, match="only host and CUDA"):
            domain.allreduce(torch.ones(1, device="meta"))
        with pytest.raises(ValueError, match="contiguous"):
            domain.allreduce(torch.ones(2, 3).t())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_tensor_in_use_cannot_move_to_shared_memory(pair, dtype):
    tensor, exposed, idle = (torch.zeros(1000, dtype=dtype) for _ in range(3))
    request = pair.to_a.recv(tensor[500:])
    with pair.b.register(exposed):
        for used in (tensor, tensor[:1], exposed):
            with pytest.raises(BufferError, match="transfer or region uses it"):
                used.share_memory_()
        for strategy in ("file_system", "file_descriptor"):
            torch.multiprocessing.set_sharing_strategy(strategy)
            with pytest.raises(BufferError):
                ForkingPickler.dumps(tensor)
        assert idle.share_memory_().is_shared()
    pair.to_b.send(torch.ones(500, dtype=dtype))
    request.wait(20)
    assert tensor.share_memory_().sum() == 500 and exposed.share_memory_().is_shared()
    with pair.b.register(tensor):
        assert tensor.untyped_storage().share_memory_().data_ptr() == tensor.data_ptr()
