"""pytorch_suite.py gloo|sidewire [TEST...]: runs the installed PyTorch's distributed_test.py on 3 ranks.

The suite always believes that it runs on Gloo, so that it selects the same tests for both. For
Sidewire, every group that it asks of Gloo is Sidewire's instead. It needs expecttest and hypothesis.
"""

import collections
import multiprocessing
import os
import socket
import sys
import unittest

backend, names = sys.argv[1], sys.argv[2:]
del sys.argv[1:]
os.environ.update(
    BACKEND="gloo", WORLD_SIZE="3", GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1"
)

import torch._dynamo
from torch.distributed import distributed_c10d as c10d
from torch.testing._internal.distributed import distributed_test

if backend == "sidewire":
    import sidewire.torch  # noqa: F401

    create_group = c10d._new_process_group_helper

    def create_ours(size, rank, ranks, name, *arguments, **keywords):
        name = c10d.Backend("sidewire") if name == "gloo" else name
        return create_group(size, rank, ranks, name, *arguments, **keywords)

    c10d._new_process_group_helper = create_ours


class Suite(
    distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase
):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as unused:
            os.environ["MASTER_PORT"] = str(unused.getsockname()[1])
        # Forking spares each rank of each test the import of PyTorch.
        self._start_processes(multiprocessing.get_context("fork").Process)


print(f"PyTorch {torch.__version__}, {backend}")
counts = collections.Counter()
Suite.setUpClass()
for name in names or unittest.defaultTestLoader.getTestCaseNames(Suite):
    result = unittest.TestResult()
    Suite(name).run(result)
    failures = result.errors + result.failures
    outcome = "failed" if failures else "skipped" if result.skipped else "passed"
    counts[outcome] += 1
    print(outcome, name, flush=True)
    for _, text in failures:
        print(text, file=sys.stderr, flush=True)
print(dict(counts))
