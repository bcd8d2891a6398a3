"""Under `torchrun --max-restarts 1`: rank 1 dies in the first attempt, and the second succeeds."""

import os
import signal

import torch
import torch.distributed as dist

if torch.__version__ < (2, 14):  # later ones find the wheel's entry point
    import sidewire.torch  # noqa: F401

attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
dist.init_process_group("sidewire")
total = torch.ones(1)
dist.all_reduce(total)
if attempt == 0 and dist.get_rank() == 1:
    os.kill(os.getpid(), signal.SIGKILL)
dist.all_reduce(total)
assert (attempt, total) == (1, 4)
dist.destroy_process_group()
