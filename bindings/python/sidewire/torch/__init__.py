"""The "sidewire" back end of torch.distributed. Importing this registers it.

import sidewire.torch
torch.distributed.init_process_group("sidewire")
"""

import torch
import torch.distributed as dist

from .._errors import InvalidArgumentError
from ._backend import NAME, create, default_group
from ._tensors import empty

__all__ = ["empty", "register", "shrink"]


def register() -> None:
    """PyTorch 2.14 and later call this themselves, through the wheel's entry point."""
    if torch.__version__ < (2, 11):
        raise ImportError(
            f"Sidewire needs PyTorch 2.11 or later, not {torch.__version__}"
        )
    dist.Backend.register_backend(
        NAME, create, extended_api=True, devices=["cpu", "cuda"]
    )


def shrink() -> list[int]:
    """Replaces the default group by one of the ranks that are left, and returns their old ranks.

    Every survivor calls it after a collective has failed. It needs no store, so any rank may be
    the one that died. All other groups end, and so DistributedDataParallel must wrap the model anew.
    """
    group = default_group()
    config = dist.get_backend_config().split(",") if group else []
    if not group or any(not pair.endswith(f":{NAME}") for pair in config):
        raise InvalidArgumentError(f'only a default group of "{NAME}" alone can shrink')
    survivors, old_ranks = group.shrink()
    dist.destroy_process_group()
    dist.init_process_group(
        NAME,
        store=dist.HashStore(),
        rank=survivors.rank,
        world_size=survivors.size,
        timeout=survivors.time_limit,
        pg_options=survivors,
    )
    return old_ranks


register()
