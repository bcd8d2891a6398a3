"""Sidewire moves a program's data while the program computes.

Every transfer returns a Request at once. Call its wait(), or await it.

    with sidewire.join() as domain:
        values = numpy.ones(1000)
        domain.allreduce(values).wait()
"""

from ._core import VERSION as __version__
from ._errors import (
    AccessError,
    CanceledError,
    ConnectError,
    Error,
    InvalidArgumentError,
    OutOfMemoryError,
    PeerClosedError,
    PeerError,
    PeerLostError,
    TimedOutError,
    TruncatedError,
    UnsupportedError,
    WorkerLostError,
)
from ._memory import Blocks, Region, Remote, empty, zeros
from ._peer import Listener, Message, Peer
from ._request import Request
from ._team import Domain, Team
from ._worker import Worker, join

__all__ = [
    "AccessError",
    "Blocks",
    "CanceledError",
    "ConnectError",
    "Domain",
    "Error",
    "InvalidArgumentError",
    "Listener",
    "Message",
    "OutOfMemoryError",
    "Peer",
    "PeerClosedError",
    "PeerError",
    "PeerLostError",
    "Region",
    "Remote",
    "Request",
    "Team",
    "TimedOutError",
    "TruncatedError",
    "UnsupportedError",
    "Worker",
    "WorkerLostError",
    "__version__",
    "empty",
    "join",
    "zeros",
]
