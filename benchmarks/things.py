"""The default result, with no count given: whole things, steadiness, and a score of one's own.

python benchmarks/things.py DATA_DIR [--parts scores rooms cells] [--overlays FOLDER]

Scores are means over each clip and its mirror image. Agreement is the IoU of a segment with its
best match in another run, averaged over the voxels of both runs.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import vidgraph as vg
from vidgraph.algorithms.grouping import count_pairs
from vidgraph.support.spreadsheets import markdown
from vidgraph.video.encoding import encode_video

SETS = {"chen": {}, "davis": {"stop": 30, "scale": 0.5}}
ROOMS = {"car.mp4": {"start": 10, "stop": 90}, "pause.gif": {}, "store.gif": {}}
SCORES = ("segments", "acc", "ue", "iou", "volume_f")
STILL = 4  # grey levels


def agreement(one, other):
    a, b, shared = count_pairs(one, other)
    sizes = np.bincount(one.ravel()), np.bincount(other.ravel())
    iou, total = shared / (sizes[0][a] + sizes[1][b] - shared), 0
    for ids, size in zip((a, b), sizes, strict=True):
        best = np.zeros(len(size))
        np.maximum.at(best, ids, iou)
        total += best @ size
    return total / (2 * one.size)


def reencoded(frames):
    with tempfile.TemporaryDirectory() as folder:
        with open(path := Path(folder, "clip.mp4"), "wb") as file:
            encode_video(file, frames, 25)
        return np.asarray(vg.read_video(path))[:, : frames.shape[1], : frames.shape[2]]


def draw(result, name, folder):
    if folder:
        folder.mkdir(exist_ok=True)
        vg.plot.contact_sheet({name: result}, n_frames=5).savefig(folder / f"{name}.png")


def scores(data, overlays):
    table = []
    for name, options in SETS.items():
        rows = {"things": [], 100: []}
        for clip in vg.read_dataset(name, data / name, **options):
            frames = np.asarray(clip.video)
            results = [vg.segment(x) for x in (frames, frames[:, :, ::-1], reencoded(frames))]
            draw(results[0], clip.name, overlays)
            for level in rows:
                plain, mirrored, coded = (each.cut(level).volume() for each in results)
                mirrored = mirrored[:, :, ::-1]
                same = {"mirrored": agreement(plain, mirrored), "encoded": agreement(plain, coded)}
                for labels in (plain, mirrored):
                    found = vg.evaluate(labels, clip.truth)
                    rows[level].append({key: found.get(key, np.nan) for key in SCORES} | same)
        for level, found in rows.items():
            means = {key: f"{np.mean([row[key] for row in found]):.3f}" for key in found[0]}
            table.append({"set": name, "level": level} | means)
    return table


def flicker(labels, frames):
    """Return the percentage of the pixels that look the same in the next frame whose id changes."""
    grey = ndimage.uniform_filter(frames.mean(axis=3, dtype=np.float32), (1, 5, 5))
    return 100 * (labels[1:] != labels[:-1])[np.abs(np.diff(grey, axis=0)) < STILL].mean()


def rooms(data, overlays):
    table = []
    for name, options in ROOMS.items():
        frames = np.asarray(vg.read_video(data / "rooms" / name, **options))
        result = vg.segment(frames)
        draw(result, name, overlays)
        row = {"clip": name, "things": result.n_segments}
        row["flicker, %"] = flicker(result.volume(), frames)
        table.append(row | {"at 100": flicker(result.cut(100).volume(), frames)})
    return table


def cells(data, overlays):
    """Fit on the first half of HeLa, and score on the second. The background is one more region."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    stored = np.load(data / "cells" / "hela-01.npz")
    first, second = map(vg.build_graph, np.split(stored["images"][..., None], 2))
    taught, truth = np.split(stored["masks"].astype(int) + 1, 2)
    fits = {
        "shipped": lambda: None,
        "fitted": lambda: vg.fit_merge_score([first], [taught]),
        "on 3 frames": lambda: vg.fit_merge_score([first], [{t: taught[t] for t in (5, 20, 35)}]),
        "boosted trees": lambda: vg.fit_merge_score(
            [first], [taught], HistGradientBoostingClassifier(random_state=0)
        ),
    }
    table = []
    for name, fit in fits.items():
        start, score = time.perf_counter(), fit()
        row = {"score": name, "seconds": time.perf_counter() - start}
        result = vg.segment(second, score=score)
        counts = (result.n_segments, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200)
        iou = {count: vg.evaluate(result.cut(count), truth)["iou"] for count in counts}
        best = max(iou, key=iou.get)
        row |= {"things": result.n_segments, "IoU": iou[result.n_segments]}
        table.append(row | {"best count": best, "its IoU": iou[best]})
    return table


def main():
    parts = {part.__name__: part for part in (scores, rooms, cells)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds chen/, davis/, rooms/ and cells/")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--overlays", type=Path, help="a folder for a picture of each clip")
    given = parser.parse_args()
    for name in given.parts:
        print(markdown(parts[name](given.data, given.overlays)), flush=True)


if __name__ == "__main__":
    main()
