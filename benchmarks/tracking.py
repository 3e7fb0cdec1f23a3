"""How well `vg.track` links masks: on real cells, and on generated cells and walkers.

    python benchmarks/tracking.py [--cells FOLDER]

The folder holds `.npz` files with `images`, `masks` under their track ids, and (track, parent)
rows as `parents`. Every frame's ids are shuffled and some masks removed. A link joins an instance
to the last instance of its track or, failing that, of an ancestor. Errors are wrong plus missing
links. A division is right when the mother and all daughters are.
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import vidgraph as vg
from vidgraph.samples.cells import Culture
from vidgraph.support.spreadsheets import markdown

CULTURES = {
    "slow": Culture(100, speed=0.15),
    "crowded": Culture(100, cover=0.6),
    "fast": Culture(100, radius=5, cover=0.08, speed=1.2),
    "jolted stage": Culture(100, radius=5, drift=1.5),
    "swimming": Culture(100, radius=4, cover=0.04, speed=2.5, persistence=0.95, cycle=100),
}


def grow(culture, n_frames, seed):
    """Return a culture's images, true ids and parents."""
    parents = {}
    frames = islice(culture.film(seed, parents), n_frames)
    images, truth = zip(*((image, ids.astype(np.uint16)) for image, ids in frames), strict=True)
    return np.stack(images), np.stack(truth), parents


def walkers(n_walkers, n_frames, speed, seed):
    """Return figures that cross a street in perspective, behind each other and behind a pole.

    `speed` is in body widths a frame. As from a detector, the outlines jitter, and a figure that
    is mostly hidden has no mask.
    """
    rng, height, width = np.random.default_rng(seed), 240, 400
    street = cv2.GaussianBlur(rng.normal(110, 90, (height, width, 3)), None, 2)
    feet = np.sort(rng.uniform(70, height, n_walkers))
    girth = feet / 11 * rng.uniform(0.85, 1.15, n_walkers)
    pace = speed * girth * rng.choice([-1, 1], n_walkers) * rng.uniform(0.6, 1.4, n_walkers)
    x = rng.uniform(0, width, n_walkers) - pace * rng.uniform(0, n_frames, n_walkers)
    clothes = rng.uniform(20, 200, (n_walkers, 2, 1)) + rng.normal(0, 20, (n_walkers, 2, 3))
    images, truths = [], []
    for _ in range(n_frames):
        pace *= rng.lognormal(0, 0.03, n_walkers)
        x += pace
        image, truth = street.copy(), np.zeros((height, width), np.int32)
        for i, w in enumerate(girth):
            stride = 0.8 + 0.3 * np.sin(2 * x[i] / w)
            for part, (rise, across) in enumerate([(0.9, stride), (2.3, 1.0)]):
                outline = np.array([x[i], feet[i] - rise * w, across * w, 1.9 * w])
                seen = outline + rng.normal(0, 0.04 * w, 4)
                cv2.ellipse(image, (outline[:2], outline[2:], 0), clothes[i, part].tolist(), -1)
                cv2.ellipse(truth, (seen[:2], seen[2:], 0), i + 1, -1)
        image[:, 195:207], truth[:, 195:207] = 60, 0
        shown = np.bincount(truth.ravel(), minlength=n_walkers + 1) > np.append(0, 0.7 * girth**2)
        images.append((image + rng.normal(0, 3, (height, width, 1))).clip(0, 255).astype(np.uint8))
        truths.append(truth * shown[truth])
    return np.stack(images), np.stack(truths), {}


def as_detected(truth, missed, seed=0):
    """Return masks with a share of the instances missed, and new ids in every frame."""
    rng, n = np.random.default_rng(seed), int(truth.max()) + 1
    masks = np.empty_like(truth)
    for t, frame in enumerate(truth):
        kept = rng.random(n) >= missed
        masks[t] = (np.append(0, rng.permutation(n - 1) + 1) * kept)[frame]
    return masks


def predecessors(frames, tracks, parents):
    """Return each instance's link back, as the earlier instance's row, or -1."""
    before, latest = np.full(len(frames), -1), {}
    for t in np.unique(frames):
        rows = np.flatnonzero(frames == t)
        for row in rows:
            ancestor = tracks[row]
            while ancestor not in latest and parents.get(ancestor):
                ancestor = parents[ancestor]
            before[row] = latest.get(ancestor, -1)
        latest.update(zip(tracks[rows], rows, strict=True))
    return before


def score(tracks, masks, truth, parents):
    """Count links, errors and divisions."""
    graph = tracks.graph
    true_ids = np.zeros(graph.n_nodes, int)
    for t in np.unique(graph.frame):
        true_of = np.zeros(int(masks[t].max()) + 1, int)
        true_of[masks[t]] = truth[t]
        true_ids[graph.nodes_in(t)] = true_of[graph.node_values("original_id")[graph.nodes_in(t)]]
    found = predecessors(graph.frame, tracks.labels, tracks.parents)
    wanted = predecessors(graph.frame, true_ids, parents)
    wrong = np.append(found[found != wanted], wanted[found != wanted])
    ours, true = (np.flatnonzero(np.bincount(each[each >= 0]) > 1) for each in (found, wanted))
    return Counter(
        links=int((wanted >= 0).sum()),
        errors=int((wrong >= 0).sum()),
        divisions=len(true),
        claimed=len(ours),
        right=len(np.setdiff1d(ours, wrong)),
    )


def run(images, truth, parents, missed=0.02):
    masks = as_detected(truth, missed)
    return score(vg.track(images, masks, divisions=bool(parents)), masks, truth, parents)


def row(name, counts):
    both = counts["divisions"] + counts["claimed"]
    return {
        "sequence": name,
        "links": counts["links"],
        "errors in 1,000": 1000 * counts["errors"] / counts["links"],
        "divisions": counts["divisions"],
        "division F1": 2 * counts["right"] / both if both else "",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cells", type=Path, help="a folder of real sequences")
    folder = parser.parse_args().cells
    scores = {}
    for path in sorted(folder.glob("*.npz")) if folder else ():
        with np.load(path) as data:
            images, truth, parents = data["images"], data["masks"], dict(data["parents"].tolist())
        for stride in (1, 3):
            scores[f"{path.stem}, stride {stride}"] = run(
                images[::stride], truth[::stride], parents
            )
    if scores:
        scores["all real"] = sum(scores.values(), Counter())
    for seed, (name, culture) in enumerate(CULTURES.items(), 100):
        scores[f"cells, {name}"] = run(*grow(culture, 40, seed))
    scores["walkers, slow"] = run(*walkers(20, 80, 0.25, 100), missed=0.05)
    scores["walkers, fast"] = run(*walkers(40, 50, 0.9, 101), missed=0.05)
    print(markdown([row(name, counts) for name, counts in scores.items()]))


if __name__ == "__main__":
    main()
