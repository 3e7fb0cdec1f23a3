"""The contour network: a pretrained MobileNetV3 encoder under a small U-shaped decoder."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

from vidgraph.cues.network import PIXEL_DEVIATION, PIXEL_MEAN

BACKBONE = "timm/mobilenetv3_small_100.lamb_in1k"
EMBEDDING_SIZE = 12

# name in the checkpoint, channels (in, hidden, out), kernel, stride, activation
BLOCKS = [
    ("0.0", (16, 16, 16), 3, 2, nn.ReLU),
    ("1.0", (16, 72, 24), 3, 2, nn.ReLU),
    ("1.1", (24, 88, 24), 3, 1, nn.ReLU),
    ("2.0", (24, 96, 40), 5, 2, nn.Hardswish),
    ("2.1", (40, 240, 40), 5, 1, nn.Hardswish),
    ("2.2", (40, 240, 40), 5, 1, nn.Hardswish),
    ("3.0", (40, 120, 48), 5, 1, nn.Hardswish),
    ("3.1", (48, 144, 48), 5, 1, nn.Hardswish),
]


def to_tensor(images):
    """Turn (N, H, W, 3) values on 0..255 into the networks' input."""
    values = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float()
    return (values - PIXEL_MEAN) / PIXEL_DEVIATION


def conv(n_in, n_out, kernel=3, stride=1, groups=1, activation=nn.ReLU):
    return nn.Sequential(
        nn.Conv2d(n_in, n_out, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False),
        nn.BatchNorm2d(n_out),
        activation(),
    )


def double(x):
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


class Block(nn.Module):
    """An inverted residual block with no squeeze-and-excitation.

    Global pooling would make a pixel's output depend on the tile that it is computed in.
    """

    def __init__(self, channels, kernel, stride, activation):
        super().__init__()
        n_in, hidden, n_out = channels
        self.expand = conv(n_in, hidden, 1, activation=activation) if hidden > n_in else None
        self.depthwise = conv(hidden, hidden, kernel, stride, hidden, activation)
        self.project = conv(hidden, n_out, 1, activation=nn.Identity)
        self.residual = stride == 1 and n_in == n_out

    def hidden(self, x):
        return self.depthwise(self.expand(x) if self.expand else x)

    def forward(self, x):
        y = self.project(self.hidden(x))
        return x + y if self.residual else y


class ContourNet(nn.Module):
    """Map RGB in [-2, 2] to contour logits at strides 1, 4 and 8 and an embedding at stride 8."""

    def __init__(self):
        super().__init__()
        self.stem = conv(3, 16, stride=2, activation=nn.Hardswish)
        self.blocks = nn.ModuleList(Block(*spec[1:]) for spec in BLOCKS)
        self.detail = conv(16, 16)
        self.detail4 = conv(16, 24, 4, stride=2)
        self.up16 = conv(48, 40)
        self.side8, self.mix8, self.up8 = conv(24, 40, 1), conv(40, 40), conv(40, 24, 1)
        self.side4, self.mix4, self.up4 = conv(16, 24, 1), conv(24, 24), conv(24, 16, 1)
        self.mix2 = conv(16, 16)
        self.out1 = nn.Conv2d(16, 4, 3, padding=1)
        self.out4, self.out8 = nn.Conv2d(24, 1, 1), nn.Conv2d(40, 1, 1)
        self.embed = nn.Conv2d(40, EMBEDDING_SIZE, 1)

    def forward(self, image):
        x = self.stem(image)
        detail = self.detail(x)
        stages = []
        for block in self.blocks:
            x = block(x)
            stages.append(x)
        x8 = self.mix8(double(self.up16(x)) + self.side8(stages[2]))
        x4 = self.mix4(double(self.up8(x8)) + self.side4(stages[0]) + self.detail4(detail))
        x2 = self.mix2(double(self.up4(x4)) + detail)
        # Four outputs a cell at stride 2 are far cheaper than any layer at full size.
        return self.out1(x2), self.out4(x4), self.out8(x8), self.embed(x8)

    @torch.no_grad()
    def load_backbone(self, images):
        """Copy the pretrained encoder, freezing each gate at its mean over `images`."""
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))

        def copy(layer, conv_name, norm_name):
            layer[0].weight.copy_(weights[f"{conv_name}.weight"])
            for key, value in layer[1].state_dict().items():
                value.copy_(weights[f"{norm_name}.{key}"])

        def gate_layer(x, name):
            return F.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

        self.eval()
        copy(self.stem, "conv_stem", "bn1")
        x = self.stem(images)
        for block, (name, *_) in zip(self.blocks, BLOCKS, strict=True):
            name = f"blocks.{name}"
            layers = [(block.depthwise, "conv_dw"), (block.project, "conv_pw")]
            if block.expand:
                layers = [(block.expand, "conv_pw"), layers[0], (block.project, "conv_pwl")]
            for number, (layer, key) in enumerate(layers, 1):
                copy(layer, f"{name}.{key}", f"{name}.bn{number}")
            if f"{name}.se.conv_reduce.weight" in weights:
                pooled = block.hidden(x).mean((2, 3), keepdim=True)
                squeezed = gate_layer(pooled, f"{name}.se.conv_reduce").relu()
                gate = F.hardsigmoid(gate_layer(squeezed, f"{name}.se.conv_expand"))
                block.project[0].weight.mul_(gate.mean(0, keepdim=True))
            x = block(x)
        self.train()


class Deployed(nn.Module):
    """The two outputs that ship: the embedding, and contour probability in 4x4 cells.

    Runtimes waste most of their vector width on a layer with four outputs. So the last layer
    computes 2x2 of its cells at once, with the same weights.
    """

    def __init__(self, net):
        super().__init__()
        self.net, narrow = net, net.out1.requires_grad_(False)
        net.out1 = nn.Conv2d(16, 16, 4, stride=2, padding=1).requires_grad_(False)
        net.out1.weight.zero_()
        for channel in range(16):
            (top, y), (left, x) = divmod(channel // 4, 2), divmod(channel % 4, 2)
            net.out1.weight[channel, :, top : top + 3, left : left + 3] = narrow.weight[2 * y + x]
            net.out1.bias[channel] = narrow.bias[2 * y + x]

    def forward(self, image):
        cells, _, _, embedding = self.net(image)
        return embedding, cells.sigmoid()
