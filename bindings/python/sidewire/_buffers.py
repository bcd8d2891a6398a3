"""Pins the memory of the program's objects. Every buffer of every call passes through pin()."""

import sys
from functools import partial
from typing import Any

import numpy

from . import _cuda, _storage
from ._constants import TYPES
from ._core import Buffer
from ._errors import InvalidArgumentError, UnsupportedError

_DLPACK_CUDA = 2
_DLPACK_HOST_DEVICES = (1, 3)  # the CPU, and CUDA's pinned memory
_KINDS = {"bhilqn": "int", "BHILQN": "uint", "efd": "float", "Z": "complex"}
_KIND_OF_LETTER = {
    letter: kind for letters, kind in _KINDS.items() for letter in letters
}


def pin(source: Any, writable: bool) -> Buffer:
    """The memory stays where it is for as long as the result lives."""
    if isinstance(source, numpy.ndarray):
        return Buffer(source, writable)
    torch = sys.modules.get("torch")
    if torch and isinstance(source, torch.Tensor):
        return _pin_tensor(torch, source, writable)
    if not hasattr(source, "__dlpack__"):
        return Buffer(source, writable)
    kind, device = source.__dlpack_device__()
    if kind == _DLPACK_CUDA:
        return _cuda.pin_array(partial(_export, source), type(source), device, writable)
    if kind not in _DLPACK_HOST_DEVICES:
        raise _unreachable(f"this {type(source).__name__} is on DLPack's device {kind}")
    return Buffer(_export(source), writable)


def _export(source: Any, **options: object) -> object:
    try:
        return source.__dlpack__(max_version=(1, 0), copy=False, **options)
    except TypeError:  # how the specification says to recognize an older producer
        return source.__dlpack__(**options)


def _pin_tensor(torch: Any, tensor: Any, writable: bool) -> Buffer:
    if not tensor.is_cpu and not tensor.is_cuda:
        raise _unreachable(f"this tensor is on {tensor.device}")
    if tensor.layout != torch.strided or not tensor.is_contiguous():
        raise InvalidArgumentError(
            "the tensor is not dense and contiguous, and Sidewire does not copy it"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise InvalidArgumentError(
            "the tensor's memory does not hold its values: call resolve_conj() or resolve_neg()"
        )
    if tensor.is_cuda:
        return _cuda.pin_tensor(torch, tensor.detach(), writable)
    # Unlike DLPack, numpy() also keeps resize_() from freeing the storage.
    tensor = tensor.detach()
    try:
        return _storage.pin(torch, tensor.numpy(), writable)
    except TypeError:  # a type that NumPy lacks
        same_size = getattr(torch, f"int{8 * tensor.element_size()}")
        name = str(tensor.dtype).removeprefix("torch.")
        return _storage.pin(
            torch, tensor.view(same_size).numpy(), writable, f"[{name}]"
        )


def _unreachable(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"Sidewire for Python takes only host and CUDA memory, but {what}"
    )


def element_type(buffer: Buffer) -> int:
    """The type by which a reduction reads the buffer."""
    form = buffer.format.lstrip("@=<")
    kind = _KIND_OF_LETTER.get(form[:1]) if len(form.lstrip("Z")) == 1 else None
    name = f"{kind}{8 * buffer.item_size}" if kind else form.strip("[]")
    if name not in TYPES:
        raise InvalidArgumentError(
            f"elements of the format {buffer.format!r} cannot be reduced, only {', '.join(TYPES)}"
        )
    return TYPES[name]
