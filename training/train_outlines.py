"""The outline network, and its training on the masks that `find_objects` gives."""

import numpy as np
import torch
from fitting import export, fit_network
from network import conv, double
from torch import nn
from torch.nn import functional as F

from vidgraph.objects.outlines import CHANNELS, MARGIN, Outliner, band_of

BATCH, CROP = 16, 64
MASK = CHANNELS.index("mask")


class OutlineNet(nn.Module):
    """A small U-net from `CHANNELS` to log odds. Only its last step works at full size."""

    def __init__(self):
        super().__init__()
        self.down2 = conv(len(CHANNELS), 16, 4, stride=2)
        self.down4 = nn.Sequential(conv(16, 24, stride=2), conv(24, 24))
        self.down8 = nn.Sequential(conv(24, 32, stride=2), conv(32, 32), conv(32, 24, 1))
        self.up4 = conv(24, 16)
        self.up2 = conv(16, 16)
        self.cells = nn.Conv2d(16, 4, 3, padding=1)
        self.direct = nn.Conv2d(len(CHANNELS), 4, 2, stride=2)

    def forward(self, x):
        x2 = self.down2(x)
        x4 = self.down4(x2)
        x4 = self.up4(double(self.down8(x4)) + x4)
        return F.pixel_shuffle(self.cells(self.up2(double(x4) + x2)) + self.direct(x), 2)


def examples(graph, truth, chance, labels, every):
    """Yield (channels, h, w) windows in half precision, with the truth and the band appended."""
    # `Outliner` averages the chance with the labels; this undoes that, to show the chance itself.
    outliner = Outliner(graph, labels, 2 * chance - labels)
    for t in range(every // 2, graph.n_frames, every):
        if window := outliner.window(t):
            features = outliner.features(t, window)
            mask, wanted = np.uint8(features[MASK] > 0), truth[t][window] > 0
            # A mask of something else altogether says nothing about outlines.
            if (mask & wanted).sum() > 0.3 * (mask | wanted).sum():
                planes = np.float16([*features, wanted, band_of(mask, MARGIN)])
                short = [(0, max(CROP - side, 0)) for side in mask.shape]
                yield np.pad(planes, [(0, 0), *short], "reflect")


def crop(planes, rng):
    """Return a view of the band, flipped, turned and recoloured at random."""
    for _ in range(10):
        y, x = (rng.integers(side) for side in planes.shape[1:])
        if planes[-1, y, x]:
            break
    y, x = np.clip(np.subtract((y, x), CROP // 2), 0, np.subtract(planes.shape[1:], CROP))
    view = torch.from_numpy(planes[:, y : y + CROP, x : x + CROP]).float()
    view[:3] = view[rng.permutation(3)] * rng.uniform(0.6, 1.5) + rng.normal(0, 0.2)
    view = view.flip(2) if rng.random() < 0.5 else view
    return view.transpose(1, 2) if rng.random() < 0.15 else view


def train_outlines(windows, checkpoint, path, steps):
    """Fit the network to `examples`, and write it to `path` as ONNX."""
    torch.manual_seed(0)
    net = OutlineNet()

    def loss_at(step):
        rng = np.random.default_rng(step)
        batch = torch.stack([crop(windows[i], rng) for i in rng.integers(len(windows), size=BATCH)])
        odds = net(batch[:, :-2].contiguous(memory_format=torch.channels_last))
        return F.binary_cross_entropy_with_logits(odds, batch[:, -2:-1], batch[:, -1:])

    fit_network(net, loss_at, steps, (1e-2, 1e-2), checkpoint)
    export(net, torch.zeros(1, len(CHANNELS), CROP, CROP), ("log_odds",), path)
