"""The semantic network: a pretrained MobileNetV3-large under a light decoder.

It sees a small copy of the whole frame, because what a thing is depends on all that is round it.
"""

import torch
from huggingface_hub import hf_hub_download
from network import Block, conv, double
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
N_TAUGHT, N_SHIPPED = 96, 32  # components of the embedding
STRIDE = 8

# name in the checkpoint, channels (in, hidden, out), kernel, stride, activation
BLOCKS = [
    ("0.0", (16, 16, 16), 3, 1, nn.ReLU),
    ("1.0", (16, 64, 24), 3, 2, nn.ReLU),
    ("1.1", (24, 72, 24), 3, 1, nn.ReLU),
    ("2.0", (24, 72, 40), 5, 2, nn.ReLU),
    ("2.1", (40, 120, 40), 5, 1, nn.ReLU),
    ("2.2", (40, 120, 40), 5, 1, nn.ReLU),
    ("3.0", (40, 240, 80), 3, 2, nn.Hardswish),
    ("3.1", (80, 200, 80), 3, 1, nn.Hardswish),
    ("3.2", (80, 184, 80), 3, 1, nn.Hardswish),
    ("3.3", (80, 184, 80), 3, 1, nn.Hardswish),
    ("4.0", (80, 480, 112), 3, 1, nn.Hardswish),
    ("4.1", (112, 672, 112), 3, 1, nn.Hardswish),
    ("5.0", (112, 672, 160), 5, 2, nn.Hardswish),
    ("5.1", (160, 960, 160), 5, 1, nn.Hardswish),
    ("5.2", (160, 960, 160), 5, 1, nn.Hardswish),
]
LAST_AT_4, LAST_AT_8, LAST_AT_16 = 2, 5, 11  # The last block at each stride.
# The blocks on large maps keep their ImageNet weights, which halves the time of training.
FROZEN_BLOCKS = LAST_AT_8 + 1


class GatedBlock(Block):
    """An inverted residual block with squeeze-and-excitation, holding its pretrained weights."""

    def __init__(self, weights, name, *shape):
        super().__init__(*shape)
        name = f"blocks.{name}"
        layers = [(self.depthwise, "conv_dw"), (self.project, "conv_pw")]
        if self.expand:
            layers = [(self.expand, "conv_pw"), layers[0], (self.project, "conv_pwl")]
        for number, (layer, key) in enumerate(layers, 1):
            copy_layer(layer, weights, f"{name}.{key}", f"{name}.bn{number}")
        self.gate = None
        if f"{name}.se.conv_reduce.weight" in weights:
            squeeze, excite = (
                pointwise(weights, f"{name}.se.conv_{part}") for part in ("reduce", "expand")
            )
            self.gate = nn.Sequential(
                nn.AdaptiveAvgPool2d(1), squeeze, nn.ReLU(), excite, nn.Hardsigmoid()
            )

    def hidden(self, x):
        y = super().hidden(x)
        return y * self.gate(y) if self.gate else y


def copy_layer(layer, weights, conv_name, norm_name):
    layer[0].load_state_dict({"weight": weights[f"{conv_name}.weight"]})
    layer[1].load_state_dict({key: weights[f"{norm_name}.{key}"] for key in layer[1].state_dict()})


def pointwise(weights, name):
    n_out, n_in = weights[f"{name}.weight"].shape[:2]
    layer = nn.Conv2d(n_in, n_out, 1)
    layer.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
    return layer


def separable(n_in, n_out):
    return nn.Sequential(conv(n_in, n_in, groups=n_in), conv(n_in, n_out, 1))


class SemanticNet(nn.Module):
    """Map RGB in [-2, 2] to the teacher's features at stride 8, and object logits at stride 4."""

    def __init__(self):
        super().__init__()
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        self.stem = conv(3, 16, stride=2, activation=nn.Hardswish)
        copy_layer(self.stem, weights, "conv_stem", "bn1")
        self.blocks = nn.ModuleList(GatedBlock(weights, *spec) for spec in BLOCKS)
        self.up32, self.side16 = conv(160, 192, 1), conv(112, 192, 1)
        self.mix16, self.up16 = separable(192, 192), conv(192, 64, 1)
        self.side8, self.mix8 = conv(40, 64, 1), separable(64, 64)
        self.coarse, self.detail = nn.Conv2d(192, N_TAUGHT, 1), nn.Conv2d(64, N_TAUGHT, 1)
        self.up8, self.side4, self.mix4 = conv(64, 16, 1), conv(24, 16, 1), separable(16, 16)
        self.object = nn.Conv2d(16, 1, 1)

    def train(self, mode=True):
        super().train(mode)
        self.stem.eval()
        self.blocks[:FROZEN_BLOCKS].eval()
        return self

    def forward(self, image):
        with torch.no_grad():
            x = self.stem(image)
            stages = [x := block(x) for block in self.blocks[:FROZEN_BLOCKS]]
        stages += [x := block(x) for block in self.blocks[FROZEN_BLOCKS:]]
        x16 = self.mix16(double(self.up32(x)) + self.side16(stages[LAST_AT_16]))
        x8 = self.mix8(double(self.up16(x16)) + self.side8(stages[LAST_AT_8]))
        x4 = self.mix4(double(self.up8(x8)) + self.side4(stages[LAST_AT_4]))
        return double(self.coarse(x16)) + self.detail(x8), self.object(x4)


class Deployed(nn.Module):
    """The outputs that ship: a shorter embedding, and the chance of an object.

    The student learns only some of what it is taught. So the embedding is cut down to the axes
    along which the student's own answers on `examples` vary, which is folded into its last layers.
    """

    @torch.no_grad()
    def __init__(self, net, examples):
        super().__init__()
        self.net = net.eval()
        answers = [F.normalize(net(images)[0]).movedim(1, -1).flatten(0, 2) for images in examples]
        answers = torch.cat(answers)
        axes = torch.linalg.eigh(answers.T @ answers)[1].flip(1)[:, :N_SHIPPED]
        for layer in (net.coarse, net.detail):
            layer.weight = nn.Parameter(torch.einsum("ts,tiyx->siyx", axes, layer.weight))
            layer.bias = nn.Parameter(layer.bias @ axes)

    def forward(self, image):
        embedding, logits = self.net(image)
        return embedding, logits.sigmoid()
