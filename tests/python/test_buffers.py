"""What counts as a buffer, and that a program cannot free one that is in use."""

import array
import gc
import mmap
import weakref

import numpy as np
import pytest
import sidewire


class Exported:
    """Offers nothing but DLPack."""

    def __init__(self, source, device=1):
        self.source, self.device = source, device

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


class ExportedTheOldWay(Exported):
    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


def test_every_kind_is_used_in_place(pair):
    for make in (
        lambda memory: memory,
        memoryview,
        lambda memory: np.frombuffer(memory, np.float32).reshape(2, 1, 3),
        lambda memory: np.frombuffer(memory, [("Odd", "<i4"), ("b", "<f8")]),
        lambda memory: Exported(np.frombuffer(memory, np.int16).reshape(3, 4)),
        lambda memory: ExportedTheOldWay(np.frombuffer(memory, np.float64)),
    ):
        sent, received = bytearray(range(24)), bytearray(24)
        pair.to_b.send(make(sent))
        assert pair.to_a.recv(make(received)).wait(20).length == 24
        assert received == sent


def test_what_is_refused(pair):
    matrix = np.zeros((4, 4))
    frozen = np.frombuffer(bytes(8))
    for buffer, error, text in [
        (matrix.T, ValueError, "contiguous"),
        (matrix[:, 1], ValueError, "contiguous"),
        (Exported(matrix[::2]), ValueError, "contiguous"),
        (b"constant", ValueError, "read-only"),
        (frozen, ValueError, "read-only"),
        (Exported(frozen), ValueError, "read-only"),
        (np.array([None]), ValueError, "Python objects"),
        (np.zeros(1, [("a", "O")]), ValueError, "Python objects"),
        (Exported(matrix, device=10), sidewire.UnsupportedError, "only host and CUDA"),
        ("text", TypeError, "bytes-like"),
        ([1, 2], TypeError, "bytes-like"),
    ]:
        with pytest.raises(error, match=text):
            pair.to_a.recv(buffer)


@pytest.mark.parametrize("wrap", [lambda buffer: buffer, Exported])
def test_a_dropped_buffer_lives_until_its_completion(pair, wrap):
    buffer = np.zeros(1 << 20, np.uint8)
    alive = weakref.ref(buffer)
    pair.to_a.recv(wrap(buffer))
    del buffer
    gc.collect()
    assert alive() is not None
    pair.to_b.send(np.ones(1 << 20, np.uint8))
    pair.to_b.send(b"", tag=1)
    last = pair.to_a.recv(bytearray(), tag=1)
    last.wait(20)
    pair.b.close()
    assert alive() is None


def test_a_buffer_in_use_cannot_move(pair):
    grown, numbers, mapped = bytearray(8), array.array("q", [0]), mmap.mmap(-1, 8)
    resized = np.zeros(1)
    requests = [pair.to_a.recv(buffer) for buffer in (grown, numbers, mapped, resized)]
    moves = (grown.clear, numbers.pop, mapped.close, lambda: resized.resize(1000))
    for move in moves:
        with pytest.raises((BufferError, ValueError)):
            move()
    for request in requests:
        pair.to_b.send(bytes(8))
        request.wait(20)
    for move in moves[:3]:
        move()


def test_a_region_keeps_its_buffer_until_it_is_closed(pair):
    kept, closed = np.arange(4.0), np.arange(4.0)
    alive = weakref.ref(kept), weakref.ref(closed)
    remote = pair.b.register(kept).remote
    pair.b.register(closed).close()
    del kept, closed
    gc.collect()
    copy = np.zeros(4)
    pair.to_b.get(copy, remote).wait(20)
    assert list(copy) == [0, 1, 2, 3] and alive[1]() is None
    pair.b.close()
    assert alive[0]() is None


def test_heap_arrays_outlive_workers(pair):
    values = sidewire.zeros((3, 100_000), np.int32)
    assert values.shape == (3, 100_000) and not values.any()
    pair.to_b.send(np.ones_like(values))
    pair.to_a.recv(values).wait(20)
    row = values[1]
    del values
    pair.close()
    sidewire.zeros((3, 100_000), np.int32)
    assert row.sum() == 100_000
    assert sidewire.empty(0).shape == (0,) and sidewire.zeros(()).shape == ()
