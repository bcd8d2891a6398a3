"""Turns tensors into memory that a command can use. Every tensor of every call passes through here."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError

# What to copy where once a command has succeeded: pairs of the program's tensor and a stand-in.
Copies = list[tuple[Tensor, Tensor]]

_PLAIN = (Tensor, torch.nn.Parameter)


def empty(*size: int | Sequence[int], dtype: torch.dtype | None = None) -> Tensor:
    """As torch.empty(), but in the shared heap, which peers on this host copy from directly."""
    shape = torch.empty(*size, device="meta").shape
    dtype = dtype or torch.get_default_dtype()
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    block = _core.HeapBlock(math.prod(shape) * dtype.itemsize)
    storage = torch.frombuffer(block, dtype=dtype).untyped_storage()
    # A view would not do: DistributedDataParallel and autograd detach tensors in place.
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape)


def source(tensor: Tensor) -> Tensor:
    """The tensor itself if its elements lie end to end, or else a copy."""
    if type(tensor) in _PLAIN and tensor.is_cpu and _is_packed(tensor):
        return tensor
    return _stand_in(tensor).copy_(tensor.detach())


def target(tensor: Tensor, copies: Copies, read: bool = False) -> Tensor:
    """Likewise for a tensor that is written, and perhaps `read` first."""
    if type(tensor) in _PLAIN and tensor.is_cpu and _is_packed(tensor):
        return tensor
    stand_in = source(tensor) if read else _stand_in(tensor)
    copies.append((tensor, stand_in))
    return stand_in


def joined_source(tensors: Sequence[Tensor]) -> Tensor:
    _check_alike(tensors)
    return torch.cat([source(tensor).detach().view(-1) for tensor in tensors])


def joined_target(tensors: Sequence[Tensor], copies: Copies) -> Tensor:
    _check_alike(tensors)
    counts = [tensor.numel() for tensor in tensors]
    joined = torch.empty(sum(counts), dtype=tensors[0].dtype, device="cpu")
    parts = zip(tensors, joined.split(counts), strict=True)
    copies += [(tensor, part.view(tensor.shape)) for tensor, part in parts]
    return joined


def copy_back(copies: Copies) -> None:
    # Through `data`, since a collective is no part of autograd's history.
    with torch.inference_mode():
        for tensor, stand_in in copies:
            (tensor.data if type(tensor) in _PLAIN else tensor).copy_(stand_in)


def _is_packed(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and tensor.is_contiguous()


def _stand_in(tensor: Tensor) -> Tensor:
    _check(tensor)
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")


def _check(tensor: Tensor) -> None:
    if not tensor.is_cpu:
        raise UnsupportedError(
            f"the sidewire back end takes only CPU tensors, but this one is on {tensor.device}; "
            'for both kinds, use the back end "cpu:sidewire,cuda:nccl"'
        )
    if tensor.layout is not torch.strided:
        raise UnsupportedError(
            f"the sidewire back end takes only dense tensors, but this one is {tensor.layout}"
        )


def _check_alike(tensors: Sequence[Tensor]) -> None:
    for tensor in tensors:
        _check(tensor)
        if tensor.dtype != tensors[0].dtype:
            raise InvalidArgumentError(
                f"the list has tensors of both {tensors[0].dtype} and {tensor.dtype}"
            )
