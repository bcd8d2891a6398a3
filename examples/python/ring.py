"""Passes a message round a ring, and sums an array while the program computes.

sidewire run -n 4 python ring.py
"""

import numpy
import sidewire

with sidewire.join() as domain:
    left = domain.peers[(domain.rank - 1) % domain.size]
    right = domain.peers[(domain.rank + 1) % domain.size]

    greeting = bytearray(64)
    right.send(f"hello from rank {domain.rank}".encode())
    message = left.recv(greeting).wait(timeout=30)

    values = numpy.full(1_000_000, domain.rank + 1.0)
    summing = domain.allreduce(values)
    expected = sum(range(1, domain.size + 1))  # any work here overlaps with the sum
    summing.wait(timeout=30)

    assert (values == expected).all()
    print(
        f"rank {domain.rank}: {greeting[: message.length].decode()}; the sum is {expected}"
    )
