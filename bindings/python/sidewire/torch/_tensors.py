"""Turns tensors into memory that a command can use. Every tensor of every call passes through here."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _core
from .._errors import InvalidArgumentError, UnsupportedError
from . import _staging

# What to copy where once a command has succeeded: pairs of the program's tensor and a stand-in.
Copies = list[tuple[Tensor, Tensor]]

_PLAIN = (Tensor, torch.nn.Parameter)
_STRIDED = torch.strided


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
    """The tensor itself if its elements lie end to end in host memory, or else a copy."""
    return tensor if is_usable(tensor) else _stand_in(tensor, True)


def target(tensor: Tensor, copies: Copies, read: bool = False) -> Tensor:
    """Likewise for a tensor that is written, and perhaps `read` first."""
    if is_usable(tensor):
        return tensor
    stand_in = _stand_in(tensor, read)
    copies.append((tensor, stand_in))
    return stand_in


def joined_source(tensors: Sequence[Tensor]) -> Tensor:
    _check_alike(tensors)
    return source(torch.cat([tensor.detach().reshape(-1) for tensor in tensors]))


def joined_target(tensors: Sequence[Tensor], copies: Copies) -> Tensor:
    _check_alike(tensors)
    counts = [tensor.numel() for tensor in tensors]
    joined = _room(tensors[0], sum(counts))
    copies += zip(tensors, joined.split(counts), strict=True)
    return joined


def copy_back(copies: Copies) -> None:
    # Through `data`, since a collective is no part of autograd's history.
    with torch.inference_mode():
        for tensor, stand_in in copies:
            tensor = tensor.data if type(tensor) in _PLAIN else tensor
            if tensor.is_cpu:
                tensor.copy_(stand_in.view(tensor.shape))
            else:
                _staging.of(tensor.device).copy_back(
                    tensor, stand_in.view(tensor.shape)
                )
    for device in gpus([tensor for tensor, _ in copies]):
        _staging.of(device).finish()


def gpus(tensors: Sequence[Tensor]) -> list[torch.device]:
    return list({tensor.device for tensor in tensors if tensor.is_cuda})


def is_usable(tensor: Tensor) -> bool:
    return (
        type(tensor) in _PLAIN
        and tensor.is_cpu
        and tensor.layout is _STRIDED
        and tensor.is_contiguous()
        and not tensor.is_neg()
    )


def _stand_in(tensor: Tensor, read: bool) -> Tensor:
    _check(tensor)
    if not read:
        return _room(tensor, tensor.numel())
    if tensor.is_cuda:
        return _staging.of(tensor.device).stand_in(tensor, tensor.numel(), read)
    return _room(tensor, tensor.numel()).view(tensor.shape).copy_(tensor.detach())


def _room(like: Tensor, count: int) -> Tensor:
    if like.is_cuda:
        return _staging.of(like.device).stand_in(like, count, False)
    return torch.empty(count, dtype=like.dtype, device="cpu")


def _check(tensor: Tensor) -> None:
    if not tensor.is_cpu and not tensor.is_cuda:
        raise UnsupportedError(
            f"the sidewire back end takes only CPU and CUDA tensors, but this one is on {tensor.device}"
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
        if tensor.device != tensors[0].device:
            raise InvalidArgumentError(
                f"the list has tensors on both {tensors[0].device} and {tensor.device}"
            )
