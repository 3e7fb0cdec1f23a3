"""What the manual's DINOv2 recipe gains or loses, beside the same values shuffled over the edges.

python benchmarks/dinov2.py DATA_DIR CACHE_DIR

It needs torch and transformers, unless the cache already holds the features.
"""

import functools
import sys
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

SAMPLES = {"chen": {"stop": 21}, "davis": {"stop": 12, "scale": 0.5}}
EVERY = 3  # The network sees the middle frame of each three.
VARIANTS = {"none": {}} | {
    f"{name}, {weight}": {name: weight} for weight in (0.3, 1) for name in ("DINOv2", "shuffled")
}
LEVELS = ("things", 25, 100)
MODEL = "facebook/dinov2-small"


@functools.cache
def network():
    from transformers import AutoModel

    return AutoModel.from_pretrained(MODEL).requires_grad_(False)


def patches(rgb):
    import torch

    image = torch.tensor((rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    image = torch.nn.functional.interpolate(
        image.permute(2, 0, 1)[None], (18 * 14, 32 * 14), mode="bilinear", antialias=True
    )
    return network()(image).last_hidden_state[0, 1:].reshape(18, 32, -1).numpy()


def score(clip, path):
    """Yield a row of scores for each variant and level."""
    if not path.exists():
        keys = list(clip.video.rgb())[EVERY // 2 :: EVERY]
        np.save(path, np.array([patches(rgb) for rgb in keys], np.float16))
    graph = vg.build_graph(clip.video)
    distance = graph.node_distance(graph.pool(np.load(path).repeat(EVERY, axis=0)), "cosine")
    graph.set_edge_values("DINOv2", distance)
    graph.set_edge_values("shuffled", np.random.default_rng(0).permutation(distance))
    for label, attributes in VARIANTS.items():
        result = vg.segment(graph, attributes=attributes)
        for level in LEVELS:
            run = {"clip": clip.name, "method": label, "level": level}
            yield run | vg.evaluate(result.cut(level), clip.truth)


def cell(report, label, level, metric):
    """Return the plain method's mean, or a variant's difference from it with its 95% margin."""
    digits = 1 if metric in ("acc", "segments") else 3
    if label == "none" or metric == "segments":
        [row] = [r for r in report.summary if (r["method"], r["level"]) == (label, level)]
        return f"{row[metric]:.{digits}f}"
    [row] = [r for r in report.difference(label, "none", metric) if r["level"] == level]
    return f"{row['difference']:+.{digits}f} ± {row['high'] - row['difference']:.{digits}f}"


def main(data, cache):
    cache.mkdir(exist_ok=True)
    columns = [("things", "segments"), ("things", "iou"), (25, "iou"), (25, "acc"), (100, "acc")]
    table = []
    for name, options in SAMPLES.items():
        clips = vg.read_dataset(name, data / name, **options)
        report = vg.Report([row for c in clips for row in score(c, cache / f"{name}-{c.name}.npy")])
        table += [
            {"set": name, "attribute": label}
            | {
                f"{metric} at {level}": cell(report, label, level, metric)
                for level, metric in columns
            }
            for label in VARIANTS
        ]
    print(markdown(table))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
