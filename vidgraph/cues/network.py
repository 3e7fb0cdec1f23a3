"""Running the networks that ship with the package."""

import os
from functools import cache
from importlib import resources

import numpy as np

from vidgraph.support.jit import kernel

# The runtime's builds report their use to its maker, unless this is set as they load.
_OPT_OUT = "ORT_DISABLE_TELEMETRY"
_was_set = _OPT_OUT in os.environ
os.environ.setdefault(_OPT_OUT, "1")
try:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
finally:
    if not _was_set:
        del os.environ[_OPT_OUT]


PIXEL_MEAN, PIXEL_DEVIATION = 114, 58  # of the images in training


def run_network(file_name: str, images: np.ndarray) -> list[np.ndarray]:
    """Return the outputs of an ONNX file of this package for (N, C, H, W) float32 `images`."""
    session = _session(file_name)
    return session.run(None, {session.get_inputs()[0].name: images})


@kernel
def standardised(rgb: np.ndarray) -> np.ndarray:
    """Turn an (H, W, 3) uint8 image into a batch of one for a network, (1, 3, H, W) float32."""
    values, mean = rgb.reshape(-1), np.float32(PIXEL_MEAN)
    scale = np.float32(1) / np.float32(PIXEL_DEVIATION)
    planes = np.empty((3, len(values) // 3), np.float32)
    for p in range(planes.shape[1]):
        for c in range(3):
            planes[c, p] = (np.float32(values[3 * p + c]) - mean) * scale
    return planes.reshape(1, 3, rgb.shape[0], rgb.shape[1])


@cache
def _session(file_name: str) -> onnxruntime.InferenceSession:
    # Our own threads share out the frames, so each run stays on the thread that asks for it.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    weights = resources.files(__package__).joinpath(file_name).read_bytes()
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
