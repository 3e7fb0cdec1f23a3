"""Store the contour network's decoder in 8 bits. train_contours.py ends with this step.

python training/quantise_contours.py BSDS500_DIR TRAINED.onnx vidgraph/cues/contours.onnx

The decoder's full convolutions take most of the time, and run twice as fast on integers.
The encoder stays in floats: its depthwise layers would gain nothing, and lose much accuracy.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization

import vidgraph as vg
from vidgraph.cues.network import standardised

# Resizing is left out, since the runtime does it faster in floats.
DECODER = ("detail", "mix", "up8", "up4", "side4", "out1", "Add_")
# Layers whose outputs are added together, and the layers that read the sum.
JUNCTIONS = [
    (["turn"], ["detail"]),
    (["detail", "up4"], ["detail4", "mix2"]),
    (["up16", "side8"], ["mix8"]),
    (["mix8"], ["up8", "embed"]),
    (["up8", "side4", "detail4"], ["mix4"]),
    (["mix4"], ["up4"]),
    (["mix2"], ["out1"]),
]


class Crops(quantization.CalibrationDataReader):
    """A part of every fourth training image, as the network's input."""

    def __init__(self, bsds):
        paths = sorted((bsds / "images" / "train").glob("*.jpg"))[::4]
        crops = [vg.read_video(path)[0][64:256, 64:256] for path in paths]
        self.inputs = [{"image": standardised(crop)} for crop in crops]
        self.left = iter(self.inputs)

    def get_next(self):
        return next(self.left, None)


def convolutions(model):
    """Return the convolutions by their names in `ContourNet`."""
    return {node.name.split("/")[2]: node for node in model.graph.node if node.op_type == "Conv"}


def channels(model, name, inputs):
    """Return the values that a tensor takes, as (n_pixels, n_channels)."""
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    probe.graph.output.append(onnx.ValueInfoProto(name=name))
    session = onnxruntime.InferenceSession(probe.SerializeToString())
    maps = np.concatenate([session.run([name], each)[0] for each in inputs])
    return np.moveaxis(maps, 1, -1).reshape(-1, maps.shape[1])


def change(model, name, function):
    """Replace a weight by a `function` of it."""
    weight = next(each for each in model.graph.initializer if each.name == name)
    values = function(numpy_helper.to_array(weight)).astype(np.float32)
    weight.CopyFrom(numpy_helper.from_array(values, name))


def decorrelate(model, inputs):
    """Turn the decoder's finest input onto its principal axes, and its first layer back.

    That layer reads small differences between channels that are nearly alike, which rounding
    would drown.
    """
    reader = convolutions(model)["detail"]
    values = channels(model, reader.input[0], inputs).astype(float)
    axes = np.linalg.eigh(values.T @ values)[1].astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(axes.T[..., None, None], "axes"))
    turn = helper.make_node("Conv", [reader.input[0], "axes"], ["turned"], "/float/turn/Conv")
    reader.input[0] = "turned"
    model.graph.node.insert(list(model.graph.node).index(reader), turn)
    change(model, reader.input[1], lambda weight: np.einsum("oiyx,ij->ojyx", weight, axes))


def equalise(model, inputs):
    """Give all channels of a tensor one range, since they will share 256 levels.

    ReLU, sums and resizing commute with a positive gain, so a gain in the layers that write a
    channel is undone exactly in those that read it.
    """
    layers = convolutions(model)
    for writers, readers in JUNCTIONS:
        peak = np.abs(channels(model, layers[readers[-1]].input[0], inputs)).max(axis=0)
        peak = np.maximum(peak, peak.max() / 1000)  # A channel may be dead.
        for name in (name for layer in writers for name in layers[layer].input[1:]):
            change(model, name, lambda weight, peak=peak: (weight.T / peak).T)
        for name in (layers[layer].input[1] for layer in readers):
            change(model, name, lambda weight, peak=peak: weight * peak[:, None, None])


def quantise(bsds, trained, output):
    model, crops = onnx.load(trained), Crops(bsds)
    decorrelate(model, crops.inputs)
    equalise(model, crops.inputs)
    prefixes = tuple(f"/net/{name}" for name in DECODER)
    quantization.quantize_static(
        model,
        output,
        crops,
        quantization.QuantFormat.QOperator,
        nodes_to_quantize=[n.name for n in model.graph.node if n.name.startswith(prefixes)],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # With weights of 7 bits, sums cannot overflow on AVX2.
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bsds", "trained", "output"):
        parser.add_argument(name, type=Path)
    quantise(**vars(parser.parse_args()))
