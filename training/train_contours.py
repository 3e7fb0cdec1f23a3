"""Train the contour network on BSDS500, and export it to ONNX."""

import numpy as np
import samples
import torch
from fitting import export, fit_network
from network import ContourNet, Deployed
from quantise_contours import quantise
from torch.nn import functional as F

STEPS, BATCH = 14000, 10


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


def train_contours(data, work, models, budget=1.0):
    """Write ``contours.onnx`` to `models`."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    images = samples.load(data / "bsds500", budget)
    net = ContourNet()
    net.load_backbone(samples.batch(images, 128, rng)[0])

    def loss_at(step):
        return loss_of(net, *samples.batch(images, BATCH, rng))

    fit_network(
        net, loss_at, max(round(STEPS * budget), 2), (8e-4, 5e-3), work / "contours.pt", rng
    )
    example = torch.zeros(1, 3, 160, 240)
    export(Deployed(net), example, ("embedding", "contours"), work / "contours.onnx")
    quantise(data / "bsds500", work / "contours.onnx", models / "contours.onnx")
