"""Timeouts, threads, coroutines, signals, forks and closing."""

import asyncio
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sidewire


def test_a_timeout_leaves_the_request_in_flight(placed_pair):
    pair, buffer = placed_pair, bytearray(2)
    request = pair.to_b.recv(buffer)
    assert not request.done()
    with pytest.raises(TimeoutError):
        request.wait(0.01)
    pair.to_a.send(b"ok")
    assert request.wait(20).length == 2 and buffer == b"ok" and request.done()


def test_cancel(placed_pair):
    request = placed_pair.to_b.recv(bytearray(1))
    request.cancel()
    with pytest.raises(sidewire.CanceledError):
        request.wait(20)
    request.cancel()


def test_threads_share_a_worker(placed_pair):
    """Some wait for each message, while others post, and others leave it to callbacks."""
    pair = placed_pair

    def ask(tag):
        answer = np.zeros(1, np.int64)
        for turn in range(100):
            request = pair.to_b.recv(answer, tag)
            pair.to_b.send(np.array([turn * tag]), tag)
            if tag % 2:
                called = threading.Event()
                request.add_done_callback(lambda _, called=called: called.set())
                assert called.wait(20)
            request.wait(20)
            assert answer[0] == turn * tag + 1
            if turn % 25 == 0:
                pair.a.register(answer).close()

    def answer(tag):
        question = np.zeros(1, np.int64)
        for _ in range(100):
            pair.to_a.recv(question, tag).wait(20)
            pair.to_a.send(question + 1, tag)

    with ThreadPoolExecutor(8) as pool:
        for future in [
            pool.submit(side, tag) for side in (ask, answer) for tag in range(4)
        ]:
            future.result()


def test_a_full_queue_makes_the_caller_wait(make_pair):
    pair = make_pair(depth=4)
    word = np.zeros(1, np.uint64)
    remote = pair.b.register(word).remote
    requests = [pair.to_b.fetch_add(remote, 1) for _ in range(500)]
    assert [request.wait(20) for request in requests] == list(range(500))


def test_coroutines(placed_pair):
    pair = placed_pair

    async def main():
        buffers = [bytearray(1) for _ in range(20)]
        receives = asyncio.gather(
            *(pair.to_b.recv(b, tag) for tag, b in enumerate(buffers))
        )
        await asyncio.sleep(0.01)
        for tag in reversed(range(20)):
            await pair.to_a.send(bytes([tag]), tag)
        assert [message.tag for message in await receives] == list(range(20))
        assert b"".join(buffers) == bytes(range(20))

        never = pair.to_b.recv(bytearray(1), 99)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(never, 0.01)
        with pytest.raises(sidewire.CanceledError):
            await never

    asyncio.run(asyncio.wait_for(main(), 20))


def test_ctrl_c_interrupts_a_wait(placed_pair):
    """The timer's thread can run only because the wait lets go of the GIL."""
    request = placed_pair.to_b.recv(bytearray(1))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        request.wait()
    signal.signal(signal.SIGINT, previous)
    placed_pair.to_a.send(b"x")
    assert request.wait(20).length == 1


def test_closing_ends_every_wait(placed_pair):
    pair, called = placed_pair, []
    requests = [pair.to_b.recv(bytearray(1)) for _ in range(4)]
    requests[3].add_done_callback(called.append)
    region = pair.a.register(bytearray(1))
    with ThreadPoolExecutor(3) as pool:
        waits = [pool.submit(request.wait) for request in requests[:3]]
        with pytest.raises(TimeoutError):
            waits[0].result(0.02)
        pair.a.close()
        assert all(isinstance(w.exception(20), sidewire.CanceledError) for w in waits)
    assert called == [requests[3]]
    region.close()
    pair.to_b.close()
    with pytest.raises(ValueError, match="worker is closed"):
        pair.to_b.send(b"")


def test_a_callback_may_fail_or_close_the_worker(pair, monkeypatch):
    failures, closed = [], threading.Event()
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: failures.append(kind))
    request = pair.to_b.recv(bytearray(1))
    request.add_done_callback(lambda _: 1 / 0)
    request.add_done_callback(lambda _: (pair.a.close(), closed.set()))
    pair.to_a.send(b"x")
    assert closed.wait(20) and failures == [ZeroDivisionError]


def test_dropped_workers_leave_nothing_behind():
    def use():
        domain = sidewire.Worker().join()
        domain.peers[0].recv(bytearray(1), tag=1)
        domain.barrier().wait(20)

    def resources():
        gc.collect()
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    use()
    before = resources()
    for _ in range(5):
        use()
    assert resources() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_and_harms_nothing(pair):
    request = pair.to_b.recv(bytearray(1))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(request.wait, 20)
        with pytest.raises(TimeoutError):
            waiting.result(0.02)
        child = os.fork()
        if child == 0:
            try:
                pair.to_b.send(b"")
            except sidewire.Error as error:
                pair.close()
                os._exit(0 if error.status == "SW_ERR_FORKED" else 2)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        pair.to_a.send(b"x")
        assert waiting.result().length == 1


CALLER = """
import sys, time, sidewire
assert "torch" not in sys.modules
peer = sidewire.Worker().dial("127.0.0.1", int(sys.argv[1])).wait(20)
peer.recv(bytearray(1), tag=1).add_done_callback(lambda request: None)
peer.send(b"goodbye")
time.sleep(float(sys.argv[2]))
"""


@pytest.mark.parametrize("killed", [False, True])
def test_a_caller_that_exits_or_is_killed(killed):
    with sidewire.Worker() as worker, worker.listen("127.0.0.1") as listener:
        arguments = [str(listener.port), "60" if killed else "0"]
        with subprocess.Popen([sys.executable, "-c", CALLER, *arguments]) as caller:
            peer = listener.accept().wait(20)
            assert peer.recv(bytearray(7)).wait(20).length == 7
            if killed:
                caller.kill()
                with pytest.raises(sidewire.PeerLostError):
                    peer.watch().wait(20)
            else:
                peer.watch().wait(20)
                assert caller.wait() == 0


JOINER = """
import os, signal, threading, sidewire
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    sidewire.join()
except KeyboardInterrupt:
    raise SystemExit(42)
"""


def test_ctrl_c_interrupts_joining_a_rank_that_never_comes():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        job = {"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
        job["MASTER_PORT"] = str(unused.getsockname()[1])
        command = [sys.executable, "-c", JOINER]
        assert subprocess.call(command, env=os.environ | job, timeout=30) == 42


def test_abandoned_accepts_and_dials_lose_no_caller_and_leave_none():
    with (
        sidewire.Worker() as a,
        sidewire.Worker() as b,
        b.listen("127.0.0.1") as listener,
    ):
        listener.accept().cancel()
        for _ in range(2):
            assert not listener.accept().done()
        dialing = a.dial("127.0.0.1", listener.port)
        peer = listener.accept().wait(20)
        dialing.wait(20).send(b"x")
        assert peer.recv(bytearray(1)).wait(20).length == 1

        canceled = a.dial("127.0.0.1", listener.port)
        canceled.cancel()
        with pytest.raises(sidewire.CanceledError):
            canceled.wait(20)
        assert len(a._connections) == 1


def test_a_full_queue_outlasts_the_back_ends_patience(make_pair):
    pair = make_pair(depth=4)
    pair.a._core.patience = 0.01
    with pytest.raises(TimeoutError, match="operations in flight"):
        for _ in range(100):
            pair.to_b.recv(bytearray(1))
