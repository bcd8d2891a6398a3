"""torch_allocators.py LIBRARY: moves tensors from each of PyTorch's three CUDA allocators.

It calls the C library, with every placement of a worker on this host. The exit status is 77 if
PyTorch is missing or has no GPU.
"""

import ctypes as c
import importlib.util
import os
import subprocess
import sys

ALLOCATORS = ("backend:native", "expandable_segments:True", "backend:cudaMallocAsync")
PLACEMENTS = ("process", "thread", "adaptive", "inline")
BYTES = 64 << 20  # several of the chunks of an expandable segment
BLOCK = 16 << 10


class Remote(c.Structure):
    _fields_ = (("key", c.c_uint64), ("offset", c.c_uint64))


def move(library, torch, label):
    def call(name, *arguments):
        assert getattr(library, name)(*arguments) == 0, (
            f"{label}: {name}: {library.sw_error()}"
        )

    def make(name, *arguments):
        made = c.c_void_p()
        call(name, *arguments, c.byref(made))
        return made

    def post(name, *arguments):
        completion = (c.c_int32 * 16)()
        call(name, queue, peer, *arguments, 0, c.c_uint64(0))
        call("sw_wait", queue, 60000, completion)
        assert completion[2] == 0, (
            f"{label}: {name} completed with status {completion[2]}"
        )

    worker = make("sw_worker_create", None)
    domain = make("sw_domain_join", worker, None)
    queue = make("sw_queue_create", worker, None)
    peer = library.sw_domain_peer(domain, 0)
    source = torch.randint(256, (BYTES,), dtype=torch.uint8, device="cuda")
    target = torch.zeros_like(source)
    size = c.c_size_t(BYTES)
    regions = [
        make("sw_region_register", worker, c.c_void_p(tensor.data_ptr()), size, None)
        for tensor in (source, target)
    ]
    starts = [Remote(), Remote()]
    for region, start in zip(regions, starts, strict=True):
        call("sw_domain_share", domain, region, c.byref(start))

    torch.cuda.synchronize()
    post("sw_put", starts[1], c.c_void_p(source.data_ptr()), size)
    assert torch.equal(source, target), f"{label}: the put's data is wrong"

    order = torch.randperm(BYTES // BLOCK)
    blocks = (c.c_uint64 * (4 * len(order)))()
    for i, j in enumerate(order.tolist()):
        blocks[4 * i : 4 * i + 4] = (
            target.data_ptr() + i * BLOCK,
            starts[0].key,
            j * BLOCK,
            BLOCK,
        )
    post("sw_get_list", blocks, c.c_size_t(len(order)), Remote(), c.c_uint64(0))
    wanted = source.view(-1, BLOCK)[order.cuda()].flatten()
    assert torch.equal(wanted, target), f"{label}: the list's data is wrong"
    library.sw_worker_destroy(worker)
    print(f"{label}: data verified", flush=True)


def one_allocator(path, allocator):
    import torch  # the parent has no use for it

    if not torch.cuda.is_available():
        print("skipped: PyTorch has no GPU")
        return 77
    library = c.CDLL(path)
    library.sw_error.restype = c.c_char_p
    for placement in PLACEMENTS:
        os.environ["SIDEWIRE_WORKER"] = placement
        move(library, torch, f"{allocator}, {placement} worker")
    return 0


def main():
    if len(sys.argv) > 2:
        return one_allocator(*sys.argv[1:])
    if not importlib.util.find_spec("torch"):
        print("skipped: PyTorch is not installed")
        return 77
    children = [
        subprocess.Popen(
            [sys.executable, *sys.argv, allocator],
            env=os.environ | {"PYTORCH_CUDA_ALLOC_CONF": allocator},
        )
        for allocator in ALLOCATORS
    ]
    statuses = {child.wait() for child in children}
    return statuses.pop() if len(statuses) == 1 else 1


if __name__ == "__main__":
    sys.exit(main())
