"""Train the object network on a CPU and export it to ONNX.

python training/train_objectness.py PHOTOS_DIR vidgraph/cues/objects.onnx

Only the DUTS photographs are used. The DAVIS training clips stay unseen, so that the scores
which are then fitted on them learn how far to trust this network on new footage.
"""

import argparse
import copy
import time
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from object_network import ObjectNet, object_loss
from onnx import helper, numpy_helper
from samples import degrade, to_tensor
from torch import nn

BATCH = 16
CROPS = ((128, 160), (128, 192), (160, 160), (128, 224))
STORED_PIXELS = 200 * 260


def load(root, every=1):
    """Return an (H, W, 4) array for each photograph: RGB, and the mask of its object."""
    photos = []
    for path in sorted((root / "images").glob("duts-*"))[::every]:
        image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        mask = cv2.imread(str(root / "objects" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        photo = np.dstack([image, np.uint8(mask > mask.max() / 2) * 255])
        scale = np.sqrt(STORED_PIXELS / mask.size)
        photos.append(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    return photos


def crop(photo, shape, rng):
    """Return a random view. Most are zoomed out, as objects in video are smaller than in photos."""
    height, width = shape
    scale = np.exp(rng.uniform(np.log(0.45), np.log(1.05)))
    centre = np.array(photo.shape[1::-1]) * rng.uniform(0.32, 0.68, 2)
    warp = cv2.getRotationMatrix2D(centre, rng.normal(0, 7), scale)
    warp[:, 2] += np.array([width, height]) / 2 - centre
    view = cv2.warpAffine(photo, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    view = view[:, ::-1] if rng.random() < 0.5 else view
    return degrade(view[..., :3], rng), view[..., 3]


def batch(photos, rng):
    shape = CROPS[rng.integers(len(CROPS))]
    chosen = rng.integers(len(photos), size=BATCH)
    images, masks = zip(*(crop(photos[i], shape, rng) for i in chosen), strict=True)
    return to_tensor(images), torch.from_numpy(np.stack(masks))[:, None] / 255


class Deployed(nn.Module):
    """The one output that ships: the chance of an object, at stride 4."""

    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, image):
        return self.net(image)[0].sigmoid()


def export(net, example, path):
    """Write the network with its weights in half precision, which is undone as it loads."""
    torch.onnx.export(
        Deployed(copy.deepcopy(net)).eval(),
        example,
        path,
        input_names=["image"],
        output_names=["object"],
        dynamic_axes={"image": {2: "height", 3: "width"}, "object": {2: "rows", 3: "columns"}},
        opset_version=14,
        dynamo=False,
    )
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
        cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, cast)
    onnx.save(model, path)


def train(net, next_batch, steps, output):
    """Fit `net`, and leave ONNX at `output` and a checkpoint beside it as it goes."""
    net = net.to(memory_format=torch.channels_last).train()
    encoder = [p for name, p in net.named_parameters() if name.startswith(("stem", "blocks"))]
    decoder = [p for name, p in net.named_parameters() if not name.startswith(("stem", "blocks"))]
    optimiser = torch.optim.AdamW(
        [{"params": encoder}, {"params": decoder}], weight_decay=0.03, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [6e-4, 5e-3], steps, pct_start=0.04)
    start, losses = time.process_time(), []
    for step in range(1, steps + 1):
        images, masks = next_batch()
        loss = object_loss(net, images, masks)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 250 == 0 or step == steps:
            seconds = time.process_time() - start
            print(f"step {step}  loss {np.mean(losses[-250:]):.4f}  {seconds:.0f} s", flush=True)
            export(net, images[:1], output)
            torch.save(net.state_dict(), output.with_suffix(".pt"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--resume", type=Path, help="a .pt file that an earlier run left")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    photos, net, rng = load(arguments.photos), ObjectNet(), np.random.default_rng(arguments.steps)
    if arguments.resume:
        net.load_state_dict(torch.load(arguments.resume))
    train(net, lambda: batch(photos, rng), arguments.steps, arguments.output)


if __name__ == "__main__":
    main()
