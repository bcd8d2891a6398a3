"""The exceptions, and which of the C library's statuses each stands for."""

import operator


class Error(Exception):
    """Any failure. Its text names the cause, and `status` is the C library's name for it."""

    status = "SW_ERR_SYSTEM"


class InvalidArgumentError(Error, ValueError):
    """A bad argument or setting, a stated limit, or ranks that disagree on a collective."""

    status = "SW_ERR_INVALID"


class UnsupportedError(Error, NotImplementedError):
    """This machine, build or kind of memory cannot do it."""

    status = "SW_ERR_UNSUPPORTED"


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class TimedOutError(Error, TimeoutError):
    """A deadline passed."""

    status = "SW_ERR_TIMEOUT"


class CanceledError(Error):
    """The request was withdrawn, or its peer or worker was closed."""


class TruncatedError(Error):
    """The message was longer than the buffer."""


class AccessError(Error):
    """The place is outside its region, or the region is closed or does not permit it."""


class ConnectError(Error, ConnectionError):
    """Nobody listens at the address, or the listener refused."""


class PeerError(Error, ConnectionError):
    """The peer is gone."""


class PeerClosedError(PeerError):
    """The peer left in good order."""


class PeerLostError(PeerError):
    """The peer died or fell silent."""


class WorkerLostError(Error):
    """This program's worker process or its service has ended."""


_BY_STATUS: dict[str, type[Error]] = {
    "SW_ERR_INVALID": InvalidArgumentError,
    "SW_ERR_LIMIT": InvalidArgumentError,
    "SW_ERR_UNSUPPORTED": UnsupportedError,
    "SW_ERR_NO_MEMORY": OutOfMemoryError,
    "SW_ERR_TIMEOUT": TimedOutError,
    "SW_ERR_CANCELED": CanceledError,
    "SW_ERR_TRUNCATED": TruncatedError,
    "SW_ERR_RANGE": AccessError,
    "SW_ERR_ACCESS": AccessError,
    "SW_ERR_KEY": AccessError,
    "SW_ERR_REFUSED": ConnectError,
    "SW_ERR_CLOSED": PeerClosedError,
    "SW_ERR_PEER_LOST": PeerLostError,
    "SW_ERR_WORKER_LOST": WorkerLostError,
    "SW_ERR_SERVICE_LOST": WorkerLostError,
}


def from_status(status: str, message: str, kind: type[Error] | None = None) -> Error:
    error = (kind or _BY_STATUS.get(status, Error))(message)
    error.status = status
    return error


def in_range(name: str, value: int, limit: int = 2**64) -> int:
    """Checks an integer before the extension narrows it."""
    value = operator.index(value)
    if not 0 <= value < limit:
        raise InvalidArgumentError(f"{name} must be 0 to {limit - 1}, not {value}")
    return value


def choose(name: str, value: str, choices: dict[str, int]) -> int:
    if value not in choices:
        raise InvalidArgumentError(
            f"{name} must be one of {', '.join(choices)}, not {value!r}"
        )
    return choices[value]
