"""Commands that wait for a CUDA stream, for which an event stands here. ranks_cuda.py has a GPU."""

import threading

import pytest
import sidewire
from sidewire import _core, _request


@pytest.fixture
def stream():
    event = threading.Event()
    yield event
    event.set()


def send_after(wait, peer, data):
    worker = peer._worker
    words = (peer._number, 0, _core.Buffer(data, False), len(data))
    command = worker._backlog.post([wait], _core.SEND, *words)
    worker._backlog.drain_soon()
    return sidewire.Request(worker, command, _request.nothing)


def receive(peer):
    buffer = bytearray(16)
    return bytes(buffer[: peer.recv(buffer).wait(20).length])


def test_later_commands_keep_their_order(placed_pair, stream):
    pair, data = placed_pair, bytearray(b"stale")
    first = send_after(stream.wait, pair.to_b, data)
    second = pair.to_b.send(b"second")
    with pytest.raises(TimeoutError):
        second.wait(0.01)
    data[:] = b"fresh"
    stream.set()
    first.wait(20), second.wait(20)
    assert [receive(pair.to_a), receive(pair.to_a)] == [b"fresh", b"second"]


def test_a_canceled_or_failed_command_sends_nothing(placed_pair, stream):
    def fail():
        raise RuntimeError("an illegal memory access")

    pair = placed_pair
    canceled = send_after(stream.wait, pair.to_b, b"canceled")
    failed = send_after(fail, pair.to_b, b"failed")
    impossible = pair.to_b.put(b"x", sidewire.Remote(-1, 0))
    last = pair.to_b.send(b"last")
    threading.Timer(0.01, canceled.cancel).start()
    with pytest.raises(sidewire.CanceledError):
        canceled.wait(20)
    stream.set()
    with pytest.raises(sidewire.Error, match="CUDA work .* illegal memory access"):
        failed.wait(20)
    with pytest.raises(OverflowError):
        impossible.wait(20)
    last.wait(20)
    assert receive(pair.to_a) == b"last"


def test_a_canceled_collective_keeps_its_place_in_the_team(stream):
    with sidewire.join() as domain:
        send_after(stream.wait, domain.peers[0], b"")
        barrier = domain.barrier()
        barrier.cancel()
        assert not barrier.done()
        stream.set()
        domain.barrier().wait(20)
        assert barrier.done()


def test_closing_finishes_what_is_held_back(pair, stream):
    send_after(stream.wait, pair.to_b, b"goodbye")
    threading.Timer(0.01, stream.set).start()
    pair.a.close()
    assert receive(pair.to_a) == b"goodbye"
