"""Trains with DistributedDataParallel. Only two lines differ from the same script for Gloo.

torchrun --standalone --nproc-per-node 4 ddp.py
"""

import sidewire.torch  # noqa: F401, and PyTorch 2.14 and later do without it
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("sidewire")
torch.manual_seed(dist.get_rank())
model = DistributedDataParallel(torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for _ in range(100):
    inputs = torch.randn(32, 16)
    loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

assert loss < 1e-6
if dist.get_rank() == 0:
    print(f"trained on {dist.get_world_size()} ranks; the loss is {loss.item():.1e}")
dist.destroy_process_group()
