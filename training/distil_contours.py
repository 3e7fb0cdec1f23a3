"""Make the contour network that ships: the trained one, with a leaner top.

python training/distil_contours.py WIDE.onnx PHOTOS_DIR vidgraph/cues/contours.onnx

The layers at strides 2 and 4 hold few weights but take most of the time. They are replaced by
depthwise-separable ones, which read the same frozen encoder. They learn from the wide network's
contours, and from the photographs' regions and object masks.
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from moving_photographs import load_regions
from network import conv, double
from onnx.utils import Extractor
from samples import consensus, degrade, to_tensor
from torch import nn
from torch.nn import functional as F

from vidgraph.cues.network import onnxruntime

# What the top reads of the wide network: its features at strides 2, 4 and 8.
TAPS = {
    "/net/stem/stem.2/HardSwish_output_0": (16, 2),
    "/net/blocks.0/project/project.0/Conv_output_0": (16, 4),
    "/net/up8/up8.2/Relu_output_0": (24, 8),
}
CROP, BATCH = 96, 16
BALANCE = torch.tensor(4.0)  # The weight of a contour pixel, as in the wide network's training.


def separable(n_in, n_out, kernel=3, stride=1):
    return nn.Sequential(conv(n_in, n_in, kernel, stride, n_in, nn.Identity), conv(n_in, n_out, 1))


class LeanTop(nn.Module):
    """From the taps to contour logits, four to a cell of stride 2."""

    def __init__(self):
        super().__init__()
        self.detail = nn.Sequential(conv(16, 32, 1, activation=nn.Identity), separable(32, 16))
        self.detail4 = conv(16, 24, 2, stride=2)
        self.side4, self.mix4, self.up4 = conv(16, 24, 1), separable(24, 24), conv(24, 16, 1)
        self.mix2 = separable(16, 16)
        self.out = nn.Sequential(conv(16, 16, 3, 1, 16, nn.Identity), nn.Conv2d(16, 4, 1))

    def forward(self, at2, at4, at8):
        detail = self.detail(at2)
        x4 = self.mix4(double(at8) + self.side4(at4) + self.detail4(detail))
        return self.out(self.mix2(double(self.up4(x4)) + detail))


def part_of(model, outputs):
    """Return the layers of `model` that lead to `outputs`, for images of any size."""
    part = Extractor(onnx.shape_inference.infer_shapes(model)).extract_model(["image"], outputs)
    del part.graph.value_info[:]
    for number, value in enumerate([*part.graph.input, *part.graph.output]):
        for axis in (2, 3):
            value.type.tensor_type.shape.dim[axis].dim_param = f"side{number}_{axis}"
    return part


def outlines(photos, name, size):
    """Return a photograph's borders at (width, height) `size`, and where they are known."""
    partitions = load_regions(photos, name)
    borders = consensus(partitions, size)
    known = cv2.resize(np.maximum(*partitions), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    if (path := photos / "objects" / f"{name}.png").exists():
        # People drew the object's mask, so near it the model's regions give way.
        mask = cv2.resize(np.uint8(cv2.imread(str(path), 0) > 127) * 255, size) > 127
        exact = consensus([np.uint8(mask)], size)
        near = cv2.dilate(exact, np.ones((5, 5))) > 0
        borders, known = np.where(near, exact, borders), known | near
    return np.array([borders, known | (borders > 0)], np.float32)


def lessons(wide, photos, count, rng):
    """Return the taps, the wide contours and the outlines of blocks that make `count` crops."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    teacher = onnxruntime.InferenceSession(
        part_of(wide, [*TAPS, "contours"]).SerializeToString(), options
    )
    paths, crops = sorted((photos / "images").iterdir()), []
    for path in rng.choice(paths, count // 4):
        image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        zoom = rng.uniform(0.6, 1.0)
        image = degrade(
            cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), rng
        )
        # Video frames are enlarged before the network sees them.
        zoom = max(rng.choice([1.0, 1.4, 1.4]), (2 * CROP + 1) / min(image.shape[:2]))
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        y, x = (rng.integers(side - 2 * CROP + 1) for side in image.shape[:2])
        block = to_tensor([image[y : y + 2 * CROP, x : x + 2 * CROP]]).numpy()
        drawn = outlines(photos, path.stem, image.shape[1::-1])
        drawn = drawn[None, :, y : y + 2 * CROP, x : x + 2 * CROP]
        crops.append([torch.from_numpy(out).half() for out in teacher.run(None, {"image": block})])
        crops[-1].append(F.pixel_unshuffle(torch.from_numpy(drawn), 2).half())
    return [torch.cat(outputs) for outputs in zip(*crops, strict=True)]


def quarter(tensor, rows, corner):
    """Return one quarter of each chosen block, as floats."""
    half = tensor.shape[2] // 2
    y, x = half * (corner // 2), half * (corner % 2)
    crops = tensor[rows, :, y : y + half, x : x + half]
    return crops.to(torch.float32, memory_format=torch.channels_last)


def train(top, data, steps, rng):
    optimiser = torch.optim.AdamW(top.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 2e-2, total_steps=steps, pct_start=0.05
    )
    errors = []
    for step in range(1, steps + 1):
        rows = torch.from_numpy(rng.integers(len(data[0]), size=BATCH))
        *taps, target, drawn = (quarter(tensor, rows, step % 4) for tensor in data)
        logits = top(*taps)
        # The teacher saw past the crop's edge, so the outermost cells do not count.
        logits, target, drawn = (each[..., 2:-2, 2:-2] for each in (logits, target, drawn))
        borders, known = drawn.split(4, dim=1)
        optimiser.zero_grad()
        loss = F.binary_cross_entropy_with_logits(logits, target)
        loss += F.binary_cross_entropy_with_logits(logits, borders, known, pos_weight=BALANCE)
        loss.backward()
        optimiser.step()
        schedule.step()
        errors.append((logits.detach().sigmoid() - target).square().mean().item())
        if step % 250 == 0:
            print(f"step {step}  error {np.mean(errors[-100:]) ** 0.5:.4f}", flush=True)


def export(wide, top, path):
    class Deployed(nn.Module):
        def __init__(self):
            super().__init__()
            self.top = top

        def forward(self, *taps):
            return self.top(*taps).sigmoid()

    names, file = [f"tap{i}" for i in range(len(TAPS))], io.BytesIO()
    torch.onnx.export(
        Deployed().eval(),
        tuple(torch.zeros(1, depth, 96 // step, 96 // step) for depth, step in TAPS.values()),
        file,
        input_names=names,
        output_names=["contours"],
        dynamic_axes={name: {2: f"{name}_y", 3: f"{name}_x"} for name in [*names, "contours"]},
        opset_version=14,
        dynamo=False,
    )
    encoder, lean = part_of(wide, [*TAPS, "embedding"]), onnx.load_from_string(file.getvalue())
    encoder.ir_version = lean.ir_version
    lean = onnx.compose.add_prefix(lean, "top", rename_inputs=False, rename_outputs=False)
    links = list(zip(TAPS, names, strict=True))
    onnx.save(onnx.compose.merge_models(encoder, lean, links), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("wide", "photos", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=7000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng, wide = np.random.default_rng(0), onnx.load(arguments.wide)
    top = LeanTop().to(memory_format=torch.channels_last)
    train(top, lessons(wide, arguments.photos, 16000, rng), arguments.steps, rng)
    export(wide, top, arguments.output)


if __name__ == "__main__":
    main()
