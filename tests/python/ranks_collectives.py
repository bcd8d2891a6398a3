"""Every rank of `sidewire run -n 3` runs these."""

import numpy as np
import pytest
import sidewire

UFUNCS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@pytest.fixture(scope="module")
def domain():
    with sidewire.join() as joined:
        assert joined.size == 3
        yield joined


def data(rank, count, dtype=np.float64):
    return np.random.default_rng([rank, count]).integers(1, 6, count).astype(dtype)


def everyone(count, dtype=np.float64):
    return np.stack([data(rank, count, dtype) for rank in range(3)])


@pytest.mark.parametrize("dtype", list("bBhHiIlLqQefd"))
def test_reductions(domain, dtype):
    for op, ufunc in (UFUNCS if dtype in "efd" else UFUNCS | BITWISE).items():
        values = data(domain.rank, 33, dtype)
        domain.allreduce(values, op).wait(20)
        assert (values == ufunc.reduce(everyone(33, dtype))).all(), op


@pytest.mark.parametrize("count", [0, 5, 300_000])
@pytest.mark.parametrize("allocate", [np.zeros, sidewire.zeros])
def test_each_collective(domain, count, allocate):
    rank, mine, rows = domain.rank, data(domain.rank, count), everyone(count)
    blocks, all_blocks = data(rank, 3 * count), everyone(3 * count).reshape(3, 3, count)
    one, many = allocate(count), allocate((3, count))

    domain.allreduce(mine, "average", out=one).wait(20)
    assert np.allclose(one, rows.mean(0))
    domain.reduce(mine, "max", root=1, out=one if rank == 1 else None).wait(20)
    assert rank != 1 or (one == rows.max(0)).all()
    domain.reduce_scatter(blocks, out=one).wait(20)
    assert (one == all_blocks.sum(0)[rank]).all()
    domain.broadcast(mine.tobytes() if rank == 2 else one, root=2).wait(20)
    assert rank == 2 or (one == rows[2]).all()
    domain.gather(mine, root=1, out=many if rank == 1 else None).wait(20)
    assert rank != 1 or (many == rows).all()
    domain.scatter(blocks if rank == 2 else None, root=2, out=one).wait(20)
    assert (one == all_blocks[2, rank]).all()
    domain.alltoall(blocks, out=many).wait(20)
    assert (many == all_blocks[:, rank]).all()
    domain.allgather(mine, out=many).wait(20)
    assert (many == rows).all() and (mine == rows[rank]).all()


def test_complex_sums(domain):
    values = np.array([1j * domain.rank + 1], np.complex64)
    domain.allreduce(values).wait(20)
    assert values[0] == 3 + 3j


def test_uneven_blocks(domain):
    rank = domain.rank
    gathered, received = np.zeros(3, np.int16), np.zeros(3 * rank, np.int16)
    domain.allgather(
        np.full(rank, rank, np.int16), out=gathered, counts=[0, 1, 2]
    ).wait(20)
    assert list(gathered) == [1, 2, 2]
    sent = np.full(3, rank, np.int16)
    domain.alltoall(sent, out=received, counts=[0, 1, 2], out_counts=[rank] * 3).wait(
        20
    )
    assert list(received) == list(np.repeat([0, 1, 2], rank))


def test_shared_regions_and_ranks(domain):
    slots = np.zeros(3, np.int64)
    with domain.worker.register(slots) as region:
        for peer, remote in zip(
            domain.peers, domain.share(region).wait(20), strict=True
        ):
            peer.put(np.array([10 + domain.rank]), remote + 8 * domain.rank)
        domain.peers[(domain.rank + 1) % 3].send(b"")
        domain.worker.flush().wait(20)
        domain.barrier().wait(20)
    assert list(slots) == [10, 11, 12]
    assert domain.worker.recv(bytearray()).wait(20).peer.rank == (domain.rank - 1) % 3


def test_subsets(domain):
    if domain.rank == 1:
        with pytest.raises(sidewire.InvalidArgumentError):
            domain.subset([2, 0])
        return
    with domain.subset([2, 0]) as team:
        ranks = np.zeros(2, np.int64)
        team.allgather(np.array([domain.rank]), out=ranks).wait(20)
        assert list(ranks) == [2, 0] and ranks[team.rank] == domain.rank
    with pytest.raises(ValueError, match="team is closed"):
        team.barrier()


def test_ranks_that_disagree_all_hear_of_it(domain):
    with pytest.raises(sidewire.InvalidArgumentError, match="disagree"):
        domain.allreduce(np.zeros(2 + (domain.rank == 1))).wait(20)
    domain.barrier().wait(20)


def test_bad_arguments_post_nothing(domain):
    four = np.zeros(4)
    for call, text in [
        (lambda: domain.allreduce(four, "median"), "average"),
        (lambda: domain.allreduce(np.zeros(4, ">f8")), "cannot be reduced"),
        (lambda: domain.allreduce(np.zeros(4, bool)), "cannot be reduced"),
        (lambda: domain.allreduce(four, out=np.zeros(4, np.int64)), "different types"),
        (lambda: domain.allreduce(four, out=np.zeros(3)), "needs 24"),
        (lambda: domain.allgather(four, out=np.zeros(11)), "needs 96"),
        (lambda: domain.allgather(four, out=np.zeros(8), counts=[4, 4]), "2 counts"),
        (lambda: domain.reduce_scatter(four, out=np.zeros(2)), "needs 48"),
        (lambda: domain.alltoall(four), "evenly"),
        (lambda: domain.alltoall(four, counts=[4, 4, 4]), "needs 96"),
        (lambda: domain.broadcast(four, root=3), "root"),
        (lambda: domain.peers[0].close(), "domain"),
    ]:
        with pytest.raises(sidewire.InvalidArgumentError, match=text):
            call()
    domain.barrier().wait(20)


def test_joining_through_an_allgather(domain):
    def allgather(mine):
        gathered = np.zeros((3, len(mine)), np.uint8)
        domain.allgather(mine, out=gathered).wait(20)
        return [row.tobytes() for row in gathered[::-1]]

    with sidewire.Worker() as worker:
        with worker.join(allgather, 2 - domain.rank, 3) as backwards:
            value = np.array([domain.rank])
            backwards.broadcast(value).wait(20)
            assert value[0] == 2
        with pytest.raises(ZeroDivisionError):
            worker.join(lambda mine: 1 / 0, domain.rank, 3)
