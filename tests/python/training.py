"""Seeded data and a small model, for the tests that run on the 3 ranks of `torchrun`."""

import os

import torch
from torch import nn

RANK, SIZE = int(os.environ["RANK"]), 3


def data(*shape, dtype=torch.float32, rank=RANK):
    generator = torch.Generator().manual_seed(rank + 10 * sum(shape))
    return torch.randint(0, 4, shape, generator=generator).to(dtype)


def train(wrap, device="cpu"):
    torch.manual_seed(0)
    layers = nn.Linear(24, 300), nn.Tanh(), nn.Linear(300, 300), nn.Linear(300, 1)
    model, losses = wrap(nn.Sequential(*layers).to(device)), []
    for step in range(5):
        inputs = data(8, 24, rank=10 * step + RANK).to(device)
        loss = (model(inputs) - 1).square().mean()
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.01 * parameter.grad
        model.zero_grad()
        losses.append(loss.item())
    return losses
