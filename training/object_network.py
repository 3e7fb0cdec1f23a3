"""The object network: a pretrained MobileNetV3 encoder, whole, under a light decoder.

It sees a small copy of the whole frame, because what stands out depends on all the rest.
"""

import torch
from huggingface_hub import hf_hub_download
from network import BACKBONE, BLOCKS, Block, conv, double
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F

DEEP_BLOCKS = [
    ("4.0", (48, 288, 96), 5, 2, nn.Hardswish),
    ("4.1", (96, 576, 96), 5, 1, nn.Hardswish),
    ("4.2", (96, 576, 96), 5, 1, nn.Hardswish),
]
# These first blocks keep their ImageNet weights, which saves a third of the training time.
FROZEN_BLOCKS = 3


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


def separable(channels):
    return nn.Sequential(conv(channels, channels, groups=channels), conv(channels, channels, 1))


class ObjectNet(nn.Module):
    """Map RGB in [-2, 2] to the logits of "belongs to an object" at strides 4 and 16."""

    def __init__(self):
        super().__init__()
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        self.stem = conv(3, 16, stride=2, activation=nn.Hardswish)
        copy_layer(self.stem, weights, "conv_stem", "bn1")
        self.blocks = nn.ModuleList(GatedBlock(weights, *spec) for spec in BLOCKS + DEEP_BLOCKS)
        self.up32 = conv(96, 48, 1)
        self.side16, self.mix16, self.up16 = conv(48, 48, 1), conv(48, 48), conv(48, 32, 1)
        self.side8, self.mix8, self.up8 = conv(24, 32, 1), conv(32, 32), conv(32, 16, 1)
        self.side4, self.mix4 = conv(16, 16, 1), separable(16)
        self.out4, self.out16 = nn.Conv2d(16, 1, 1), nn.Conv2d(48, 1, 1)

    def train(self, mode=True):
        super().train(mode)
        self.stem.eval()
        self.blocks[:FROZEN_BLOCKS].eval()
        return self

    @torch.no_grad()
    def early_stages(self, image):
        x = self.stem(image)
        return [x := block(x) for block in self.blocks[:FROZEN_BLOCKS]]

    def forward(self, image):
        stages = self.early_stages(image)
        x = stages[-1]
        for block in self.blocks[FROZEN_BLOCKS:]:
            stages.append(x := block(x))
        x16 = self.mix16(double(self.up32(x)) + self.side16(stages[7]))
        x8 = self.mix8(double(self.up16(x16)) + self.side8(stages[2]))
        x4 = self.mix4(double(self.up8(x8)) + self.side4(stages[0]))
        return self.out4(x4), self.out16(x16)


class GuidedNet(ObjectNet):
    """The same, with a rough mask as a fourth channel to say which object is meant.

    The mask joins after the frozen blocks, by layers that start at zero.
    """

    def __init__(self, trained):
        super().__init__()
        self.load_state_dict(trained)
        self.guides = nn.ModuleList([nn.Conv2d(1, 16, 4, 4), nn.Conv2d(1, 24, 8, 8)])
        for weights in self.guides.parameters():
            nn.init.zeros_(weights)

    def early_stages(self, image):
        x4, middle, x8 = super().early_stages(image[:, :3])
        at4, at8 = (guide(2 * image[:, 3:] - 1) for guide in self.guides)
        return [x4 + at4, middle, x8 + at8]


def object_loss(net, images, masks):
    """Cross-entropy at both strides, plus a soft IoU that makes small objects count."""
    fine, coarse = net(images)
    target, chance = F.avg_pool2d(masks, 4), fine.sigmoid()
    shared = (chance * target).sum((1, 2, 3))
    union = (chance + target).sum((1, 2, 3)) - shared
    return (
        F.binary_cross_entropy_with_logits(fine, target)
        + 0.3 * F.binary_cross_entropy_with_logits(coarse, F.avg_pool2d(masks, 16))
        + 0.5 * (1 - (shared + 1) / (union + 1)).mean()
    )
