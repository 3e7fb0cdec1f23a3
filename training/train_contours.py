"""Train the contour network on a CPU and export it to ONNX.

python training/train_contours.py BSDS500_DIR vidgraph/cues/contours.onnx
"""

import argparse
import copy
import time
from pathlib import Path

import cv2
import numpy as np
import samples
import torch
from network import ContourNet, Deployed
from torch.nn import functional as F

BATCH = 10


def contour_loss(logits, target, balance):
    """Cross-entropy with the rare class weighted up; a disputed pixel counts by its votes."""
    return F.binary_cross_entropy_with_logits(logits, target, pos_weight=torch.tensor(balance))


def loss_of(net, images, target, embedding):
    cells, at4, at8, predicted = net(images)
    return (
        contour_loss(cells, F.pixel_unshuffle(target, 2), 4.0)
        + 0.2 * contour_loss(at4, F.max_pool2d(target, 4), 2.0)
        + 0.1 * contour_loss(at8, F.max_pool2d(target, 8), 1.5)
        + 0.1 * F.mse_loss(predicted, embedding)
    )


def export(net, path):
    names = ("image", "embedding", "contours")
    torch.onnx.export(
        Deployed(copy.deepcopy(net)).eval(),
        torch.zeros(1, 3, 160, 240),
        path,
        input_names=names[:1],
        output_names=names[1:],
        dynamic_axes={name: {2: f"{name}_height", 3: f"{name}_width"} for name in names},
        opset_version=14,
        dynamo=False,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    data = samples.load(arguments.bsds)
    net = ContourNet()
    net.load_backbone(samples.batch(data, 128, rng)[0])
    net = net.to(memory_format=torch.channels_last)
    encoder = [p for name, p in net.named_parameters() if name.startswith(("stem", "blocks"))]
    decoder = [p for name, p in net.named_parameters() if not name.startswith(("stem", "blocks"))]
    optimiser = torch.optim.AdamW(
        [{"params": encoder}, {"params": decoder}], weight_decay=0.03, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [8e-4, 5e-3], total_steps=arguments.steps, pct_start=0.04
    )
    start, losses = time.perf_counter(), []
    for step in range(1, arguments.steps + 1):
        loss = loss_of(net, *samples.batch(data, BATCH, rng))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0 or step == arguments.steps:
            seconds = time.perf_counter() - start
            print(f"step {step}  loss {np.mean(losses[-500:]):.4f}  {seconds:.0f} s", flush=True)
            export(net, arguments.output)


if __name__ == "__main__":
    main()
