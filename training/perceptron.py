"""Fitting the small perceptrons that vidgraph.algorithms.perceptron runs."""

import torch
from torch import nn

from vidgraph.algorithms.perceptron import Perceptron


@torch.no_grad()
def resume(linears, model, names, mean, deviation):
    """Copy `model` into layers that read standardised features; a new feature starts unused."""
    for linear, layer in zip(linears, map(torch.from_numpy, model.layers), strict=True):
        linear.bias.copy_(layer[:, -1])
        if linear is not linears[0]:
            linear.weight.copy_(layer[:, :-1])
    first = linears[0]
    first.weight.zero_()
    for name, column in zip(model.features, model.layers[0].T, strict=False):
        first.weight[:, names.index(name)] = torch.from_numpy(column)
    first.bias += first.weight @ mean
    first.weight *= deviation


def fit(names, samples, steps, hidden=(24, 12), noise=0.15, start=None):
    """Fit rows of the features `names` and a target; standardising goes into the first layer."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    x, y = torch.from_numpy(samples[:, :-1]), torch.from_numpy(samples[:, -1:])
    mean, deviation = x.mean(0), x.std(0) + 1e-6
    x = (x - mean) / deviation
    linears = [nn.Linear(*shape) for shape in zip((x.shape[1], *hidden), (*hidden, 1), strict=True)]
    net = nn.Sequential(linears[0], nn.ReLU(), linears[1], nn.ReLU(), linears[2])
    if start is not None:
        resume(linears, start, names, mean, deviation)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 2e-3 if start else 1e-2, total_steps=steps
    )
    for _ in range(steps):
        rows = torch.randint(len(x), (1024,))
        # Noise keeps the score from leaning on fine details of generated clips.
        noisy = x[rows] + noise * torch.randn_like(x[rows])
        loss = nn.functional.binary_cross_entropy_with_logits(net(noisy), y[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        loss = nn.functional.binary_cross_entropy_with_logits(net(x), y)
        print(f"{len(x):,} samples, loss {loss:.4f}", flush=True)
        linears[0].weight /= deviation
        linears[0].bias -= linears[0].weight @ mean
        layers = [torch.column_stack([layer.weight, layer.bias]).numpy() for layer in linears]
    return Perceptron(tuple(names), tuple(layers))
