"""Messages, one-sided operations, lists and connections, between two workers of this process."""

import pickle
import socket

import numpy as np
import pytest
import sidewire
from sidewire import Blocks, Remote

random = np.random.default_rng(17)


def noise(size):
    return random.integers(0, 256, size, np.uint8)


@pytest.mark.parametrize(("link", "transport"), [("shm", "shm"), ("tcp", "tcp")])
@pytest.mark.parametrize("allocate", [np.zeros, sidewire.zeros])
def test_messages_of_every_size(make_pair, link, transport, allocate):
    pair = make_pair(link=link)
    for size in (0, 1, 1000, 70_000, 3_000_001):
        sent, received = allocate(size, np.uint8), allocate(size + 1, np.uint8)
        sent[:] = noise(size)
        request = pair.to_a.recv(received, tag=size)
        pair.to_b.send(sent, tag=size).wait(20)
        assert request.wait(20) == (pair.to_a, size, size)
        assert (received[:size] == sent).all() and received[size] == 0
    assert pair.to_b.transport.startswith(transport)


def test_sends_leave_without_a_wait(make_pair):
    pair = make_pair(placement="inline", link="shm")
    for size in (8, 20_000):
        first = pair.to_a.recv(bytearray(size))
        pair.to_b.send(bytes(size)).wait(20)
        first.wait(20)
    sent = [noise(size) for size in (8, 8, 20_000)]
    for message in sent:
        pair.to_b.send(message)
    for message in sent:
        received = np.zeros_like(message)
        pair.to_a.recv(received).wait(5)
        assert (received == message).all()


def test_masks_and_any_peer(pair):
    for tag in (0x105, 0x207, 2**64 - 1):
        pair.to_b.send(b"x", tag)
    assert pair.b.recv(bytearray(1), 0x200, mask=0xF00).wait(20).tag == 0x207
    assert pair.to_a.recv(bytearray(1), 2**64 - 1).wait(20).tag == 2**64 - 1
    assert pair.b.recv(bytearray(1), mask=0).wait(20) == (pair.to_a, 0x105, 1)


def test_a_long_message_is_truncated(pair):
    pair.to_b.send(b"abcdef")
    with pytest.raises(sidewire.TruncatedError) as caught:
        pair.to_a.recv(bytearray(2)).wait(20)
    assert caught.value.status == "SW_ERR_TRUNCATED"


def test_puts_gets_and_signals(placed_pair):
    pair = placed_pair
    target, word, data = (
        np.zeros(200_000, np.uint8),
        np.zeros(1, np.uint64),
        noise(100_000),
    )
    with pair.b.register(target) as region, pair.b.register(word) as signal:
        remote = Remote.from_bytes(bytes(region.remote))
        assert remote == pickle.loads(pickle.dumps(region.remote))
        pair.to_b.put(data, remote + 5, signal=signal.remote, value=7).wait(20)
        assert pair.to_a.wait_signal(word, 7).wait(20) == 7
        pair.to_b.put(b"", remote, signal=signal.remote, value=2, add=True).wait(20)
        assert pair.b.wait_signal(word, 8).wait(20) == 9
        assert (target[5:100_005] == data).all() and not target[100_005:].any()
        back = np.zeros_like(data)
        pair.to_b.get(back, remote + 5).wait(20)
        assert (back == data).all()


def test_atomics(pair):
    word = np.array([5], np.int64)
    remote = pair.b.register(word).remote
    assert pair.to_b.fetch_add(remote, -2).wait(20) == 5
    assert pair.to_b.compare_swap(remote, 4, 100).wait(20) == 3
    assert pair.to_b.compare_swap(remote, 3, 100).wait(20) == 3
    assert pair.to_b.swap(remote, np.int32(-1)).wait(20) == 100
    assert word[0] == -1


def test_regions_guard_their_memory(pair):
    memory = bytearray(16)
    region = pair.b.register(memory)
    constant = pair.b.register(b"constant", writable=False)
    for remote in (region.remote + 15, constant.remote):
        with pytest.raises(sidewire.AccessError):
            pair.to_b.put(b"no", remote).wait(20)
    with pytest.raises(sidewire.AccessError):
        pair.a.flush().wait(20)
    region.close()
    region.close()
    with pytest.raises(sidewire.AccessError):
        pair.to_b.put(b"no", region.remote).wait(20)
    assert memory == bytes(16)


@pytest.mark.parametrize("link", ["shm", "tcp"])
@pytest.mark.parametrize("allocate", [np.zeros, sidewire.zeros])
def test_lists_of_blocks(make_pair, link, allocate):
    pair = make_pair(link=link)
    count, size = 3000, 520
    local, target = noise((count, size)), allocate((count, size), np.uint8)
    word = np.zeros(1, np.uint64)
    remote, signal = pair.b.register(target).remote, pair.b.register(word).remote
    ours, theirs = random.permutation(count)[:2000], random.permutation(count)[:2000]
    pair.to_b.put_list(
        Blocks(local, remote, ours * size, theirs * size, size), signal=signal
    )
    pair.to_a.wait_signal(word, 1).wait(20)
    expected = np.zeros_like(local)
    expected[theirs] = local[ours]
    assert (target == expected).all()

    first, second = bytearray(3), np.zeros(size, np.uint8)
    blocks = Blocks.whole([(first, remote + theirs[0] * size)])
    blocks += Blocks(second, remote, 0, theirs[1] * size, size)
    pair.to_b.get_list(blocks, signal=signal, add=True).wait(20)
    assert first == local[ours[0], :3].tobytes() and (second == local[ours[1]]).all()
    assert pair.to_a.wait_signal(word, 2).wait(20) == 2


def test_bad_lists(pair):
    word = np.zeros(1, np.uint64)
    remote, signal = pair.b.register(bytearray(8)).remote, pair.b.register(word).remote
    for offsets, lengths, text in [
        ([0, 5], 4, "block 1, 4 bytes at 5"),
        (-1, 1, "0 to"),
        ([2**63 - 1], [2**63 - 1], "outside"),
        ([0.5], 1, "integer"),
    ]:
        with pytest.raises(sidewire.InvalidArgumentError, match=text):
            Blocks(bytearray(8), remote, offsets, 0, lengths)
    with pytest.raises(sidewire.InvalidArgumentError, match="read-only"):
        pair.to_b.get_list(Blocks.whole([(b"12345678", remote)]))
    with pytest.raises(sidewire.AccessError):
        pair.to_b.put_list(
            Blocks(b"12345678", remote, 0, [0, 7], 2), signal=signal
        ).wait(20)
    assert word[0] == 0


def test_closing_a_connection(pair):
    watch, unmatched = pair.to_a.watch(), pair.to_a.recv(bytearray(1), tag=9)
    pair.to_b.send(b"last")
    with pair.to_b:
        pass
    pair.to_b.close()
    assert watch.wait(20) is None
    assert pair.to_a.recv(bytearray(4)).wait(20).length == 4
    with pytest.raises(sidewire.PeerClosedError):
        unmatched.wait(20)


def test_nobody_listens(pair):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        request = pair.a.dial("127.0.0.1", unused.getsockname()[1], retry=0.01)
        for _ in range(2):
            with pytest.raises(ConnectionError):
                request.wait(20)


def test_a_closed_listener(pair):
    with pair.a.listen("127.0.0.1") as listener:
        request = listener.accept()
    with pytest.raises(sidewire.CanceledError):
        request.wait(20)
    with pytest.raises(ValueError, match="listener is closed"):
        listener.accept()


def test_bad_arguments(pair):
    for call, text in [
        (lambda: sidewire.Worker(placement="gpu"), "adaptive"),
        (lambda: sidewire.Worker(timeout=-1), "timeout"),
        (lambda: sidewire.Worker(timeout=0.01), "timeout"),
        (lambda: pair.a.listen(port=65536), "port"),
        (lambda: pair.to_b.send(b"", tag=-1), "tag"),
        (lambda: pair.to_b.fetch_add(Remote(1, 0), 2**64), "64-bit"),
        (lambda: pair.a.wait_signal(bytearray(4), 1), "8 bytes"),
        (lambda: pair.a.flush().wait(float("nan")), "timeout"),
        (lambda: Remote.from_bytes(b"short"), "16 bytes"),
        (lambda: sidewire.empty(-1), "heap"),
        (lambda: sidewire.empty(1, object), "heap"),
    ]:
        with pytest.raises(sidewire.InvalidArgumentError, match=text):
            call()
