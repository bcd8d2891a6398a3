"""A trainer sends each version of a model's weights to inference servers that come and go.

    python weights.py

A server says once where its layers lie. After that the trainer writes all of them with one command,
followed by a signal, whenever the server says that it is ready. CPU tensors work as these arrays do.
"""

import asyncio
import sys

import numpy
import sidewire
from sidewire import Blocks, Peer, Remote

SHAPES = [(512, 512), (512,)] * 8


def serve(port: int, versions: int) -> None:
    layers = [sidewire.empty(shape, numpy.float32) for shape in SHAPES]
    version = sidewire.zeros(1, numpy.uint64)
    with sidewire.Worker() as worker:
        trainer = worker.dial("127.0.0.1", port).wait(30)
        regions = [worker.register(memory) for memory in [*layers, version]]
        trainer.send(b"".join(bytes(region.remote) for region in regions))
        seen = 0
        for _ in range(versions):
            trainer.send(b"")
            seen = trainer.wait_signal(version, seen + 1).wait(30)
            assert all((layer == seen).all() for layer in layers)
            print(f"a server has version {seen}", flush=True)


class Trainer:
    def __init__(self) -> None:
        self.layers = [numpy.zeros(shape, numpy.float32) for shape in SHAPES]
        self.version = 0
        self.servers: dict[Peer, tuple[Blocks, Remote]] = {}

    async def admit(self, listener: sidewire.Listener) -> None:
        server = await listener.accept()
        places = bytearray(Remote.SIZE * (len(SHAPES) + 1))
        await server.recv(places)
        starts = range(0, len(places), Remote.SIZE)
        *remotes, signal = (
            Remote.from_bytes(places[i : i + Remote.SIZE]) for i in starts
        )
        self.servers[server] = (
            Blocks.whole(zip(self.layers, remotes, strict=True)),
            signal,
        )

    async def step(self) -> None:
        self.version += 1
        for layer in self.layers:
            layer += 1
        await asyncio.gather(*map(self.publish, self.servers))

    async def publish(self, server: Peer) -> None:
        blocks, signal = self.servers[server]
        try:
            await server.recv(bytearray())
            await server.put_list(blocks, signal=signal, value=self.version)
        except (sidewire.PeerError, sidewire.AccessError) as error:
            print(f"a server has gone: {type(error).__name__}", flush=True)
            del self.servers[server]
            server.close()


async def main() -> None:
    trainer = Trainer()
    with sidewire.Worker() as worker, worker.listen("127.0.0.1") as listener:

        async def start_server(versions: int) -> asyncio.subprocess.Process:
            arguments = [__file__, str(listener.port), str(versions)]
            process = await asyncio.create_subprocess_exec(sys.executable, *arguments)
            await trainer.admit(listener)
            return process

        leaves, dies = await start_server(2), await start_server(99)
        await trainer.step()
        dies.kill()
        await dies.wait()
        await trainer.step()
        late = await start_server(2)
        await trainer.step()
        await trainer.step()
        assert (await leaves.wait(), await late.wait(), len(trainer.servers)) == (
            0,
            0,
            1,
        )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        serve(int(sys.argv[1]), int(sys.argv[2]))
    else:
        asyncio.run(main())
