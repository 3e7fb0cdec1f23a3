"""What the manual's DINOv2 recipe gains or loses, on the first frames of each clip.

python benchmarks/dinov2.py DATA_DIR CACHE_DIR

It needs torch and transformers, unless the cache already holds the features.
"""

import functools
import sys
from pathlib import Path

import numpy as np

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

SAMPLES = {"chen": {"stop": 20}, "davis": {"stop": 10, "scale": 0.5}}
WEIGHTS = (0, 0.3, 1)
COUNTS = (10, 25, 100)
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


data, cache = map(Path, sys.argv[1:])
cache.mkdir(exist_ok=True)
rows = []
for name, options in SAMPLES.items():
    scores = []  # clip, weight, count, metric
    for clip in vg.read_dataset(name, data / name, **options):
        path = cache / f"{name}-{clip.name}.npy"
        if not path.exists():
            np.save(path, np.array([patches(rgb) for rgb in clip.video.rgb()], np.float16))
        graph = vg.build_graph(clip.video)
        graph.set_edge_values("dino", graph.node_distance(graph.pool(np.load(path)), "cosine"))
        results = [vg.segment(graph, attributes={"dino": w} if w else {}) for w in WEIGHTS]
        found = [[vg.evaluate(each.cut(k), clip.truth) for k in COUNTS] for each in results]
        scores.append([[(at["acc"], at["ue"]) for at in levels] for levels in found])
    acc, ue = np.moveaxis(scores, 3, 0)
    for i, weight in enumerate(WEIGHTS):
        row = {"set": name, "weight": str(weight)}
        row |= {f"ACC at {k}": value for k, value in zip(COUNTS, acc[:, i].mean(0), strict=True)}
        row |= {f"UE at {k}": value for k, value in zip(COUNTS, ue[:, i].mean(0), strict=True)}
        rows.append(row | {"clips that gain": int(((acc[:, i] - acc[:, 0]).mean(1) > 0).sum())})
print(markdown(rows))
